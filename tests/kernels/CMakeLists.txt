lanewise_test(kernels_test USES lanewise_api lanewise_bench)
target_compile_definitions(kernels_test PRIVATE LANEWISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
