find_package(nlohmann_json REQUIRED)

lanewise_library(lanewise_explain USES lanewise_core lanewise_codegen lanewise_jit lanewise_ir)
target_link_libraries(lanewise_explain PRIVATE nlohmann_json::nlohmann_json)
# Its speed does not matter, and optimizing the JSON library takes long.
set_source_files_properties(json.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
