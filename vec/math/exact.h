#pragma once

// The functions with exact results: frexp, ldexp, nextafter and fmod.

#include "batch.h"

namespace lanewise::vec::math {

template <class T>
struct Decomposed {
  Batch<T> mantissa, exponent;
};

template <class T>
LANEWISE_INLINE Decomposed<T> frexp(Batch<T> x) {
  const Batch<T> size = xsimd::abs(x);
  const Flags<T> tiny = size < kLeastNormal<T>;
  const Bits<T> bits = to_bits(size * choose(tiny, kTwoTo<T, 64>, 1));
  const Batch<T> mantissa = from_bits<T>(bits & kFractionMask<T>) | Batch<T>(0.5) | sign_bit(x);
  const Flags<T> ordinary = (size > T(0)) & (size < kInf<T>);
  return {choose(ordinary, mantissa, x), choose(ordinary, exponent_of<T>(bits) + choose(tiny, 1 - 64, 1), 0)};
}

template <class T>
LANEWISE_INLINE Batch<T> frexp_mantissa(Batch<T> x) {
  return frexp(x).mantissa;
}

template <class T>
LANEWISE_INLINE Batch<T> frexp_exponent(Batch<T> x) {
  return frexp(x).exponent;
}

/// The first product stays normal, so only the second one rounds.
template <class T>
LANEWISE_INLINE Batch<T> ldexp(Batch<T> x, Batch<T> n) {
  constexpr T kBiasingRounder = kRounder<T> + kBias<T>;
  const auto [mantissa, exponent] = frexp(x);
  const Batch<T> total = clamp_magnitude(exponent + n, kBias<T> + 64);
  const Batch<T> half = mul_add(total, 0.5, kBiasingRounder);
  return mantissa * exponent_field(half) * exponent_field(total - (half - kBiasingRounder) + kBiasingRounder);
}

template <class T>
LANEWISE_INLINE Batch<T> nextafter(Batch<T> x, Batch<T> toward) {
  const Batch<T> outward = from_bits<T>(to_bits(x) + Word<T>{1});
  const Batch<T> inward = from_bits<T>(to_bits(x) - Word<T>{1});
  const Batch<T> least = sign_bit(toward) | Batch<T>(std::numeric_limits<T>::denorm_min());
  const Batch<T> next = choose(x == T(0), least, choose((x < toward) ^ (x > T(0)), inward, outward));
  return choose(xsimd::isnan(x) | xsimd::isnan(toward), kNan<T>, choose(x == toward, toward, next));
}

/// Long division of the mantissas, for 0 < b <= a < inf.
LANEWISE_INLINE f64 long_remainder(f64 a, f64 b) {
  constexpr u64 kSpareBits = 63 - kFractionBits<f64>;
  const auto exponent = [](f64 x) { return std::max<u64>(std::bit_cast<u64>(x) >> kFractionBits<f64>, 1) - 1; };
  const auto mantissa = [&](f64 x) { return std::bit_cast<u64>(x) - (exponent(x) << kFractionBits<f64>); };
  u64 remainder = mantissa(a);
  u64 places = exponent(a) - exponent(b);
  do {
    const u64 step = std::min(places, kSpareBits);
    remainder = (remainder << step) % mantissa(b);
    places -= step;
  } while (places > 0);
  const f64 unit = std::bit_cast<f64>((exponent(b) + 1) << kFractionBits<f64>) * 0x1p-52;
  return static_cast<f64>(remainder) * unit;
}

template <class T>
[[gnu::noinline]] Batch<T> fmod_by_lanes(Batch<T> dividends, Batch<T> divisors) noexcept {
  auto a = std::bit_cast<LaneArray<T>>(dividends);
  const auto b = std::bit_cast<LaneArray<T>>(divisors);
#pragma GCC unroll 1
  for (unsigned lane = 0; lane < a.size(); ++lane) {
    if (a[lane] < b[lane]) continue;
    a[lane] = a[lane] < kInf<T> && b[lane] > 0 ? long_remainder(a[lane], b[lane]) : kNan<T>;
  }
  return std::bit_cast<Batch<T>>(a);
}

template <class T>
LANEWISE_INLINE Batch<T> fmod(Batch<T> x, Batch<T> y) {
  const Batch<T> a = xsimd::abs(x);
  const Batch<T> b = xsimd::abs(y);
  if constexpr (kHasFma) {
    // A quotient that fits the mantissa is right or one too large, and either way the remainder is exact.
    const Batch<T> quotient = xsimd::trunc(a / b);
    if (!LANEWISE_RARELY(~((quotient < kTwoTo<T, kFractionBits<T>>)&(b < kInf<T>)))) {
      const Batch<T> remainder = mul_add(-quotient, b, a);
      return choose(remainder < T(0), remainder + b, remainder) | sign_bit(x);
    }
  }
  return fmod_by_lanes(a, b) | sign_bit(x);
}

}  // namespace lanewise::vec::math
