#pragma once

// What the math functions are built from: one register of floats, its bits, and polynomials over it.

// The AVX-512 headers of g++ 12 warn about themselves.
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

#include <array>
#include <bit>
#include <limits>
#include <numbers>
#include <xsimd/xsimd.hpp>

#include "../target.h"
#include "coefficients.h"
#include "neon.h"

namespace lanewise::vec::math {

using Arch = xsimd::make_sized_batch_t<f32, kRegisterLanes<f32>>::arch_type;

template <class T>
using Batch = xsimd::batch<T, Arch>;
template <class T>
using Flags = xsimd::batch_bool<T, Arch>;
template <class T>
using Word = Conditional<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
template <class T>
using Bits = Batch<Word<T>>;

template <class T>
inline constexpr bool kIsF32 = kIsSame<T, f32>;
template <class T>
inline constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
template <class T>
inline constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
template <class T>
inline constexpr Word<T> kFractionMask = (Word<T>{1} << kFractionBits<T>)-1;
template <class T>
inline constexpr T kLeastNormal = std::numeric_limits<T>::min();
template <class T, int Exponent>
inline constexpr T kTwoTo = std::bit_cast<T>(static_cast<Word<T>>(kBias<T> + Exponent) << kFractionBits<T>);
/// Adding this rounds a number to an integer, which is then found in the low bits of the sum.
template <class T>
inline constexpr T kRounder = T(1.5) * kTwoTo<T, kFractionBits<T>>;

template <class T>
inline constexpr T kPi = std::numbers::pi_v<T>;
template <class T>
inline constexpr T kLn2 = std::numbers::ln2_v<T>;
/// log 2 in two parts. The first is short enough for its product with any exponent to be exact.
template <class T>
inline constexpr T kLn2High = kIsF32<T> ? 0x1.62e4p-1 : 0x1.62e42fefa38p-1;
template <class T>
inline constexpr T kLn2Low = kIsF32<T> ? 0x1.7f7d1cp-20 : 0x1.ef35793c7673p-45;

template <class T>
LANEWISE_INLINE Bits<T> to_bits(Batch<T> x) {
  return xsimd::bitwise_cast<Word<T>>(x);
}

template <class T>
LANEWISE_INLINE Batch<T> from_bits(Bits<T> bits) {
  return xsimd::bitwise_cast<T>(bits);
}

/// `a * b + c`, fused where the target can.
template <class T>
LANEWISE_INLINE Batch<T> mul_add(Batch<T> a, Same<Batch<T>> b, Same<Batch<T>> c) {
  return xsimd::fma(a, b, c);
}

template <class T>
LANEWISE_INLINE Batch<T> choose(Flags<T> flags, Same<Batch<T>> a, Same<Batch<T>> b) {
  return xsimd::select(flags, a, b);
}

/// In a form that lets Clang join the tests of several registers, which xsimd's intrinsics do not.
template <class T>
LANEWISE_INLINE bool any(Flags<T> flags) {
#if defined(__clang__)
  if constexpr (sizeof(flags) == sizeof(Batch<T>)) {
    using Lanes = detail::RawVector<std::make_signed_t<Word<T>>, Batch<T>::size>;
    using Signs = bool __attribute__((ext_vector_type(Batch<T>::size)));
    return __builtin_reduce_or(__builtin_convertvector(std::bit_cast<Lanes>(flags) < 0, Signs));
  }
#endif
  return xsimd::any(flags);
}

/// Guards a slow path. That path must leave the lanes that are not flagged as they were. The JIT inlines only the other
/// one, and finds it by this hint, which a function would lose.
#define LANEWISE_RARELY(...) __builtin_expect(::lanewise::vec::math::any(__VA_ARGS__), false)

// Each of these is one instruction, and keeps a NaN in `x`, which xsimd's `min` and `max` do not promise.

template <class T>
LANEWISE_INLINE Batch<T> at_least(Batch<T> x, Same<Batch<T>> low) {
  if constexpr (kNeon) return __builtin_elementwise_maximum(x.data, low.data);
  return low.data > x.data ? low.data : x.data;
}

template <class T>
LANEWISE_INLINE Batch<T> at_most(Batch<T> x, Same<Batch<T>> high) {
  if constexpr (kNeon) return __builtin_elementwise_minimum(x.data, high.data);
  return high.data < x.data ? high.data : x.data;
}

template <class T>
LANEWISE_INLINE Batch<T> clamp_magnitude(Batch<T> x, Same<T> limit) {
  return at_most(at_least(x, -limit), limit);
}

template <class T>
LANEWISE_INLINE Batch<T> sign_bit(Batch<T> x) {
  return x & Batch<T>(T(-0.0));
}

/// On AVX-512, xsimd's `-x` is `0 - x`, which loses the sign of a zero and cannot join a fused operation.
template <class T>
LANEWISE_INLINE Batch<T> negate(Batch<T> x) {
  return -x.data;
}

/// 2^(n - bias), given `n + kRounder`; 0 for n = 0.
template <class T>
LANEWISE_INLINE Batch<T> exponent_field(Batch<T> rounded) {
  return from_bits<T>(to_bits(rounded) << kFractionBits<T>);
}

/// The inverse of `exponent_field`, without the bias: `floor(log2 x)` for the bits of a positive normal `x`.
template <class T>
LANEWISE_INLINE Batch<T> exponent_of(Bits<T> bits) {
  return (from_bits<T>(bits >> kFractionBits<T>) | Batch<T>(kRounder<T>)) - (kRounder<T> + kBias<T>);
}

/// `scale * (c[0] + c[1] x + ...)`. A constant `scale` costs nothing.
template <class T, int N>
LANEWISE_INLINE Batch<T> polynomial(Batch<T> x, const T (&c)[N], Same<T> scale = 1) {
  Batch<T> sum = c[N - 1] * scale;
#pragma GCC unroll 16
  for (int k = N - 2; k >= 0; --k) sum = mul_add(sum, x, c[k] * scale);
  return sum;
}

/// `x + x^3 P(x^2)`, with the sign of a zero kept.
template <class T, int N>
LANEWISE_INLINE Batch<T> odd_series(Batch<T> x, const T (&c)[N]) {
  const Batch<T> square = x * x;
  return x * mul_add(polynomial(square, c), square, 1);
}

template <class T>
struct Halves {
  T low, high;
};

LANEWISE_INLINE Halves<Batch<f64>> widen(Batch<f32> x) {
  using Half = detail::RawVector<f32, Batch<f64>::size>;
  using Wide = detail::RawVector<f64, Batch<f64>::size>;
  const auto [low, high] = std::bit_cast<Halves<Half>>(x);
  return {{__builtin_convertvector(low, Wide)}, {__builtin_convertvector(high, Wide)}};
}

LANEWISE_INLINE Batch<f32> narrow(Batch<f64> low, Batch<f64> high) {
  using Wide = detail::RawVector<f64, Batch<f32>::size>;
  using Narrow = detail::RawVector<f32, Batch<f32>::size>;
  return {__builtin_convertvector(std::bit_cast<Wide>(Halves<Batch<f64>>{low, high}), Narrow)};
}

/// Computes an `f32` function with the digits and the range of `f64`.
template <class Function, class... Arguments>
LANEWISE_INLINE Batch<f32> in_f64(Function function, Arguments... x) {
  return narrow(function(widen(x).low...), function(widen(x).high...));
}

/// A register as an array, for the slow paths that go lane by lane.
template <class T>
using LaneArray = std::array<T, Batch<T>::size>;

}  // namespace lanewise::vec::math
