#pragma once

// Look-ups in a table that is held in registers.

#include "gather.h"

namespace lanewise::vec {
namespace detail {

/// Looks in both halves of a table that is too long for one instruction, and lets a bit of the index choose.
template <class T, int M, int N>
LANEWISE_INLINE Vec<T, N> look_up(Vec<T, M> table, Vec<T, N> index) {
  if constexpr (kNeon) {
    return arm::look_up(table, index);
  } else if constexpr (M <= x86::kTableLanes<T>) {
    return x86::look_up(table, index);
  } else {
    const Mask<N> high = bitcast<SignedOf<T>>(index << (kBitsOf<T> - __builtin_ctz(M))) < 0;
    return select(high, look_up(high_half(table), index), look_up(low_half(table), index));
  }
}

/// Turns the index of each element into the indices of its parts, where a part is the `Unit` that instructions move.
template <class Unit, class T, int M, int N>
LANEWISE_INLINE auto part_indices(Vec<i32, N> index) {
  if constexpr (sizeof(Unit) == 4 && sizeof(T) == 4) {
    return index;
  } else if constexpr (sizeof(Unit) == 4) {
    const auto first = convert<u64>(bitcast<u32>(index + index));
    return reinterpret<Unit>((first | (first << 32)) + (1UL << 32));
  } else {
    using Bits = UnsignedOf<T>;
    constexpr auto kEachByte = static_cast<Bits>(0x0101010101010101 * sizeof(T));
    return reinterpret<Unit>((convert<Bits>(index) & (M - 1)) * kEachByte + static_cast<Bits>(0x0706050403020100));
  }
}

}  // namespace detail

/// `table[index mod M]`. It stays in registers for a table of up to four of them.
template <class T, int M, int N>
LANEWISE_INLINE Vec<T, N> permute(Vec<T, M> table, Vec<i32, N> index) {
  if constexpr ((!kSse42 && !kNeon) || M > 4 * kRegisterLanes<T>) {
    return load_lanes(detail::Spilled<T, M>(table).lanes, index & (M - 1));
  } else if constexpr (N > kRegisterLanes<T>) {
    return concat(permute(table, low_half(index)), permute(table, high_half(index)));
  } else if constexpr (kNeon && sizeof(T) == 8) {
    // Finding the bytes at once would take a 64-bit multiplication.
    return detail::reinterpret<T>(permute(detail::reinterpret<i32>(table), detail::part_indices<i32, T, M>(index)));
  } else {
    using Unit = Conditional<kAvx2 && sizeof(T) >= 4, i32, u8>;
    const auto parts = detail::look_up(detail::reinterpret<Unit>(table), detail::part_indices<Unit, T, M>(index));
    return detail::reinterpret<T>(parts);
  }
}

}  // namespace lanewise::vec
