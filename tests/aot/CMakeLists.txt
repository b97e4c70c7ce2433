set(folders LANEWISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" LANEWISE_XSIMD_DIR="${LANEWISE_XSIMD_INCLUDE_DIR}")

add_executable(lanewise-check-aot check/main.cpp check/program.cpp)
target_link_libraries(lanewise-check-aot PRIVATE lanewise_cli lanewise_process)
target_compile_definitions(lanewise-check-aot PRIVATE ${folders})
target_compile_options(lanewise-check-aot PRIVATE -O0)

set(corners awkward_names division_by_zero functions_f32 index_out_of_range nan_and_ties)
list(TRANSFORM corners REPLACE ".+" "${PROJECT_SOURCE_DIR}/tests/kernels/corners/\\0.loop")
add_test(NAME aot_objects COMMAND lanewise-check-aot object ${corners} ${PROJECT_SOURCE_DIR}/examples --threads 3)
add_test(NAME aot_source COMMAND lanewise-check-aot source ${corners} --against both --no-cache)

add_executable(aot_test aot_test.cpp)
target_link_libraries(aot_test PRIVATE lanewise_api lanewise_bench lanewise_process GTest::gmock GTest::gtest_main)
target_compile_definitions(aot_test PRIVATE ${folders} LANEWISE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                                            LANEWISE_CLANG="${LANEWISE_CLANG}")
target_compile_options(aot_test PRIVATE -O0)
add_dependencies(aot_test lanewise)
add_test(NAME aot_test COMMAND aot_test)

add_executable(aot_client client.c)
set_target_properties(aot_client PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(aot_client PRIVATE -Wall -Wextra -pedantic -Werror)
lanewise_add_kernels(aot_client FILES client.loop OPTIONS --vectorize always)
lanewise_add_kernels(aot_client FILES client.loop TARGET sse4.2 PREFIX narrow_)
lanewise_add_kernels(aot_client FILES client.loop TARGET avx512 PREFIX wide_)
add_test(NAME aot_client COMMAND aot_client)

# Never built: it gives clang-tidy a command for the driver, and headers to stand for the generated ones.
file(CONFIGURE OUTPUT lint/calls.h CONTENT
     "#include \"client.h\"\nextern lw_status (*const kCalls[])(void**, const lw_thread_pool*, lw_aot_error*);\n")
add_library(aot_driver OBJECT EXCLUDE_FROM_ALL check/driver.c)
target_include_directories(aot_driver PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/lint
                                              $<TARGET_PROPERTY:aot_client,INCLUDE_DIRECTORIES>)
