# What `lanewise bench` adds to lanewise_bench. Google Benchmark has global state and may exit, so none of this is
# part of the library that users link.
lanewise_library(lanewise_bench_driver USES lanewise_bench lanewise_core lanewise_runtime lanewise_jit)
target_link_libraries(lanewise_bench_driver PRIVATE benchmark::benchmark nlohmann_json::nlohmann_json)
# Its speed does not matter, and optimizing the JSON library takes long.
set_source_files_properties(json.cpp PROPERTIES COMPILE_OPTIONS -O0)
