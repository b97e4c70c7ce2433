find_package(nlohmann_json REQUIRED)

lanewise_library(lanewise_program USES lanewise_aot lanewise_core lanewise_runtime lanewise_codegen lanewise_jit
                                       lanewise_ir INCLUDES vec)
target_link_libraries(lanewise_program PRIVATE nlohmann_json::nlohmann_json)
# Their speed does not matter, and optimizing them takes long.
set_source_files_properties(weights.cpp c_interface.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
