# What `cmake --install` installs. Every path in it is relative, so the prefix may be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lanewise)
set(vec_dir ${CMAKE_INSTALL_INCLUDEDIR}/lanewise)

# Clang and LLVM are in a library that no program links, so it lies out of the linker's sight.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET lanewise APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib}/lanewise)
set_property(TARGET lanewise_shared APPEND PROPERTY INSTALL_RPATH $ORIGIN/lanewise)
install(TARGETS lanewise_backend LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/lanewise)

install(TARGETS lanewise lanewise_shared EXPORT lanewise INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS lanewise_vec EXPORT lanewise INCLUDES DESTINATION ${vec_dir})
install(DIRECTORY api/include/ TYPE INCLUDE)
install(DIRECTORY vec ${LANEWISE_XSIMD_INCLUDE_DIR}/xsimd DESTINATION ${vec_dir} PATTERN CMakeLists.txt EXCLUDE)
install(FILES licenses/xsimd.txt DESTINATION ${vec_dir}/xsimd RENAME LICENSE)
install(FILES licenses/cli11.txt licenses/fmt.txt licenses/llvm.txt licenses/llvm-third-party.txt
              licenses/nlohmann-json.txt licenses/onetbb.txt licenses/xsimd.txt
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses)

# For find_package.
install(EXPORT lanewise NAMESPACE lanewise:: FILE lanewise-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(lanewise-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/lanewise-config.cmake cmake/LanewiseAddKernels.cmake ${PROJECT_BINARY_DIR}/lanewise-config-version.cmake
        DESTINATION ${package_dir})

# For pkg-config, whose files find the rest from their own place.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN LANEWISE_VEC_FLAGS " " vec_flags)
foreach(name lanewise lanewise-vec)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
