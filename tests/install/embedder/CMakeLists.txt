# A project that has lanewise's source tree as a subfolder.
cmake_minimum_required(VERSION 3.25)
project(embedder CXX)

add_subdirectory(../../.. lanewise)

foreach(target lanewise_api lanewise::lanewise lanewise::vec lanewise::cli)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "There is no target ${target}")
  endif()
endforeach()

add_executable(with_archives ../client/scale.cpp)
target_link_libraries(with_archives PRIVATE lanewise_api)
add_executable(with_shared_library ../client/scale.cpp)
target_link_libraries(with_shared_library PRIVATE lanewise::lanewise)
