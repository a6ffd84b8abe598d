# What `cmake --install` and CPack deliver. A wheel takes the components `program` and `python`.
include(CMakePackageConfigHelpers)

install(TARGETS stc EXPORT stc DESTINATION bin COMPONENT program)
install(EXPORT stc FILE stc-targets.cmake NAMESPACE stc:: DESTINATION share/cmake/stc COMPONENT program)
# The build folder is laid out the same way, so find_package(stc) works without installing.
set(config ${PROJECT_BINARY_DIR}/share/cmake/stc)
export(EXPORT stc FILE ${config}/stc-targets.cmake NAMESPACE stc::)
configure_file(stc-config.cmake ${config}/stc-config.cmake COPYONLY)
write_basic_package_version_file(${config}/stc-config-version.cmake
                                 COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES stc-config.cmake ${config}/stc-config-version.cmake
        DESTINATION share/cmake/stc COMPONENT program)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/editors DESTINATION share/stc COMPONENT program)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
        DESTINATION share/doc/stc COMPONENT docs PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
        DESTINATION share/doc/stc COMPONENT docs)
# The manual links to it.
install(FILES ${PROJECT_SOURCE_DIR}/frontend/library.st DESTINATION share/doc/stc/frontend COMPONENT docs)
# The program has these libraries inside, and their licences ask that the notices go with it.
foreach(package llvm-22 libre2 libcli11 libfmt nlohmann-json3 zlib1g libzstd)
  install(FILES /usr/share/doc/${package}-dev/copyright RENAME ${package}
          DESTINATION share/doc/stc/licenses COMPONENT program OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The stc developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "A compiler for low-precision GPU kernels")
set(CPACK_PACKAGE_DESCRIPTION "Compiles tensor programs in bf16, fp8, fp6 and fp4 for AMD and NVIDIA GPUs.")
set(CPACK_PACKAGE_FILE_NAME stc-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
