find_package(benchmark REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp tuning/*.cpp)
add_library(lanewise_bench STATIC ${sources})
target_link_libraries(lanewise_bench PUBLIC lanewise_api PRIVATE nlohmann_json::nlohmann_json)
# Their times are held against those from other builds, of any type.
set_source_files_properties(yardsticks.cpp PROPERTIES COMPILE_OPTIONS -O2)

add_subdirectory(driver)
if(LANEWISE_BUILD_TESTS)
  add_subdirectory(suite)
endif()
