find_package(Threads REQUIRED)

add_executable(soak_test soak.cpp)
target_link_libraries(soak_test PRIVATE lanewise_options lanewise_api Threads::Threads)
target_compile_options(soak_test PRIVATE -O0)

# A sanitizer replaces the allocator whose figures are read, and holds freed memory back.
if(LANEWISE_SANITIZE)
  add_test(NAME soak_test COMMAND soak_test --threads 8 --rounds 4)
else()
  add_test(NAME soak_test COMMAND soak_test --kernels 40 --threads 8 --rounds 1)
endif()
set_tests_properties(soak_test PROPERTIES ENVIRONMENT LANEWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
