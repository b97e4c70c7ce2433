# How every library and test suite of the project is declared.

add_library(lanewise_options INTERFACE)
target_include_directories(lanewise_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(lanewise_options INTERFACE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                                  -ffp-contract=off)

# lanewise_check_includes(TARGET [folder...]): fails the target's build if a file of the current folder includes one
# from elsewhere than these folders and those of the libraries that the target itself links so far.
function(lanewise_check_includes target)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE declared)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  foreach(library IN LISTS libraries)
    if(TARGET ${library})
      get_target_property(folder ${library} SOURCE_DIR)
      get_target_property(imported ${library} IMPORTED)
      if(NOT imported)
        list(APPEND declared ${folder})
      endif()
    endif()
  endforeach()

  file(GLOB_RECURSE files CONFIGURE_DEPENDS *.h *.hpp *.cpp)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CheckIncludes.cmake)
  add_custom_command(OUTPUT includes.checked
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} "-DDECLARED=${declared}"
            "-DFILES=${files}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch includes.checked
    DEPENDS ${files} ${script}
    COMMENT "Checking the includes of ${target}" VERBATIM)
  # In a target of its own, the check does not wait for the libraries to be built.
  add_custom_target(${target}_includes DEPENDS includes.checked)
  add_dependencies(${target} ${target}_includes)
endfunction()

# lanewise_library(NAME [USES target...] [INCLUDES folder...]): a static library of every source below the current
# folder. They may include from the folders of USES, and from INCLUDES, whose headers need no library.
function(lanewise_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;INCLUDES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC lanewise_options ${arg_USES})
  lanewise_check_includes(${name} ${arg_INCLUDES})
  list(LENGTH sources count)
  if(LANEWISE_PRECOMPILE_STD AND count GREATER_EQUAL 8)
    target_precompile_headers(${name} PRIVATE <algorithm> <cmath> <functional> <map> <memory> <optional> <ranges> <span>
                              <string> <unordered_map> <unordered_set> <variant> <vector> <fmt/format.h>)
  endif()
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
