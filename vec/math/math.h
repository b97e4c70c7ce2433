#pragma once

// The math functions, for `f32`, `f64` and any `Vec` of them. Link definitions.cpp, built for the same target.
// docs/math.md has their error bounds.

#include "../cast.h"
#include "../random.h"
#include "../shuffle.h"
#include "interface.h"

namespace lanewise::vec {
namespace detail {

/// Fills a register with copies of `x`. Other padding could send a function down its slow path.
template <class V, int... I>
LANEWISE_INLINE RawVector<ElementOf<V>, sizeof...(I)> repeat_lanes(V x, Indices<I...> /*lanes*/) {
  if constexpr (kIsVector<V>) {
    return __builtin_shufflevector(x.raw, x.raw, (I % kLanesOf<V>)...);
  } else {
    return x - RawVector<V, sizeof...(I)>{};
  }
}

template <class V, class Register, int... I>
LANEWISE_INLINE V first_lanes(Register x, Indices<I...> /*lanes*/) {
  if constexpr (kIsVector<V>) {
    return V(__builtin_shufflevector(x, x, I...));
  } else {
    return x[0];
  }
}

/// Applies a function of whole registers to any number of lanes.
template <auto ForF32, auto ForF64, class V, class... Rest>
LANEWISE_INLINE V by_registers(V x, Rest... rest) {
  constexpr int kWidth = kRegisterLanes<ElementOf<V>>;
  if constexpr (kLanesOf<V> > kWidth) {
    return concat(by_registers<ForF32, ForF64>(low_half(x), low_half(rest)...),
                  by_registers<ForF32, ForF64>(high_half(x), high_half(rest)...));
  } else if constexpr (kLanesOf<V> < kWidth) {
    using Full = Vec<ElementOf<V>, kWidth>;
    const Full result = by_registers<ForF32, ForF64>(Full(repeat_lanes(x, Iota<kWidth>{})),
                                                     Full(repeat_lanes(rest, Iota<kWidth>{}))...);
    return first_lanes<V>(result.raw, Iota<kLanesOf<V>>{});
  } else if constexpr (kBitsOf<V> == 32) {
    return V(ForF32(x.raw, rest.raw...));
  } else {
    return V(ForF64(x.raw, rest.raw...));
  }
}

}  // namespace detail

#define LANEWISE_CALL(name) detail::by_registers<detail::LANEWISE_MATH_F32(name), detail::LANEWISE_MATH_F64(name)>

#define LANEWISE_WRAP_UNARY(name)  \
  template <Floats V>              \
  LANEWISE_INLINE V name(V x) {    \
    return LANEWISE_CALL(name)(x); \
  }

#define LANEWISE_WRAP_BINARY(name)                         \
  template <Floats V>                                      \
  LANEWISE_INLINE V name(V a, Same<V> b) {                 \
    return LANEWISE_CALL(name)(a, b);                      \
  }                                                        \
  template <Floats T, int N>                               \
  LANEWISE_INLINE Vec<T, N> name(Same<T> a, Vec<T, N> b) { \
    return LANEWISE_CALL(name)(Vec<T, N>(a), b);           \
  }

LANEWISE_MATH_UNARY(LANEWISE_WRAP_UNARY)
LANEWISE_MATH_BINARY(LANEWISE_WRAP_BINARY)

/// 0 for a zero, an infinity or NaN.
template <Floats V>
LANEWISE_INLINE Rebind<i32, V> frexp_exponent(V x) {
  return cast<i32>(LANEWISE_CALL(frexp_exponent)(x));
}

template <Floats V>
LANEWISE_INLINE V ldexp(V x, Rebind<i32, V> exponent) {
  return LANEWISE_CALL(ldexp)(x, cast<ElementOf<V>>(exponent));
}

/// Normally distributed, with mean 0 and variance 1.
template <Integers S, Integers V>
LANEWISE_INLINE Rebind<f32, V> randn(S seed, V offset) {
  const auto words = philox(seed, offset);
  return detail::by_registers<detail::LANEWISE_MATH_F32(box_muller), nullptr>(unit_interval(words.first),
                                                                              unit_interval(words.second));
}

#undef LANEWISE_CALL
#undef LANEWISE_WRAP_UNARY
#undef LANEWISE_WRAP_BINARY

}  // namespace lanewise::vec
