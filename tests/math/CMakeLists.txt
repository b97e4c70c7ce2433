add_library(math_harness STATIC measure.cpp reference.cpp)
target_link_libraries(math_harness PUBLIC lanewise_options)

# The functions' names hold their lane counts, so the three builds link into one program.
set(builds kSse42 kAvx2 kAvx512)
set(levels 2 3 4)
foreach(build level IN ZIP_LISTS builds levels)
  add_library(math_v${level} OBJECT functions.cpp ${PROJECT_SOURCE_DIR}/vec/math/definitions.cpp)
  target_link_libraries(math_v${level} PRIVATE lanewise_options xsimd)
  target_compile_definitions(math_v${level} PRIVATE LANEWISE_BUILD=${build})
  target_compile_options(math_v${level} PRIVATE -O1 -march=x86-64-v${level} -fno-exceptions -Wno-psabi)
  # Linting the sources once is enough.
  if(NOT level EQUAL 3)
    set_target_properties(math_v${level} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  target_sources(math_harness PRIVATE $<TARGET_OBJECTS:math_v${level}>)
endforeach()

add_executable(math_test math_test.cpp)
target_link_libraries(math_test PRIVATE math_harness GTest::gtest_main)
target_compile_options(math_test PRIVATE -O0)
add_test(NAME math_test COMMAND math_test)

add_executable(lanewise-math-sweep EXCLUDE_FROM_ALL sweep.cpp)
target_link_libraries(lanewise-math-sweep PRIVATE math_harness)
