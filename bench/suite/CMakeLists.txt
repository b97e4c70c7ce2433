add_library(lanewise_process STATIC process.cpp)
target_link_libraries(lanewise_process PUBLIC lanewise_options)

add_library(lanewise_suite STATIC baseline.cpp calibration.cpp contests.cpp probes.cpp scaling.cpp verdicts.cpp)
target_link_libraries(lanewise_suite
  PUBLIC lanewise_bench lanewise_core
  PRIVATE lanewise_aot lanewise_runtime lanewise_heuristics lanewise_jit lanewise_process ${CMAKE_DL_LIBS})
lanewise_check_includes(lanewise_suite)
target_compile_definitions(lanewise_suite
  PUBLIC LANEWISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PRIVATE LANEWISE_BASELINE_DIR="${CMAKE_CURRENT_BINARY_DIR}/baselines"
          LANEWISE_XSIMD_DIRS="$<JOIN:$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>,:>")

add_executable(lanewise-bench main.cpp)
target_link_libraries(lanewise-bench PRIVATE lanewise_suite benchmark::benchmark)
