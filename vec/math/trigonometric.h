#pragma once

// The circular functions and their inverses.

#include "half_turns.h"
#include "logarithm.h"

namespace lanewise::vec::math {

/// For |r| up to pi / 2.
template <class T>
LANEWISE_INLINE Batch<T> sin_near_zero(Batch<T> r) {
  return clamp_magnitude(odd_series(r, Coefficients<T>::kSin), 1);
}

template <class T>
LANEWISE_INLINE Batch<T> sin(Batch<T> x) {
  return sin_near_zero(fold_angle<Wave::kSine>(x));
}

template <class T>
LANEWISE_INLINE Batch<T> cos(Batch<T> x) {
  return sin_near_zero(fold_angle<Wave::kCosine>(x));
}

template <class T>
LANEWISE_INLINE Batch<T> tan(Batch<T> x) {
  return sin(x) / cos(x);
}

template <class T>
LANEWISE_INLINE Batch<T> asin(Batch<T> x) {
  return xsimd::asin(x);
}

template <class T>
LANEWISE_INLINE Batch<T> acos(Batch<T> x) {
  return xsimd::acos(x);
}

template <class T>
LANEWISE_INLINE Batch<T> atan(Batch<T> x) {
  return xsimd::atan(x);
}

template <class T>
LANEWISE_INLINE Batch<T> atan2(Batch<T> y, Batch<T> x) {
  const Batch<T> rise = xsimd::abs(y);
  const Batch<T> run = xsimd::abs(x);
  const Batch<T> slope = choose(rise == run, choose(rise == T(0), 0, 1), rise / run);
  const Batch<T> angle = atan(slope);
  const Flags<T> leftward = (sign_bit(x) | Batch<T>(1)) < T(0);
  return choose(leftward, kPi<T> - angle, angle) | sign_bit(y);
}

/// A normal variate from two that are uniform in [0, 1).
LANEWISE_INLINE Batch<f32> box_muller(Batch<f32> first, Batch<f32> second) {
  const auto [e, f] = reduce_normal(1.0f - first);
  const Batch<f32> radius = xsimd::sqrt(-2.0f * mul_add(e, kLn2<f32>, log_near_one(f)));
  // cos(2 pi u) = sin(2 pi (|u - 1/2| - 1/4)).
  return radius * sin_near_zero((xsimd::abs(1.0f - second - 0.5f) - 0.25f) * (2 * kPi<f32>));
}

}  // namespace lanewise::vec::math
