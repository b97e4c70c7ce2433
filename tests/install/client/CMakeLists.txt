# A project that knows only the installed package.
cmake_minimum_required(VERSION 3.25)
project(client C)

find_package(lanewise ${WANTED_VERSION} REQUIRED)

if(WITH_CPP)
  enable_language(CXX)
  add_executable(scale_cpp scale.cpp)
  target_link_libraries(scale_cpp PRIVATE lanewise::lanewise)

  add_custom_command(OUTPUT emitted.cpp
    COMMAND lanewise::cli emit --target sse4.2 ${PROJECT_SOURCE_DIR}/scale.loop -o emitted.cpp)
  add_library(emitted OBJECT emitted.cpp)
  target_link_libraries(emitted PRIVATE lanewise::vec)
  target_compile_options(emitted PRIVATE -march=x86-64-v2)
else()
  add_executable(scale_c scale.c)
  target_link_libraries(scale_c PRIVATE lanewise::lanewise)

  add_executable(ahead_of_time ahead_of_time.c)
  lanewise_add_kernels(ahead_of_time FILES scale.loop)
endif()
