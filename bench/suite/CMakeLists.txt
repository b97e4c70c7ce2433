find_package(benchmark REQUIRED)

add_library(lanewise_process STATIC process.cpp)
target_link_libraries(lanewise_process PUBLIC lanewise_options)

add_executable(lanewise-bench baseline.cpp contests.cpp main.cpp)
target_link_libraries(lanewise-bench PRIVATE lanewise_bench lanewise_process benchmark::benchmark ${CMAKE_DL_LIBS})
target_compile_definitions(lanewise-bench PRIVATE
  LANEWISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  LANEWISE_BASELINE_DIR="${CMAKE_CURRENT_BINARY_DIR}/baselines"
  LANEWISE_XSIMD_DIRS="$<JOIN:$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>,:>")
