add_executable(moving_average moving_average.cpp)
target_link_libraries(moving_average PRIVATE lanewise::lanewise)

add_subdirectory(array_compiler)
add_subdirectory(c)
