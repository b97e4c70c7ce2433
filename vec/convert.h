#pragma once

// Conversions between integers and floats, including the 64-bit ones that x86 lacks before AVX-512.

#include "arithmetic.h"
#include "rounding.h"
#include "x86.h"

namespace lanewise::vec::detail {

/// The language's own conversion of each lane. From a float to an integer, the value must fit.
template <class To, class V>
LANEWISE_INLINE Rebind<To, V> convert(V x) {
  if constexpr (kIsVector<V>) {
    return Rebind<To, V>(__builtin_convertvector(x.raw, typename Rebind<To, V>::Raw));
  } else {
    return static_cast<To>(x);
  }
}

/// Whether conversions between floats and 64-bit lanes have to be made of other instructions.
template <class V>
inline constexpr bool kEmulates64 = kIsVector<V> && !kAvx512 && !kNeon;

/// From -2^51 to 2^51, adding a whole number to this `f64` adds the same to its bits.
inline constexpr f64 kWholeBias = 0x1.8p52;

template <class V>
LANEWISE_INLINE Rebind<i64, V> small_whole_to_i64(V x) {
  if constexpr (kAvx512) {
    return x86::truncate<i64>(x);
  } else {
    return bitcast<i64>(x + kWholeBias) - __builtin_bit_cast(i64, kWholeBias);
  }
}

template <class V>
LANEWISE_INLINE Rebind<f64, V> small_integer_to_f64(V x) {
  if constexpr (!kEmulates64<V>) {
    return convert<f64>(x);
  } else {
    return bitcast<f64>(x + __builtin_bit_cast(i64, kWholeBias)) - kWholeBias;
  }
}

/// Truncates to `i32` or `i64`, giving that type's minimum for NaN or out of range.
template <class To, class V>
LANEWISE_INLINE Rebind<To, V> truncate(V x) {
  constexpr auto kLimit = -static_cast<ElementOf<V>>(kLowest<To>);
  if constexpr (sizeof(To) == 8 && kEmulates64<V>) {
    // Most such values are indices, and fit the instruction for 32 bits.
    const auto narrow = truncate<i32>(x);
    if (!any(narrow == kLowest<i32>)) [[likely]] {
      return convert<i64>(narrow);
    }
    const auto whole = trunc(convert<f64>(select(abs(x) < kLimit, x, V(-kLimit))));
    const auto high = floor(whole * 0x1p-32);
    return (small_whole_to_i64(high) << 32) + small_whole_to_i64(whole - high * 0x1p32);
  } else if constexpr (kSse42) {
    return x86::truncate<To>(x);
  } else if constexpr (kNeon && kIsVector<V> && kIsSame<To, SignedOf<V>>) {
    return select(x < kLimit, arm::truncate_saturating(x), kLowest<To>);
  } else {
    return convert<To>(select(abs(x) < kLimit, x, V(-kLimit)));
  }
}

/// Each half becomes the low bits of an `f64` exactly, so that only their sum rounds.
template <class V>
LANEWISE_INLINE Rebind<f64, V> wide_integer_to_f64(V x) {
  if constexpr (!kEmulates64<V>) return convert<f64>(x);
  constexpr u64 kSign = kIsSigned<V> ? 0x80000000 : 0;
  constexpr f64 kBias = 0x1p84 + 0x1p32 * kSign + 0x1p52;
  const auto bits = bitcast<u64>(x);
  const auto low = bitcast<f64>((bits & 0xFFFFFFFF) | __builtin_bit_cast(u64, 0x1p52));
  const auto high = bitcast<f64>((bits >> 32) ^ (__builtin_bit_cast(u64, 0x1p84) | kSign));
  return (high - kBias) + low;
}

template <class V>
LANEWISE_INLINE Rebind<f32, V> wide_integer_to_f32(V x) {
  const auto bits = bitcast<u64>(x);
  if (!any(((bits + (kIsSigned<V> ? 1UL << 31 : 0)) >> (kIsSigned<V> ? 32 : 31)) != 0)) [[likely]] {
    return convert<f32>(convert<i32>(x));
  }
  // The bits that an `f64` cannot hold become one sticky bit, or the value would be rounded twice.
  const V sticky = (x | ((x & 0x7FF) + 0x7FF)) & ~V(0x7FF);
  return convert<f32>(wide_integer_to_f64(select(bitcast<u64>(abs(x)) > 1UL << 53, sticky, x)));
}

template <class To, class V>
LANEWISE_INLINE Rebind<To, V> integer_to_float(V x) {
  if constexpr (kNeon && kIsVector<V> && kBitsOf<V> < 32 && kIsSame<To, f64>) {
    // Clang would widen these one lane at a time.
    return bitcast<f64>(convert<i64>(x) + __builtin_bit_cast(i64, kWholeBias)) - kWholeBias;
  } else if constexpr (kBitsOf<V> < 64 || !kIsVector<V> || kAvx512) {
    return convert<To>(x);
  } else if constexpr (kIsSame<To, f64>) {
    return wide_integer_to_f64(x);
  } else {
    return wide_integer_to_f32(x);
  }
}

}  // namespace lanewise::vec::detail
