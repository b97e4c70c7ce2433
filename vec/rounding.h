#pragma once

// The exact float operations that the compiler provides: `fma`, `sqrt`, and rounding to a whole number.

#include "vec.h"

namespace lanewise::vec {

// Clang has a builtin for whole vectors. Elsewhere each lane calls the scalar one.
#if defined(__clang__)
#define LANEWISE_BUILTIN(name, clang_name, c_name)                         \
  template <Floats V, class... Rest>                                       \
  LANEWISE_INLINE V name(V x, Rest... rest) {                              \
    if constexpr (kIsVector<V>) {                                          \
      return V(__builtin_elementwise_##clang_name(x.raw, V(rest).raw...)); \
    } else {                                                               \
      return __builtin_elementwise_##clang_name(x, V(rest)...);            \
    }                                                                      \
  }
#else
#define LANEWISE_BUILTIN(name, clang_name, c_name)                                \
  template <Floats V, class... Rest>                                              \
  LANEWISE_INLINE V name(V x, Rest... rest) {                                     \
    if constexpr (kIsVector<V>) {                                                 \
      for (int i = 0; i < kLanesOf<V>; ++i) x.raw[i] = name(x[i], V(rest)[i]...); \
      return x;                                                                   \
    } else if constexpr (kIsSame<V, f32>) {                                       \
      return __builtin_##c_name##f(x, rest...);                                   \
    } else {                                                                      \
      return __builtin_##c_name(x, rest...);                                      \
    }                                                                             \
  }
#endif

/// `fma(a, b, c)` is `a * b + c`, rounded once.
LANEWISE_BUILTIN(fma, fma, fma)
LANEWISE_BUILTIN(sqrt, sqrt, sqrt)
LANEWISE_BUILTIN(floor, floor, floor)
LANEWISE_BUILTIN(ceil, ceil, ceil)
LANEWISE_BUILTIN(trunc, trunc, trunc)
/// Halves go to the even neighbour.
LANEWISE_BUILTIN(round, roundeven, rint)

#undef LANEWISE_BUILTIN

/// `a + b`, into which no product is fused even under `contract`.
template <Floats V>
LANEWISE_INLINE V unfused_sum(V a, V b) {
#if defined(__clang__)
#pragma clang fp contract(off)
#endif
  if constexpr (kIsVector<V>) {
    return V(a.raw + b.raw);
  } else {
    return a + b;
  }
}

}  // namespace lanewise::vec
