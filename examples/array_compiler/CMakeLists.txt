# Builds within lanewise's tree, or anywhere with -DCMAKE_PREFIX_PATH=<where lanewise is installed>.
cmake_minimum_required(VERSION 3.25)
project(array_compiler LANGUAGES CXX)

if(NOT TARGET lanewise::lanewise)
  find_package(lanewise REQUIRED)
endif()

add_library(arrays STATIC expr.cpp program.cpp)
target_link_libraries(arrays PUBLIC lanewise::lanewise)

add_executable(array_demo demo.cpp)
target_link_libraries(array_demo PRIVATE arrays)

add_executable(array_test test.cpp)
target_link_libraries(array_test PRIVATE arrays)

if(PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_test(NAME array_test COMMAND array_test)
endif()
