find_package(TBB REQUIRED)
find_package(nlohmann_json REQUIRED)

lanewise_library(lanewise_api USES lanewise_codegen lanewise_jit lanewise_ir fmt::fmt)
target_include_directories(lanewise_api PUBLIC include)
target_compile_features(lanewise_api PUBLIC cxx_std_20)
target_link_libraries(lanewise_api PRIVATE TBB::tbb nlohmann_json::nlohmann_json)
set_source_files_properties(kernel.cpp PROPERTIES COMPILE_DEFINITIONS LANEWISE_VERSION="${PROJECT_VERSION}")
# Its speed does not matter, and optimizing the JSON library takes long.
set_source_files_properties(explain_json.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(record_json.cpp PROPERTIES COMPILE_OPTIONS -O1)
