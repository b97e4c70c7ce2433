# How every library and test suite of the project is declared.

add_library(lanewise_options INTERFACE)
target_include_directories(lanewise_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(lanewise_options INTERFACE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                                  -ffp-contract=off)

# lanewise_library(NAME [USES target...]): a static library of every source below the current folder.
function(lanewise_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC lanewise_options ${arg_USES})
endfunction()

# lanewise_test(NAME [USES target...]): one GoogleTest program of every source below the current folder.
function(lanewise_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE lanewise_options GTest::gmock GTest::gtest_main ${arg_USES})
  # Optimizing the tests themselves costs more build time than it saves.
  target_compile_options(${name} PRIVATE -O0)
  if(LANEWISE_PRECOMPILE_GTEST)
    target_precompile_headers(${name} REUSE_FROM lanewise_gtest_headers)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT LANEWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()
