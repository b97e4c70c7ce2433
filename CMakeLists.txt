cmake_minimum_required(VERSION 3.25)
# Before project(), which would choose -O3: the time goes into kernels and LLVM, and -O2 builds faster.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of the C++ compiler in a Release build")
project(lanewise VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# In a wheel, the library of Clang and LLVM lies beside the extension.
set(CMAKE_INSTALL_RPATH $ORIGIN)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(LANEWISE_BUILD_TESTS "Build the GoogleTest suites" ${PROJECT_IS_TOP_LEVEL})
option(LANEWISE_PRECOMPILE_GTEST "Precompile GoogleTest's headers: a faster first build, but no use for ccache" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Targets)
include(Xsimd)
find_package(fmt REQUIRED)

foreach(folder vec ir heuristics codegen jit api bench cli examples python)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

if(LANEWISE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
