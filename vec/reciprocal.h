#pragma once

// The multiplications that stand in for a division.

#include "cast.h"

namespace lanewise::vec::detail {

using u128 = __uint128_t;

/// The full product of the low halves of 64-bit lanes, which is one instruction.
template <class V>
LANEWISE_INLINE V multiply_low_halves(V a, Same<V> b) {
  if constexpr (kNeon && kIsVector<V>) {
    return arm::multiply_long(convert<u32>(a), convert<u32>(b));
  } else {
    return (a & 0xFFFFFFFF) * (b & 0xFFFFFFFF);
  }
}

/// The full product of the high half of each 64-bit lane and a `factor` that fits 32 bits. Both may be signed.
template <class T, int N>
LANEWISE_INLINE Vec<T, N> multiply_high_half(Vec<T, N> x, T factor) {
  if constexpr (kNeon) {
    using Half = Conditional<kIsSigned<T>, i32, u32>;
    return arm::multiply_long(convert<Half>(x >> 32), static_cast<Half>(factor));
  } else {
    return (x >> 32) * factor;
  }
}

/// The upper half of `x * factor + addend`, for unsigned `T`.
template <class V, class T>
LANEWISE_INLINE V multiply_add_high(V x, T factor, T addend) {
  if constexpr (kIsSame<V, u64>) {
    return static_cast<u64>((static_cast<u128>(x) * factor + addend) >> 64);
  } else if constexpr (sizeof(T) == 8) {
    const V low = multiply_low_halves(x, factor) + (addend & 0xFFFFFFFF);
    const V middle = multiply_low_halves(x >> 32, factor) + (addend >> 32) + (low >> 32);
    const V other_middle = multiply_low_halves(x, V(factor) >> 32) + (middle & 0xFFFFFFFF);
    return multiply_low_halves(x >> 32, V(factor) >> 32) + (middle >> 32) + (other_middle >> 32);
  } else if constexpr (sizeof(T) == 4 && kNeon && kIsVector<V>) {
    return convert<T>((arm::multiply_long(x, factor) + addend) >> 32);
  } else if constexpr (sizeof(T) == 4 && kLanesOf<V> >= 4) {
    // Even and odd lanes are multiplied where they are, which spares widening and packing.
    const auto pairs = reinterpret<u64>(x);
    const auto factors = reinterpret<u64>(V(factor));
    const auto even = multiply_low_halves(pairs, factors) + addend;
    const auto odd = multiply_low_halves(pairs >> 32, factors) + addend;
    return alternate_blocks<1, 1>(reinterpret<T>(even), reinterpret<T>(odd), Iota<kLanesOf<V>>{});
  } else {
    using Wide = Conditional<sizeof(T) == 4, u64, Conditional<sizeof(T) == 2, u32, u16>>;
    return convert<T>((convert<Wide>(x) * factor + addend) >> kBitsOf<T>);
  }
}

/// One step of long division in base 2^32, for `rest < divisor`. A 128-bit `/` would call the compiler's run time.
LANEWISE_INLINE constexpr u64 next_digit(u64& rest, u64 divisor) {
  const int spare = __builtin_clzl(divisor);
  u64 digit = (rest << spare) / ((divisor << spare) >> 32);  // Too large by two at most.
  while (static_cast<u128>(digit) * divisor > static_cast<u128>(rest) << 32) --digit;
  rest = (rest << 32) - digit * divisor;
  return digit;
}

inline constexpr u64 kLargestFractionDivisor = 1 << 30;

/// The remainder of 64-bit lanes without their quotient: it is the fraction of `x / divisor`, times the divisor.
/// 32 bits of the fraction are enough. They are less than 3 too low, or 0.5 too high, before 3 is added.
template <class T, int N>
LANEWISE_INLINE Vec<T, N> modulo_by_fraction(Vec<T, N> x, u64 divisor) {
  // The first digits of `1 / divisor` in base 2^32.
  const u64 first = (1UL << 32) / divisor;
  const u64 second = ((1UL << 32) % divisor << 32) / divisor;
  const u64 third = ((0 - divisor) % divisor << 32) / divisor;
  // The upper half of a signed `x` is signed, so the digit that multiplies it is too, and borrows from the next.
  const T signed_third = static_cast<T>(third << 32) >> 32;
  const u64 borrow = signed_third < 0 ? 1 : 0;

  const auto bits = bitcast<u64>(x);
  const auto below = bitcast<u64>(multiply_high_half(x, signed_third)) + multiply_low_halves(bits, second);
  const auto fraction =
      (below >> 32) + multiply_low_halves(bits >> 32, second + borrow) + multiply_low_halves(bits, first) + 3;
  return bitcast<T>(multiply_low_halves(fraction, divisor) >> 32);
}

}  // namespace lanewise::vec::detail
