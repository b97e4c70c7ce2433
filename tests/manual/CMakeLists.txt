# The Python blocks need the package, so tests/python/test_manual.py runs those.
find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND AND NOT LANEWISE_SANITIZE)
  add_test(NAME manual_test COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py)
  set(environment CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} LANEWISE_BUILD=${PROJECT_BINARY_DIR}
                  LANEWISE_XSIMD=${LANEWISE_XSIMD_INCLUDE_DIR} LANEWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
  set_tests_properties(manual_test PROPERTIES ENVIRONMENT "${environment}")
endif()

add_test(NAME array_test COMMAND array_test)
add_test(NAME array_demo COMMAND array_demo)
add_test(NAME dot_product COMMAND dot_product)
add_test(NAME moving_average COMMAND moving_average)
set_tests_properties(array_demo PROPERTIES PASS_REGULAR_EXPRESSION "y\\[0\\] = 0.6321")
set_tests_properties(dot_product PROPERTIES PASS_REGULAR_EXPRESSION "x . y = 70\n")
set_tests_properties(moving_average PROPERTIES PASS_REGULAR_EXPRESSION "y = 6 5 4 5\n")
set_tests_properties(array_test array_demo dot_product moving_average PROPERTIES
  ENVIRONMENT LANEWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
