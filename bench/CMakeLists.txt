find_package(benchmark REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lanewise_bench STATIC ${sources})
target_link_libraries(lanewise_bench PUBLIC lanewise_core lanewise_runtime lanewise_ir)
lanewise_check_includes(lanewise_bench)
# Their times are held against those from other builds, of any type.
set_source_files_properties(yardsticks.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(limits.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all;-Wno-psabi")

add_subdirectory(driver)
if(LANEWISE_BUILD_TESTS)
  add_subdirectory(suite)
endif()
