# Builds within lanewise's tree, or anywhere with -DCMAKE_PREFIX_PATH=<where lanewise is installed>.
cmake_minimum_required(VERSION 3.25)
project(lanewise_c_example LANGUAGES C)

if(NOT TARGET lanewise::lanewise)
  find_package(lanewise REQUIRED)
endif()

add_executable(dot_product dot_product.c)
set_target_properties(dot_product PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(dot_product PRIVATE lanewise::lanewise)
