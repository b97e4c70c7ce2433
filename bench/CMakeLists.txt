add_library(lanewise_bench STATIC demands.cpp inputs.cpp source.cpp tensor.cpp timing.cpp)
target_link_libraries(lanewise_bench PUBLIC lanewise_api)

if(LANEWISE_BUILD_TESTS)
  add_subdirectory(suite)
endif()
