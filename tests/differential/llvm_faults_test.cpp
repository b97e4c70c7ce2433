// Kernels that LLVM 22 would compile wrongly. tests/jit/miscompile_test.cpp covers AVX-512 on CPUs that lack it.

#include <fmt/core.h>

#include "tests/differential/expect_right.h"

namespace lanewise::testing {
namespace {

TEST(LlvmFaults, ATailOfOneNarrowedLaneLeavesItsNeighbours) {
  for (const char* type : {"u8", "i16"}) {
    expect_right(fmt::format(R"(kernel k(in x: i64[65], inout y: {0}[72], out total: i64[1]) {{
        for i < 65 {{ y[i] = {0}(x[i] // 3); sum = reduce_sum(x[i]) }}
        total[0] = sum
      }})",
                             type));
  }
}

TEST(LlvmFaults, BitsAreJoinedRightUnderAMask) {
  for (const char* type : {"i32", "i64"}) {
    for (const char* other : {"a", "b"}) {
      expect_right(fmt::format(R"(# input n = 47
        kernel k(size n, in a: {0}[n], in b: {0}[n], in c: f32[n], out y: {0}[n]) {{
          for i < n {{ y[i] = select(c[i] > 0.0, (a[i] & 15) | (b[i] & -16), {1}[i]) }}
        }})",
                               type, other));
    }
  }
}

TEST(LlvmFaults, ASignIsCopiedRightUnderAMask) {
  for (const char* other : {"a", "b"}) {
    expect_right(fmt::format(R"(# input n = 47
      kernel k(size n, in a: i32[n], in b: i32[n], in c: f32[n], out y: i32[n]) {{
        for i < n {{
          y[i] = select(c[i] > 0.0, bitcast_i32(copysign(bitcast_f32(a[i]), bitcast_f32(b[i]))), {}[i])
        }}
      }})",
                             other));
  }
}

TEST(LlvmFaults, AShiftedProductKeepsItsSign) {
  for (const int shift : {17, 20, 31, 32, 40}) {
    expect_right(fmt::format(R"(# input a in -30000 30000
      # input b in -30000 30000
      kernel k(in a: i16[64], in b: i16[64], out y: i16[64], out z: i16[64]) {{
        for i < 64 {{ y[i] = i16((u64(a[i]) * u64(b[i])) >> {0}); z[i] = i16((u64(a[i]) * 12345) >> {0}) }}
      }})",
                             shift));
  }
}

TEST(LlvmFaults, ASelectOfAConvertedZeroKeepsItsSign) {
  // Zeros of either sign compare equal, so the sign is shown by a division.
  expect_right(R"(# input bits in -2147483648 -2147483648
    kernel k(in bits: i32[64], out y: f64[64]) {
      for i < 64 { x = bitcast_f32(bits[i]); y[i] = 1.0 / select(x < 0.0, 0.0, f64(x)) }
    })");
  expect_right(R"(# input bits in -32768 -32768
    kernel k(in bits: i16[64], out y: f32[64]) {
      for i < 64 { x = f32(bitcast_f16(bits[i])); y[i] = 1.0 / select(x < 0.0, 0.0, x) }
    })");
}

}  // namespace
}  // namespace lanewise::testing
