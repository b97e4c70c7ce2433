find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(lanewise_cli STATIC ${sources})
target_link_libraries(lanewise_cli
  PUBLIC lanewise_core lanewise_explain lanewise_aot lanewise_program lanewise_bench lanewise_tune
  PRIVATE lanewise_bench_driver CLI11::CLI11 nlohmann_json::nlohmann_json)
# The benchmark program that it writes includes from vec/.
lanewise_check_includes(lanewise_cli vec)
# Their speed does not matter, and optimizing those two libraries takes long.
set_source_files_properties(flags.cpp tune.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(lanewise main.cpp)
target_link_libraries(lanewise PRIVATE lanewise_cli)
