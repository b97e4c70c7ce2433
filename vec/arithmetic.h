#pragma once

// Exact operations on scalars and vectors alike: extremes, signs, shifts and integer powers.

#include "arm.h"
#include "x86.h"

namespace lanewise::vec {

template <Floats V>
LANEWISE_INLINE MaskOf<V> isnan(V x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <Floats V>
LANEWISE_INLINE MaskOf<V> signbit(V x) {
  return bitcast<SignedOf<V>>(x) < 0;
}

/// The minimum of a signed type stays as it is.
template <class V>
  requires Integers<V> || Floats<V>
LANEWISE_INLINE V abs(V x) {
  if constexpr (kIsUnsigned<V>) {
    return x;
  } else if constexpr (kIsSigned<V>) {
    return select(x < V(0), V(-x), x);
  } else if constexpr (kIsSame<V, f32>) {
    return __builtin_fabsf(x);
  } else if constexpr (kIsSame<V, f64>) {
    return __builtin_fabs(x);
  } else if constexpr (kClang) {
    return V(__builtin_elementwise_abs(x.raw));
  } else {
    return bitcast<ElementOf<V>>(bitcast<SignedOf<V>>(x) & kHighest<SignedOf<V>>);
  }
}

template <Floats V>
LANEWISE_INLINE MaskOf<V> isinf(V x) {
  return abs(x) == kInf<ElementOf<V>>;
}

template <Floats V>
LANEWISE_INLINE MaskOf<V> isfinite(V x) {
  return abs(x) < kInf<ElementOf<V>>;
}

template <Floats V>
LANEWISE_INLINE V copysign(V magnitude, Same<V> sign) {
  if constexpr (kIsSame<V, f32>) {
    return __builtin_copysignf(magnitude, sign);
  } else if constexpr (kIsSame<V, f64>) {
    return __builtin_copysign(magnitude, sign);
  } else if constexpr (kClang) {
    return V(__builtin_elementwise_copysign(magnitude.raw, sign.raw));
  } else {
    using Bits = SignedOf<V>;
    return bitcast<ElementOf<V>>(bitcast<Bits>(abs(magnitude)) | (bitcast<Bits>(sign) & kLowest<Bits>));
  }
}

/// -1, 0 or 1. It is a positive 0 for NaN and for both zeros.
template <class V>
LANEWISE_INLINE V sign(V x) {
  const V positive = select(x > V(0), V(1), V(0));
  if constexpr (kIsUnsigned<V>) {
    return positive;
  } else {
    return select(x < V(0), V(-1), positive);
  }
}

namespace detail {

/// One instruction, which passes on a NaN in `a` but ignores one in `b`.
template <bool Greater, class V>
LANEWISE_INLINE V extreme(V a, V b) {
  if constexpr (kSse42 && kIsVector<V> && kIsFloat<V>) {
    return V(x86::extreme<Greater>(b.raw, a.raw, Iota<kLanesOf<V> / 2>{}));
  } else if constexpr (Greater) {
    return select(b > a, b, a);
  } else {
    return select(b < a, b, a);
  }
}

}  // namespace detail

/// NaN wins. The test for it vanishes when `b` is a constant.
template <class V>
LANEWISE_INLINE V minimum(V a, Same<V> b) {
  if constexpr (kIsBool<V>) {
    return a & b;
  } else if constexpr (kIsFloat<V> && kNeon) {
    return arm::extreme<false>(a, b);
  } else if constexpr (kIsFloat<V>) {
    return select(isnan(b), b, detail::extreme<false>(a, b));
  } else {
    return select(b < a, b, a);
  }
}

/// NaN wins. The test for it vanishes when `b` is a constant.
template <class V>
LANEWISE_INLINE V maximum(V a, Same<V> b) {
  if constexpr (kIsBool<V>) {
    return a | b;
  } else if constexpr (kIsFloat<V> && kNeon) {
    return arm::extreme<true>(a, b);
  } else if constexpr (kIsFloat<V>) {
    return select(isnan(b), b, detail::extreme<true>(a, b));
  } else {
    return select(b > a, b, a);
  }
}

/// A count that is negative or too large gives 0.
template <Integers V>
LANEWISE_INLINE V shift_left(V x, Same<V> count) {
  return select(bitcast<UnsignedOf<V>>(count) < kBitsOf<V>, V(x << (count & (kBitsOf<V> - 1))), V(0));
}

/// A count that is negative or too large gives 0, or -1 for a negative `x`.
template <Integers V>
LANEWISE_INLINE V shift_right(V x, Same<V> count) {
  if constexpr (kIsSigned<V>) {
    return V(x >> bitcast<ElementOf<V>>(minimum(bitcast<UnsignedOf<V>>(count), kBitsOf<V> - 1)));
  } else {
    return select(count < kBitsOf<V>, V(x >> (count & (kBitsOf<V> - 1))), V(0));
  }
}

/// Wraps. A negative power gives 0, except of 1 and -1.
template <Integers V>
LANEWISE_INLINE V pow(V base, Same<V> exponent) {
  if constexpr (kIsSigned<V>) {
    base = select(exponent < V(0), select(abs(base) == V(1), base, V(0)), base);
    exponent = select(exponent < V(0), V(2 - (exponent & 1)), exponent);
  }
  // Two bits are taken before the loop, so that it folds away for a constant square or cube.
  V result = select((exponent & 1) != 0, base, V(1));
  base = V(base * base);
  result = select((exponent & 2) != 0, V(result * base), result);
  for (exponent = V(exponent >> 2); any(exponent != V(0)); exponent = V(exponent >> 1)) {
    base = V(base * base);
    result = select((exponent & 1) != 0, V(result * base), result);
  }
  return result;
}

}  // namespace lanewise::vec
