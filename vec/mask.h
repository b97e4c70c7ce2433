#pragma once

// A truth value for each lane.

#include "target.h"

namespace lanewise::vec {

/// One type serves comparisons of every element width. The compiler sees through the changes of width, and keeps the
/// lanes in a mask register where there is one.
template <int N>
struct Mask {
  using Raw = detail::RawVector<i32, N>;

  /// Each lane is 0 or -1.
  Raw raw;

  Mask() = default;
  LANEWISE_INLINE explicit Mask(bool value) : raw(Raw{} - static_cast<i32>(value)) {}
  LANEWISE_INLINE explicit Mask(const Raw& lanes) : raw(lanes) {}

  template <class... Bools>
  LANEWISE_INLINE static Mask of(Bools... lanes) {
    static_assert(sizeof...(lanes) == N);
    return Mask(Raw{-static_cast<i32>(static_cast<bool>(lanes))...});
  }

  /// The first `count` lanes, for `0 <= count <= N`.
  LANEWISE_INLINE static Mask first(i64 count) {
    return Mask(detail::LaneNumbers<i32, detail::Iota<N>>::kRaw < static_cast<i32>(count));
  }

  LANEWISE_INLINE bool operator[](i64 lane) const { return raw[lane] < 0; }

  LANEWISE_INLINE friend Mask operator&(Mask a, Mask b) { return Mask(a.raw & b.raw); }
  LANEWISE_INLINE friend Mask operator|(Mask a, Mask b) { return Mask(a.raw | b.raw); }
  LANEWISE_INLINE friend Mask operator^(Mask a, Mask b) { return Mask(a.raw ^ b.raw); }
  LANEWISE_INLINE friend Mask operator~(Mask a) { return Mask(~a.raw); }
  LANEWISE_INLINE friend Mask operator!(Mask a) { return Mask(~a.raw); }
};

namespace detail {

/// Bit `i` is lane `i`.
template <int N, int... I>
LANEWISE_INLINE u64 lane_bits(Mask<N> mask, Indices<I...> /*lanes*/) {
#if defined(__clang__)
  if constexpr (N < 8) {
    const auto padded = __builtin_shufflevector(mask.raw, typename Mask<N>::Raw{}, 0, 1, 2, N < 4 ? N : 3, N, N, N, N);
    return __builtin_bit_cast(u8, __builtin_convertvector(padded < 0, ClangVector<bool, 8>));
  } else {
    return __builtin_bit_cast(unsigned _BitInt(N), __builtin_convertvector(mask.raw < 0, ClangVector<bool, N>));
  }
#else
  return ((static_cast<u64>(mask.raw[I] < 0) << I) | ...);
#endif
}

/// Joins the halves of a mask until it fits a register, which is cheaper than packing its lanes.
template <int N, int... I>
LANEWISE_INLINE bool any_lane(Mask<N> mask, Indices<I...> /*half*/) {
  if constexpr (N > kRegisterLanes<i32>) {
    const Mask<N / 2> either(__builtin_shufflevector(mask.raw, mask.raw, I...) |
                             __builtin_shufflevector(mask.raw, mask.raw, (N / 2 + I)...));
    return any_lane(either, Iota<N / 4>{});
  } else if constexpr (kNeon) {
    return __builtin_reduce_min(mask.raw) < 0;  // NEON has no instruction that packs lanes into bits.
  } else {
    return lane_bits(mask, Iota<N>{}) != 0;
  }
}

}  // namespace detail

template <int N>
LANEWISE_INLINE bool any(Mask<N> mask) {
  return detail::any_lane(mask, detail::Iota<N / 2>{});
}

template <int N>
LANEWISE_INLINE bool all(Mask<N> mask) {
  return !any(~mask);
}

LANEWISE_INLINE bool any(bool condition) { return condition; }
LANEWISE_INLINE bool all(bool condition) { return condition; }

/// The lowest lane that is set. Without one it is still some lane, since LLVM may index by it ahead of a test.
template <int N>
LANEWISE_INLINE i64 first_lane(Mask<N> mask) {
  return __builtin_ctzl(detail::lane_bits(mask, detail::Iota<N>{}) | (1UL << (N - 1)));
}

/// The highest lane that is set, or some lane.
template <int N>
LANEWISE_INLINE i64 last_lane(Mask<N> mask) {
  return 63 - __builtin_clzl(detail::lane_bits(mask, detail::Iota<N>{}) | 1);
}

}  // namespace lanewise::vec
