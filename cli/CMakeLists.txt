find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(lanewise_cli STATIC bench.cpp execute.cpp files.cpp inspect.cpp npy.cpp request.cpp run.cpp selection.cpp)
target_link_libraries(lanewise_cli PUBLIC lanewise_bench PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# Their speed does not matter, and optimizing those two libraries takes long.
set_source_files_properties(bench.cpp request.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(lanewise main.cpp)
target_link_libraries(lanewise PRIVATE lanewise_cli)
