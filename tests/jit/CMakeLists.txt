lanewise_test(jit_test USES lanewise_jit lanewise_backend)
# Lets cache_test.cpp make a write go wrong.
target_link_options(jit_test PRIVATE LINKER:--wrap=write)

set(sample_math ${CMAKE_CURRENT_BINARY_DIR}/sample_math.bc)
add_custom_command(OUTPUT ${sample_math}
  COMMAND ${LANEWISE_CLANG} -std=c++20 -O2 -fPIC -ffp-contract=off -emit-llvm -o ${sample_math}
          -c ${CMAKE_CURRENT_SOURCE_DIR}/sample_math.cpp
  DEPENDS sample_math.cpp VERBATIM)
target_sources(jit_test PRIVATE ${sample_math})
target_compile_definitions(jit_test PRIVATE LANEWISE_SAMPLE_MATH="${sample_math}")
if(LANEWISE_SANITIZE)
  target_compile_definitions(jit_test PRIVATE LANEWISE_SANITIZED)
endif()

add_test(NAME backend_unwinds COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unwind_entries $<TARGET_FILE:lanewise_backend>)
