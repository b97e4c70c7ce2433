#pragma once

// exp, exp2, expm1 and sigmoid: x = n log 2 + r, so e^x = 2^n e^r.

#include "extended.h"

namespace lanewise::vec::math {

/// 2^n is built as 2^(n + kLift), and the polynomial is lowered to match. So denormal results need no path of their
/// own, and at `kVanishing` the power's bits are those of zero: nothing underflows, which some processors do slowly.
template <class T>
inline constexpr int kLift = kFractionBits<T> + 2;
template <class T>
inline constexpr T kVanishing = -(kBias<T> + kLift<T>);
template <class T>
inline constexpr T kLiftingRounder = kRounder<T> - kVanishing<T>;

template <class T>
struct ExpArgument {
  Batch<T> rounded;  ///< n plus the rounder.
  Batch<T> r;
};

template <class T>
LANEWISE_INLINE ExpArgument<T> reduce_by_ln2(Batch<T> x, Same<T> rounder) {
  const Batch<T> rounded = mul_add(x, std::numbers::log2e_v<T>, rounder);
  const Batch<T> n = rounded - rounder;
  return {rounded, mul_add(n, -kLn2Low<T>, mul_add(n, -kLn2High<T>, x))};
}

/// `factor * 2^n * (1 + r P(r))`, for an argument that was reduced with `kLiftingRounder`.
template <class T, int N>
LANEWISE_INLINE Batch<T> rebuild(ExpArgument<T> x, const T (&coefficients)[N], Same<T> factor = 1) {
  const T lowering = factor * kTwoTo<T, -kLift<T>>;
  const Batch<T> lowered = mul_add(polynomial(x.r, coefficients, lowering), x.r, lowering);
  Batch<T> result = lowered * exponent_field(x.rounded);
  const Flags<T> large = x.rounded > kLiftingRounder<T> + (kBias<T> - kLift<T>);
  if (LANEWISE_RARELY(large)) {
    const Batch<T> in_two_steps = lowered * exponent_field(x.rounded - T(64)) * kTwoTo<T, 64>;
    result = choose(x.rounded > kLiftingRounder<T> + (kBias<T> + 3), kInf<T>, choose(large, in_two_steps, result));
  }
  return result;
}

/// `factor * e^x`, which overflows only if the product does. `factor` is 1 or 1/2.
template <class T>
LANEWISE_INLINE Batch<T> exp(Batch<T> x, Same<T> factor = 1) {
  return rebuild(reduce_by_ln2(at_least(x, kVanishing<T> * kLn2<T>), kLiftingRounder<T>), Coefficients<T>::kExp,
                 factor);
}

template <class T>
LANEWISE_INLINE Batch<T> exp(Extended<T> x) {
  constexpr T kLeast = kVanishing<T> * kLn2<T>;
  ExpArgument<T> reduced = reduce_by_ln2(at_least(x.high, kLeast), kLiftingRounder<T>);
  // Out of range, the low part may be anything.
  reduced.r += choose(xsimd::abs(x.high) < -kLeast, x.low, 0);
  return rebuild(reduced, Coefficients<T>::kExp);
}

template <class T>
LANEWISE_INLINE Batch<T> exp2(Batch<T> x) {
  x = at_least(x, kVanishing<T>);
  const Batch<T> rounded = x + kLiftingRounder<T>;
  return rebuild(ExpArgument<T>{rounded, x - (rounded - kLiftingRounder<T>)}, Coefficients<T>::kExp2);
}

template <class T>
LANEWISE_INLINE Batch<T> expm1(Batch<T> x) {
  constexpr T kOneIsLost = 64;
  const auto [rounded, r] = reduce_by_ln2(at_least(x, -kOneIsLost), kRounder<T> + kBias<T>);
  const Batch<T> power = exponent_field(rounded);
  const Batch<T> near_zero = mul_add(polynomial(r, Coefficients<T>::kExpm1), r * r, r);
  const Batch<T> result = mul_add(near_zero, power, power - T(1)) | sign_bit(x);
  const Flags<T> large = x > kOneIsLost;
  return LANEWISE_RARELY(large) ? choose(large, exp(x), result) : result;
}

/// With t = 2 tanh(r / 2), e^r = (2 + t) / (2 - t). That division merges with the one of e^x / (e^x + 1).
template <class T>
LANEWISE_INLINE Batch<T> sigmoid(Batch<T> x) {
  constexpr T kSaturated = 40;
  const auto [rounded, r] =
      reduce_by_ln2(at_most(at_least(x, kVanishing<T> * kLn2<T>), kSaturated), kLiftingRounder<T>);
  const Batch<T> square = r * r;
  const Batch<T> slope = mul_add(polynomial(square, Coefficients<T>::kHalfTanh), square, 1);
  const Batch<T> rising = mul_add(slope, r, 2) * exponent_field(rounded);
  return rising / mul_add(mul_add(slope, negate(r), 2), kTwoTo<T, kLift<T>>, rising);
}

}  // namespace lanewise::vec::math
