#pragma once

// The hyperbolic functions and their inverses.

#include "exponential.h"
#include "logarithm.h"

namespace lanewise::vec::math {

/// With x = n log(2) / 2 + r, the addition theorem joins tanh r and tanh(x - r) = (2^n - 1) / (2^n + 1). One formula
/// serves small and large arguments, and the result never passes 1.
template <class T>
LANEWISE_INLINE Batch<T> tanh(Batch<T> x) {
  constexpr T kSaturated = kIsF32<T> ? 10 : 20;
  constexpr T kBiasingRounder = kRounder<T> + kBias<T>;
  x = clamp_magnitude(x, kSaturated);
  const Batch<T> rounded = mul_add(x, 2 * std::numbers::log2e_v<T>, kBiasingRounder);
  // One part of log 2 is enough: as n grows, the result depends ever less on r.
  const Batch<T> t = odd_series(mul_add(rounded - kBiasingRounder, -kLn2<T> / 2, x), Coefficients<T>::kTanh);
  const Batch<T> power = exponent_field(rounded);
  const Batch<T> sum = power + T(1);
  const Batch<T> difference = negate(T(1) - power);  // -0 for n = 0, which keeps the sign of a zero.
  return mul_add(sum, t, difference) / mul_add(difference, t, sum);
}

template <class T>
LANEWISE_INLINE Batch<T> sinh(Batch<T> x) {
  const Batch<T> size = xsimd::abs(x);
  const Batch<T> half = exp(size, 0.5);
  return choose(size < T(1), odd_series(x, Coefficients<T>::kSinh), (half - T(0.25) / half) | sign_bit(x));
}

template <class T>
LANEWISE_INLINE Batch<T> cosh(Batch<T> x) {
  const Batch<T> half = exp(xsimd::abs(x), 0.5);
  return half + T(0.25) / half;
}

/// log(1 + `excess`), or log 2x where x is so large that they agree and `excess` may have overflowed.
template <class T>
LANEWISE_INLINE Batch<T> log1p_or_asymptote(Batch<T> excess, Batch<T> x) {
  const Flags<T> large = x > T(0x1p60);
  return log1p(choose(large, x, excess)) + choose(large, kLn2<T>, 0);
}

template <class T>
LANEWISE_INLINE Batch<T> asinh(Batch<T> x) {
  const Batch<T> size = xsimd::abs(x);
  const Batch<T> excess = mul_add(size, size / (T(1) + xsimd::sqrt(mul_add(size, size, 1))), size);
  return log1p_or_asymptote(excess, size) | sign_bit(x);
}

template <class T>
LANEWISE_INLINE Batch<T> acosh(Batch<T> x) {
  const Batch<T> t = x - T(1);
  return choose(t < T(0), kNan<T>, log1p_or_asymptote(t + xsimd::sqrt(mul_add(t, t, t + t)), x));
}

template <class T>
LANEWISE_INLINE Batch<T> atanh(Batch<T> x) {
  const Batch<T> size = xsimd::abs(x);
  return (T(0.5) * log1p((size + size) / (T(1) - size))) | sign_bit(x);
}

}  // namespace lanewise::vec::math
