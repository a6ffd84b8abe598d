# Lays the package out in build/python/, as a wheel would, so that it can be imported from there.
set(package ${PROJECT_BINARY_DIR}/python/stc)

find_package(Python 3.10 COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} -c
                "import importlib.util as u; print(u.find_spec('tvm_ffi').submodule_search_locations[0])"
                OUTPUT_VARIABLE tvm_ffi OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT tvm_ffi)
  message(STATUS "Leaving out the Python package, since apache-tvm-ffi is not installed")
  return()
endif()

# It links no library of TVM-FFI: the process has loaded that already.
add_library(stc_python MODULE launcher.cpp runtime.cpp)
target_link_libraries(stc_python PRIVATE stc_runtime)
target_include_directories(stc_python SYSTEM PRIVATE ${tvm_ffi}/include)
# The functions that TVM-FFI's macro defines have one.
target_compile_options(stc_python PRIVATE -Wno-unused-parameter)
# It shares a process with other C++ libraries, so it keeps its own to itself.
target_link_options(stc_python PRIVATE
                    -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,--gc-sections)
set_target_properties(stc_python PROPERTIES OUTPUT_NAME stc_runtime LIBRARY_OUTPUT_DIRECTORY ${package}/lib)
install(TARGETS stc_python DESTINATION lib COMPONENT python EXCLUDE_FROM_ALL)

file(MAKE_DIRECTORY ${package}/share/stc)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/editors ${package}/share/stc/editors SYMBOLIC)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stc stc/*.py stc/py.typed)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stc/${module} ${package}/${module} SYMBOLIC)
endforeach()
