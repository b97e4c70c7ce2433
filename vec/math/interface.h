#pragma once

// The functions that definitions.cpp defines, each on one register: lanewise_math_exp_f32x8 and so on.

#include "../target.h"

// clang-format off
#define LANEWISE_MATH_UNARY(X)                                                                        \
  X(rsqrt) X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin)      \
  X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(sigmoid) X(erf) X(erfc)        \
  X(erfinv) X(lgamma) X(frexp_mantissa)
#define LANEWISE_MATH_BINARY(X) X(pow) X(atan2) X(hypot) X(fmod) X(nextafter)
// clang-format on

// The lane count is part of the name, so that files built for different widths fail to link.
#if defined(__AVX512F__) && defined(__AVX512VL__) && defined(__AVX512BW__) && defined(__AVX512DQ__)
#define LANEWISE_MATH_F32(name) lanewise_math_##name##_f32x16
#define LANEWISE_MATH_F64(name) lanewise_math_##name##_f64x8
#elif defined(__AVX2__) && defined(__F16C__)
#define LANEWISE_MATH_F32(name) lanewise_math_##name##_f32x8
#define LANEWISE_MATH_F64(name) lanewise_math_##name##_f64x4
#else
#define LANEWISE_MATH_F32(name) lanewise_math_##name##_f32x4
#define LANEWISE_MATH_F64(name) lanewise_math_##name##_f64x2
#endif

// They are external, unless vec/standalone/prologue.h has said otherwise.
#ifndef LANEWISE_MATH_LINKAGE
#define LANEWISE_MATH_LINKAGE
#endif

namespace lanewise::vec::detail {

using F32Register = RawVector<f32, kRegisterLanes<f32>>;
using F64Register = RawVector<f64, kRegisterLanes<f64>>;

#define LANEWISE_DECLARE_UNARY(name)                                                              \
  [[gnu::const]] LANEWISE_MATH_LINKAGE F32Register LANEWISE_MATH_F32(name)(F32Register) noexcept; \
  [[gnu::const]] LANEWISE_MATH_LINKAGE F64Register LANEWISE_MATH_F64(name)(F64Register) noexcept;
#define LANEWISE_DECLARE_BINARY(name)                                                                          \
  [[gnu::const]] LANEWISE_MATH_LINKAGE F32Register LANEWISE_MATH_F32(name)(F32Register, F32Register) noexcept; \
  [[gnu::const]] LANEWISE_MATH_LINKAGE F64Register LANEWISE_MATH_F64(name)(F64Register, F64Register) noexcept;

extern "C" {
LANEWISE_MATH_UNARY(LANEWISE_DECLARE_UNARY)
LANEWISE_MATH_BINARY(LANEWISE_DECLARE_BINARY)

// These two hold their exponents as floats, which keeps to one register type.
LANEWISE_DECLARE_UNARY(frexp_exponent)
LANEWISE_DECLARE_BINARY(ldexp)

[[gnu::const]] LANEWISE_MATH_LINKAGE F32Register LANEWISE_MATH_F32(box_muller)(F32Register, F32Register) noexcept;
}

#undef LANEWISE_DECLARE_UNARY
#undef LANEWISE_DECLARE_BINARY

}  // namespace lanewise::vec::detail
