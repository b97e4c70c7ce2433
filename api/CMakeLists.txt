find_package(nlohmann_json REQUIRED)

# lanewise_api is this with explain/ and aot/: see cmake/PublicTargets.cmake.
lanewise_library(lanewise_core USES lanewise_runtime lanewise_codegen lanewise_heuristics lanewise_jit lanewise_ir
                                    fmt::fmt)
target_include_directories(lanewise_core PUBLIC include)
target_compile_features(lanewise_core PUBLIC cxx_std_20)
target_link_libraries(lanewise_core PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(kernel.cpp PROPERTIES COMPILE_DEFINITIONS LANEWISE_VERSION="${PROJECT_VERSION}")
# Its speed does not matter, and optimizing the JSON library takes long.
set_source_files_properties(record_json.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
