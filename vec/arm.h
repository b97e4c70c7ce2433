#pragma once

// The NEON instructions that Clang does not reliably reach from portable code, for vectors of any length. Callers test
// `kNeon` first, so these templates are never instantiated elsewhere.

#include "shuffle.h"

namespace lanewise::vec::arm {

/// A NEON builtin takes its vectors as bytes, and then one of these codes for the type of its result.
inline constexpr int kU8x16 = 48;
inline constexpr int kI32x4 = 34;
inline constexpr int kI64x2 = 35;
inline constexpr int kU64x2 = 51;

template <class V>
LANEWISE_INLINE auto bytes_of(V x) {
  return detail::reinterpret<i8>(x).raw;
}

/// The greater or the lesser of two floats, or of each pair of lanes. NaN wins, and -0 is less than 0.
template <bool Greater, class V>
LANEWISE_INLINE V extreme(V a, V b) {
  if constexpr (kIsVector<V>) {
    return V(Greater ? __builtin_elementwise_maximum(a.raw, b.raw) : __builtin_elementwise_minimum(a.raw, b.raw));
  } else {
    return Greater ? __builtin_elementwise_maximum(a, b) : __builtin_elementwise_minimum(a, b);
  }
}

/// The full products of `i32` or `u32` lanes. NEON cannot multiply 64-bit lanes, so a portable product goes lane by
/// lane whenever Clang loses sight of how an operand was widened, as it does once that is hoisted out of a loop.
template <class T, int N>
LANEWISE_INLINE auto multiply_long(Vec<T, N> a, Same<Vec<T, N>> b) {
  using Result = Vec<Conditional<kIsSigned<T>, i64, u64>, N>;
  if constexpr (N > 2) {
    return concat(multiply_long(low_half(a), low_half(b)), multiply_long(high_half(a), high_half(b)));
  } else if constexpr (kIsSigned<T>) {
    return __builtin_bit_cast(Result, __builtin_neon_vmull_v(bytes_of(a), bytes_of(b), kI64x2));
  } else {
    return __builtin_bit_cast(Result, __builtin_neon_vmull_v(bytes_of(a), bytes_of(b), kU64x2));
  }
}

/// Truncates `f32` lanes to `i32`, or `f64` lanes to `i64`, giving the nearest value when out of range, and 0 for NaN.
template <class T, int N>
LANEWISE_INLINE Vec<SignedOf<T>, N> truncate_saturating(Vec<T, N> x) {
  using Result = Vec<SignedOf<T>, N>;
  if constexpr (N > kRegisterLanes<T>) {
    return concat(truncate_saturating(low_half(x)), truncate_saturating(high_half(x)));
  } else if constexpr (N < kRegisterLanes<T>) {
    return low_half(truncate_saturating(concat(x, x)));
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_bit_cast(Result, __builtin_neon_vcvtq_s32_v(bytes_of(x), kI32x4));
  } else {
    return __builtin_bit_cast(Result, __builtin_neon_vcvtq_s64_v(bytes_of(x), kI64x2));
  }
}

/// `table[index]` for at most one register of indices, each less than `M`, in up to four registers of bytes.
template <int M, int N>
LANEWISE_INLINE Vec<u8, N> look_up(Vec<u8, M> table, Vec<u8, N> index) {
  const auto places = bytes_of(resize<16>(index));
  const auto lanes = [](auto found) { return resize<N>(__builtin_bit_cast(Vec<u8, sizeof(found)>, found)); };
  if constexpr (M <= 16) {
    return lanes(__builtin_neon_vqtbl1q_v(bytes_of(resize<16>(table)), places, kU8x16));
  } else if constexpr (M == 32) {
    return lanes(__builtin_neon_vqtbl2q_v(bytes_of(low_half(table)), bytes_of(high_half(table)), places, kU8x16));
  } else {
    const auto low = low_half(table);
    const auto high = high_half(table);
    return lanes(__builtin_neon_vqtbl4q_v(bytes_of(low_half(low)), bytes_of(high_half(low)), bytes_of(low_half(high)),
                                          bytes_of(high_half(high)), places, kU8x16));
  }
}

}  // namespace lanewise::vec::arm
