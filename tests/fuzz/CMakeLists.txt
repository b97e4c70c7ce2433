lanewise_test(fuzz_test USES lanewise_cli lanewise_bench_driver)
target_compile_definitions(fuzz_test PRIVATE LANEWISE_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")

if(LANEWISE_SANITIZE MATCHES fuzzer-no-link)
  add_executable(lanewise-fuzz readers.cpp)
  target_link_libraries(lanewise-fuzz PRIVATE lanewise_cli lanewise_bench_driver)
  target_link_options(lanewise-fuzz PRIVATE -fsanitize=fuzzer)
endif()
