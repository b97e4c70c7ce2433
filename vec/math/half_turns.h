#pragma once

// The argument reduction of sin and cos: x = (n - phase) pi + r, with |r| about pi / 2 at most.

#include "batch.h"

namespace lanewise::vec::math {

/// cos x = sin(x + pi / 2).
enum class Wave { kSine, kCosine };

/// From here on, a few parts of pi are not enough.
template <class T>
inline constexpr T kHugeAngle = 0x1p16;

/// `x - turns * pi`. All but the last products are exact, or fused.
LANEWISE_INLINE Batch<f64> subtract_half_turns(Batch<f64> x, Batch<f64> turns) {
  x = mul_add(turns, -0x1.921fb544p+1, x);
  x = mul_add(turns, -0x1.0b4611a6p-33, x);
  x = mul_add(turns, -0x1.3198a2ep-68, x);
  return mul_add(turns, -0x1.b839a252049c1p-103, x);
}

LANEWISE_INLINE Batch<f32> subtract_half_turns(Batch<f32> x, Batch<f32> turns) {
  if constexpr (kHasFma) {
    // Every part is positive, which keeps the sign of a zero.
    x = mul_add(turns, -0x1.921fb4p+1f, x);
    x = mul_add(turns, -0x1.4442d0p-23f, x);
    return mul_add(turns, -0x1.84698ap-47f, x);
  } else {
    return in_f64([](auto a, auto n) { return a - n * 0x1.921fb544p+1 - n * 0x1.0b4611a626331p-33; }, x, turns);
  }
}

/// The bits of 1 / pi, from 128 places before the point.
inline constexpr u64 kInversePiBits[] = {0x0000000000000000, 0x0000000000000000, 0x517CC1B727220A94, 0xFE13ABE8FA9A6EE0,
                                         0x6DB14ACC9E21C820, 0xFF28B1D5EF5DE2B0, 0xDB92371D2126E970, 0x0324977504E8C90E,
                                         0x7F0EF58E5894D39F, 0x74411AFA975DA242, 0x74CE38135A2FBF20, 0x9CC8EB1CC1A99CFA,
                                         0x4E422FC5DEFC941D, 0x8FFC4BFFEF02CC07, 0xF79788C5AD05368F, 0xB69B3F6793E584DB,
                                         0xA7A31FB34F2FF516, 0xBA93DD63F5F2F8BD, 0x9E839CFBC5294975, 0x35FDAFD88FC6AE84,
                                         0x2B0198237E3DB5D5};

/// An angle within pi / 2 of zero whose sine is the wave's value at a finite `x` of 1 or more in magnitude. This is
/// Payne and Hanek's method: the bits of 1 / pi that would only add whole turns are skipped.
LANEWISE_INLINE f64 fold_huge_angle(f64 x, Wave wave) {
  __extension__ using Fixed = unsigned __int128;  // Half turns, with one bit before the point.
  constexpr Fixed kQuarterTurn = Fixed{1} << 126;
  const auto bits = std::bit_cast<u64>(x);
  const u64 mantissa = (bits & kFractionMask<f64>) | (kFractionMask<f64> + 1);
  const u64 first_bit = (bits << 1 >> 53) + 127 - kBias<f64> - kFractionBits<f64>;
  const auto window = [&](int word) {
    const u64* from = kInversePiBits + first_bit / 64 + word;
    return Fixed{static_cast<u64>((Fixed{from[0]} << 64 | from[1]) << first_bit % 64 >> 64)};
  };
  Fixed angle = (mantissa * window(0) << 64) + mantissa * window(1) + (mantissa * window(2) >> 64);
  if (x < 0) angle = -angle;
  if (wave == Wave::kCosine) angle += kQuarterTurn;
  if ((angle + kQuarterTurn) >> 127 != 0) angle = 2 * kQuarterTurn - angle;
  const bool negative = angle >> 127 != 0;
  if (negative) angle = -angle;
  const f64 turns = static_cast<f64>(static_cast<u64>(angle >> 74)) * 0x1p-53 +
                    static_cast<f64>(static_cast<u64>(angle << 54 >> 65)) * 0x1p-116;
  return (negative ? -turns : turns) * kPi<f64>;
}

template <class T>
[[gnu::noinline, gnu::cold]] Batch<T> fold_huge_lanes(Batch<T> x, Batch<T> folded, Wave wave) noexcept {
  const auto angles = std::bit_cast<LaneArray<T>>(x);
  auto results = std::bit_cast<LaneArray<T>>(folded);
#pragma GCC unroll 1
  for (unsigned lane = 0; lane < angles.size(); ++lane) {
    const T size = std::abs(angles[lane]);
    if (size > kHugeAngle<T>) results[lane] = size < kInf<T> ? fold_huge_angle(angles[lane], wave) : kNan<T>;
  }
  return std::bit_cast<Batch<T>>(results);
}

/// The sign bit, if the n in `n + kRounder` is odd.
template <class T>
LANEWISE_INLINE Batch<T> sign_if_odd(Batch<T> rounded) {
  return from_bits<T>(to_bits(rounded) << (kBitsOf<T> - 1));
}

/// An angle within about pi / 2 of zero whose sine is the wave's value at `x`.
template <Wave W, class T>
LANEWISE_INLINE Batch<T> fold_angle(Batch<T> x) {
  constexpr T kInversePi = std::numbers::inv_pi_v<T>;
  const Batch<T> rounded =
      W == Wave::kSine ? mul_add(x, kInversePi, kRounder<T>) : mul_add(x, kInversePi, 0.5) + kRounder<T>;
  const Batch<T> turns = W == Wave::kSine ? rounded - kRounder<T> : rounded - kRounder<T> - T(0.5);
  const Batch<T> folded = subtract_half_turns(x, turns) ^ sign_if_odd(rounded);
  return LANEWISE_RARELY(xsimd::abs(x) > kHugeAngle<T>) ? fold_huge_lanes(x, folded, W) : folded;
}

}  // namespace lanewise::vec::math
