find_package(Threads REQUIRED)

add_executable(soak_test soak.cpp)
target_link_libraries(soak_test PRIVATE lanewise_options lanewise_api Threads::Threads)
target_compile_options(soak_test PRIVATE -O0)

# TBB is half templates and half a prebuilt library. ThreadSanitizer would see the races of the one half without the
# ordering of the other, so the file that holds the templates is left out too. It announces each hand-over itself.
if(LANEWISE_SANITIZE MATCHES thread)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/runtime/threads.cpp TARGET_DIRECTORY lanewise_runtime
               APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=thread)
endif()

# A sanitizer replaces the allocator whose figures are read, and holds freed memory back.
if(LANEWISE_SANITIZE)
  add_test(NAME soak_test COMMAND soak_test --threads 8 --rounds 4)
else()
  add_test(NAME soak_test COMMAND soak_test --kernels 40 --threads 8 --rounds 1)
endif()
set_tests_properties(soak_test PROPERTIES ENVIRONMENT LANEWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
