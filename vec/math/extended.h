#pragma once

// Numbers of twice the precision, as unevaluated sums.

#include "batch.h"

namespace lanewise::vec::math {

template <class T>
struct Extended {
  Batch<T> high, low;
};

/// Exact if `larger` is 0, or its exponent is no less than that of `smaller`.
template <class T>
LANEWISE_INLINE Extended<T> exact_sum(Batch<T> larger, Batch<T> smaller) {
  const Batch<T> sum = larger + smaller;
  return {sum, (larger - sum) + smaller};
}

/// Veltkamp's split into halves whose products are exact.
template <class T>
LANEWISE_INLINE Extended<T> split_digits(Batch<T> x) {
  const Batch<T> scaled = x * (kTwoTo<T, kFractionBits<T> / 2 + 1> + 1);
  const Batch<T> high = scaled - (scaled - x);
  return {high, x - high};
}

/// Exact, away from overflow and underflow.
template <class T>
LANEWISE_INLINE Extended<T> exact_product(Batch<T> a, Same<Batch<T>> b) {
  const Batch<T> product = a * b;
  if constexpr (kHasFma) {
    return {product, mul_add(a, b, negate(product))};
  } else {
    const auto [a_high, a_low] = split_digits(a);
    const auto [b_high, b_low] = split_digits(b);
    return {product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low};
  }
}

template <class T>
LANEWISE_INLINE Extended<T> operator*(Extended<T> a, Extended<T> b) {
  const auto [high, low] = exact_product(a.high, b.high);
  return {high, mul_add(a.high, b.low, mul_add(a.low, b.high, low))};
}

}  // namespace lanewise::vec::math
