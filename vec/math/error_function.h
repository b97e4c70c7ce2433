#pragma once

// erf, erfc and erfinv.

#include "exponential.h"
#include "logarithm.h"

namespace lanewise::vec::math {

/// For x >= 0.
template <class T>
LANEWISE_INLINE Batch<T> erfc_of_positive(Batch<T> x) {
  constexpr T kVanished = kIsF32<T> ? 11 : 28;
  x = at_most(x, kVanished);
  const Batch<T> ratio = polynomial(x, Coefficients<T>::kErfcP) / polynomial(x, Coefficients<T>::kErfcQ);
  return exp(exact_product(x, -x)) * ratio;
}

template <class T>
LANEWISE_INLINE Batch<T> erfc(Batch<T> x) {
  const Batch<T> tail = erfc_of_positive(xsimd::abs(x));
  return choose(x < T(0), T(2) - tail, tail);
}

/// In the form A / (A + B), the rounding errors of both polynomials fade as the result nears 1.
LANEWISE_INLINE Batch<f32> erf(Batch<f32> x) {
  const Batch<f32> size = at_most(xsimd::abs(x), 3.92f);
  const Batch<f32> a = size * polynomial(size, Coefficients<f32>::kErfP);
  return (a / (a + polynomial(size, Coefficients<f32>::kErfQ))) | sign_bit(x);
}

LANEWISE_INLINE Batch<f64> erf(Batch<f64> x) {
  const Batch<f64> size = at_most(xsimd::abs(x), 6);
  const Batch<f64> near_zero = mul_add(size, polynomial(size * size, Coefficients<f64>::kErf), size);
  return choose(size < 1.0, near_zero, 1.0 - erfc_of_positive(size)) | sign_bit(x);
}

/// One step of Halley's method toward erf y = x, which triples the correct digits.
LANEWISE_INLINE Batch<f64> refine_erfinv(Batch<f64> y, Batch<f64> x) {
  const Batch<f64> near_zero = mul_add(y, polynomial(y * y, Coefficients<f64>::kErf), y - x);
  const Batch<f64> residual = choose(y < 1.0, near_zero, (1.0 - x) - erfc_of_positive(y));
  const Batch<f64> slope = 2 * std::numbers::inv_sqrtpi * exp(-y * y);
  return y - residual / mul_add(y, residual, slope);
}

template <class T>
LANEWISE_INLINE Batch<T> erfinv(Batch<T> x) {
  const Batch<T> size = xsimd::abs(x);
  const Batch<T> t = xsimd::sqrt(xsimd::abs(log((T(1) - size) * (T(1) + size))));
  Batch<T> y = size * (polynomial(t, Coefficients<T>::kErfinvP) / polynomial(t, Coefficients<T>::kErfinvQ));
  if constexpr (!kIsF32<T>) y = refine_erfinv(y, size);
  return choose(size == T(1), kInf<T>, y) | sign_bit(x);
}

}  // namespace lanewise::vec::math
