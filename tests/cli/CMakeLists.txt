find_package(nlohmann_json REQUIRED)

lanewise_test(cli_test USES lanewise_cli lanewise_process nlohmann_json::nlohmann_json)
add_dependencies(cli_test lanewise lanewise-bench moving_average)
target_compile_definitions(cli_test PRIVATE LANEWISE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
