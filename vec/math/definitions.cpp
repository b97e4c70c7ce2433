// Defines the functions of interface.h for the target that this file is built for. It needs xsimd 14 and
// -ffp-contract=off, and calls nothing in the C library.

#include "error_function.h"
#include "exact.h"
#include "exponential.h"
#include "gamma.h"
#include "hyperbolic.h"
#include "interface.h"
#include "logarithm.h"
#include "power.h"
#include "trigonometric.h"

namespace lanewise::vec::detail {

#define LANEWISE_DEFINE_UNARY(name)                                              \
  [[gnu::flatten]] F32Register LANEWISE_MATH_F32(name)(F32Register x) noexcept { \
    return math::name(math::Batch<f32>(x));                                      \
  }                                                                              \
  [[gnu::flatten]] F64Register LANEWISE_MATH_F64(name)(F64Register x) noexcept { \
    return math::name(math::Batch<f64>(x));                                      \
  }

#define LANEWISE_DEFINE_BINARY(name)                                                            \
  [[gnu::flatten]] F32Register LANEWISE_MATH_F32(name)(F32Register a, F32Register b) noexcept { \
    return math::name(math::Batch<f32>(a), math::Batch<f32>(b));                                \
  }                                                                                             \
  [[gnu::flatten]] F64Register LANEWISE_MATH_F64(name)(F64Register a, F64Register b) noexcept { \
    return math::name(math::Batch<f64>(a), math::Batch<f64>(b));                                \
  }

extern "C" {
LANEWISE_MATH_UNARY(LANEWISE_DEFINE_UNARY)
LANEWISE_MATH_BINARY(LANEWISE_DEFINE_BINARY)
LANEWISE_DEFINE_UNARY(frexp_exponent)
LANEWISE_DEFINE_BINARY(ldexp)

F32Register LANEWISE_MATH_F32(box_muller)(F32Register first, F32Register second) noexcept {
  return math::box_muller(first, second);
}
}

}  // namespace lanewise::vec::detail
