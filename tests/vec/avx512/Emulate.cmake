include_guard(GLOBAL)

option(LANEWISE_EMULATE_AVX512 "Run the AVX-512 branches of vec/ on AVX2, in vec_test and math_test; needs Clang" OFF)

# lanewise_may_emulate_avx512(COMPILED TESTER): COMPILED is built for AVX-512, and the code of TESTER runs it.
function(lanewise_may_emulate_avx512 compiled tester)
  if(LANEWISE_EMULATE_AVX512)
    set_target_properties(${compiled} PROPERTIES CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/launcher)
    target_compile_definitions(${tester} PUBLIC LANEWISE_EMULATE_AVX512)
  endif()
endfunction()
