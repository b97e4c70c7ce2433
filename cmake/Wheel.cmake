# What a wheel holds beside the Python sources. The library of Clang and LLVM adds itself in jit/backend.

find_program(LANEWISE_PATCHELF patchelf REQUIRED)

set(in_package DESTINATION lanewise COMPONENT python)
set(in_include DESTINATION lanewise/include COMPONENT python)

install(TARGETS lanewise_python LIBRARY ${in_package})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/licenses ${in_package})
# Emitted C++ builds against these.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/vec ${LANEWISE_XSIMD_INCLUDE_DIR}/xsimd ${in_include}
        PATTERN CMakeLists.txt EXCLUDE)

install(CODE "include([[${CMAKE_CURRENT_LIST_DIR}/BundleLibraries.cmake]])
              bundle_libraries([[${LANEWISE_PATCHELF}]] \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lanewise\")"
        COMPONENT python)
