# find_package(stc) gives the program as stc::stc, and stc_add_kernels.
cmake_policy(VERSION 3.21...3.25)
include(${CMAKE_CURRENT_LIST_DIR}/stc-targets.cmake)

# stc_add_kernels(<library> TARGET <chip> SOURCES <file.st>...
#                 [NUMERICS promote|strict] [DEFINES <name=value>...] [PREFIX <name>])
#
# Makes a library to link, through which `#include "file.h"` finds each source's launch functions.
function(stc_add_kernels library)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET;NUMERICS;PREFIX" "SOURCES;DEFINES")
  if(NOT arg_TARGET OR NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: stc_add_kernels(<library> TARGET <chip> SOURCES <file.st>... "
                        "[NUMERICS promote|strict] [DEFINES <name=value>...] [PREFIX <name>])")
  endif()
  list(TRANSFORM arg_DEFINES PREPEND -D OUTPUT_VARIABLE options)
  if(DEFINED arg_NUMERICS)
    list(APPEND options --numerics=${arg_NUMERICS})
  endif()
  if(DEFINED arg_PREFIX)
    list(APPEND options --prefix=${arg_PREFIX})
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${library}.stc)
  file(MAKE_DIRECTORY ${folder})
  set(headers "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM LAST_ONLY name)
    set(header ${folder}/${name}.h)
    if(header IN_LIST headers)
      message(FATAL_ERROR "two sources of ${library} would both make ${name}.h")
    endif()
    list(APPEND headers ${header})
    # Relative, since CMake cannot read a depfile's target that has a `=`, as the build folder may.
    set(output ${library}.stc/${name}.h)
    add_custom_command(
      OUTPUT ${header}
      COMMAND stc::stc ${source} --target=${arg_TARGET} --emit=header ${options}
              -o ${output} --depfile ${output}.d
      WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
      DEPENDS ${source} $<TARGET_FILE:stc::stc>
      DEPFILE ${header}.d
      COMMENT "Compiling the kernels of ${name} for ${arg_TARGET}"
      VERBATIM)
  endforeach()

  add_library(${library} INTERFACE ${headers})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${folder}>)
  target_link_libraries(${library} INTERFACE ${CMAKE_DL_LIBS} pthread)
endfunction()
