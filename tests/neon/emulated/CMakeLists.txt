# The suites of vec/ as a project of their own, which needs no LLVM library and so can be built for another processor.
# scripts/test-neon configures it.
cmake_minimum_required(VERSION 3.25)
project(lanewise_emulated LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

set(GOOGLETEST_SOURCE /usr/src/googletest CACHE PATH "The source of GoogleTest")
set(BUILD_GMOCK OFF CACHE BOOL "")
add_subdirectory(${GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL SYSTEM)

# The suites name their files from the root of the checkout.
cmake_path(SET PROJECT_SOURCE_DIR NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
include(${PROJECT_SOURCE_DIR}/cmake/Targets.cmake)
find_package(xsimd 14 CONFIG REQUIRED)

enable_testing()
add_subdirectory(${PROJECT_SOURCE_DIR}/tests/vec vec)
add_subdirectory(${PROJECT_SOURCE_DIR}/tests/math math)
