if(NOT TARGET lanewise_api)
  return()
endif()

add_executable(moving_average moving_average.cpp)
target_link_libraries(moving_average PRIVATE lanewise_api)
