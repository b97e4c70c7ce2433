add_executable(c_test interface_test.c)
set_target_properties(c_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_test PRIVATE -O0 -Wall -Wextra -Wstrict-prototypes -pedantic-errors)
target_link_libraries(c_test PRIVATE lanewise::lanewise)
add_test(NAME c_test COMMAND c_test)
set_tests_properties(c_test PROPERTIES ENVIRONMENT LANEWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)

# Python cannot load a sanitized library.
find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND AND NOT LANEWISE_SANITIZE)
  add_test(NAME c_header_test COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/header_test.py)
  set_tests_properties(c_header_test PROPERTIES ENVIRONMENT
    "LANEWISE_LIBRARY=$<TARGET_FILE:lanewise::lanewise>;LANEWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endif()
