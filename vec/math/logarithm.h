#pragma once

// The logarithms: x = 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).

#include "extended.h"

namespace lanewise::vec::math {

template <class T>
struct LogArgument {
  Batch<T> e;  ///< Also carries the special results, -inf, inf and NaN, since `f` is always finite.
  Batch<T> f;
};

template <class T>
LANEWISE_INLINE LogArgument<T> reduce_normal(Batch<T> x) {
  constexpr auto kStart = std::bit_cast<Word<T>>(std::numbers::sqrt2_v<T> / 2);
  const Bits<T> offset = to_bits(x) - kStart;
  const Batch<T> f = from_bits<T>((offset & kFractionMask<T>)+kStart) - T(1);
  if constexpr (kIsF32<T>) {
    return {xsimd::to_float(xsimd::bitwise_cast<i32>(offset) >> kFractionBits<T>), f};
  } else {
    return {exponent_of<T>(offset + std::bit_cast<Word<T>>(T(1))), f};
  }
}

/// Whether `x` is anything but positive, normal and finite: one comparison, with that range moved to the bottom.
template <class T>
LANEWISE_INLINE Flags<T> is_unusual(Batch<T> x) {
  using Signed = std::make_signed_t<Word<T>>;
  constexpr Word<T> kShift = std::bit_cast<Word<T>>(T(-0.0)) - std::bit_cast<Word<T>>(kLeastNormal<T>);
  constexpr auto kLast = static_cast<Signed>(std::bit_cast<Word<T>>(std::numeric_limits<T>::max()) + kShift);
  return xsimd::batch_bool_cast<T>(xsimd::bitwise_cast<Signed>(to_bits(x) + kShift) > kLast);
}

template <class T>
LANEWISE_INLINE LogArgument<T> reduce_for_log(Batch<T> x) {
  if (!LANEWISE_RARELY(is_unusual(x))) return reduce_normal(x);
  const Flags<T> tiny = x < kLeastNormal<T>;
  auto [e, f] = reduce_normal(x * choose(tiny, kTwoTo<T, 64>, 1));
  e = choose(x < kInf<T>, e - choose(tiny, 64, 0), x);
  return {choose(x > T(0), e, choose(x == T(0), -kInf<T>, kNan<T>)), f};
}

/// log(1 + f).
template <class T>
LANEWISE_INLINE Batch<T> log_near_one(Batch<T> f) {
  if constexpr (kIsF32<T>) {
    return mul_add(polynomial(f, Coefficients<T>::kLog), f * f, f);
  } else {
    // Since 2s = f - s f, the rounding of s reaches only the smaller term.
    const Batch<T> s = f / (f + T(2));
    const Batch<T> square = s * s;
    return mul_add(s, mul_add(polynomial(square, Coefficients<T>::kLog), square, negate(f)), f);
  }
}

template <class T>
LANEWISE_INLINE Batch<T> log(Batch<T> x) {
  const auto [e, f] = reduce_for_log(x);
  return mul_add(e, kLn2High<T>, mul_add(e, kLn2Low<T>, log_near_one(f)));
}

template <class T>
LANEWISE_INLINE Batch<T> log2(Batch<T> x) {
  const auto [e, f] = reduce_for_log(x);
  return mul_add(log_near_one(f), std::numbers::log2e_v<T>, e);
}

template <class T>
LANEWISE_INLINE Batch<T> log10(Batch<T> x) {
  constexpr T kHigh = kIsF32<T> ? 0x1.344p-2 : 0x1.34413509f78p-2;  // log10 2, split as `kLn2High` is.
  constexpr T kLow = kIsF32<T> ? 0x1.3509f8p-18 : 0x1.fef311f12b358p-46;
  const auto [e, f] = reduce_for_log(x);
  return mul_add(e, kHigh, mul_add(log_near_one(f), std::numbers::log10e_v<T>, e * kLow));
}

template <class T>
LANEWISE_INLINE Batch<T> log1p(Batch<T> x) {
  const Batch<T> sum = x + T(1);
  const Batch<T> lost = x - (sum - T(1));
  const Batch<T> correction = choose(xsimd::abs(lost) > T(0), lost / sum, 0);
  return (log(sum) + correction) | sign_bit(x);
}

}  // namespace lanewise::vec::math
