# A small part of what scripts/test-neon checks.
lanewise_test(neon_test USES lanewise_api lanewise_jit)
target_compile_definitions(neon_test PRIVATE LANEWISE_STRUCTURES="${CMAKE_CURRENT_SOURCE_DIR}/structures.loop")

find_program(LANEWISE_AARCH64_CC aarch64-linux-gnu-gcc)
find_program(LANEWISE_AARCH64_EMULATOR qemu-aarch64)
if(AArch64 IN_LIST LANEWISE_ARCHITECTURES AND LANEWISE_AARCH64_CC AND LANEWISE_AARCH64_EMULATOR)
  set(corners float_to_integer functions_f32 narrow_wrapping nan_and_ties rounding_casts shift_counts)
  list(TRANSFORM corners REPLACE ".+" "${PROJECT_SOURCE_DIR}/tests/kernels/corners/\\0.loop")
  add_test(NAME neon_objects
           COMMAND lanewise-check-aot object ${corners} ${CMAKE_CURRENT_SOURCE_DIR}/structures.loop --target neon
                   --vectorize always --cc "${LANEWISE_AARCH64_CC} -static" --emulator ${LANEWISE_AARCH64_EMULATOR})
else()
  message(STATUS "NEON code will not be run: that needs aarch64-linux-gnu-g++ and qemu-aarch64")
endif()
