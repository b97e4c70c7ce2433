#pragma once

// Loads and stores of consecutive elements: whole, the first few, or under a mask.

#include "x86.h"

namespace lanewise::vec {
namespace detail {

// A partial access is made of plain ones, with one for each bit of `count` that is below `N`. For a constant count the
// branches fold, and otherwise they go the same way on each row.

template <class Lane, int... I>
LANEWISE_INLINE RawVector<Lane, sizeof...(I)> load_pieces(const Lane* from, i64 count, Indices<I...> /*lanes*/) {
  constexpr int kHalf = sizeof...(I) / 2;
  if constexpr (kHalf == 1) {
    return RawVector<Lane, 2>{(count & 1) != 0 ? *from : Lane{}, Lane{}};
  } else {
    RawVector<Lane, kHalf> low = load_pieces(from + (count & kHalf), count, Iota<kHalf>{});
    RawVector<Lane, kHalf> high = {};
    if ((count & kHalf) != 0) {
      high = low;
      __builtin_memcpy(&low, from, sizeof(low));
    }
    return __builtin_shufflevector(low, high, I...);
  }
}

template <class Lane, class Raw, int... I>
LANEWISE_INLINE void store_pieces(Lane* to, Raw lanes, i64 count, Indices<I...> /*half*/) {
  constexpr int kHalf = sizeof...(I);
  if constexpr (kHalf == 1) {
    if ((count & 1) != 0) *to = lanes[0];
  } else {
    auto rest = __builtin_shufflevector(lanes, lanes, I...);
    if ((count & kHalf) != 0) {
      __builtin_memcpy(to, &rest, sizeof(rest));
      rest = __builtin_shufflevector(lanes, lanes, (kHalf + I)...);
    }
    store_pieces(to + (count & kHalf), rest, count, Iota<kHalf / 2>{});
  }
}

/// The numbers of a mask's set lanes in rising order, for a range-based `for`.
class ActiveLanes {
 public:
  template <int N>
  LANEWISE_INLINE explicit ActiveLanes(Mask<N> mask) : bits_(lane_bits(mask, Iota<N>{})) {}

  struct End {};
  LANEWISE_INLINE ActiveLanes begin() const { return *this; }
  LANEWISE_INLINE static End end() { return {}; }
  LANEWISE_INLINE bool operator!=(End /*end*/) const { return bits_ != 0; }
  LANEWISE_INLINE void operator++() { bits_ &= bits_ - 1; }
  LANEWISE_INLINE i64 operator*() const { return __builtin_ctzl(bits_); }

 private:
  u64 bits_;
};

}  // namespace detail

template <class T, int N>
LANEWISE_INLINE Vec<T, N> Vec<T, N>::loadu(const T* from) {
  Vec result;
  __builtin_memcpy(&result.raw, from, sizeof(Raw));
  return result;
}

template <class T, int N>
LANEWISE_INLINE Vec<T, N> Vec<T, N>::loadu(const T* from, i64 count) {
  if constexpr (kAvx512) {
    return x86::masked_load(from, Mask<N>::first(count));
  } else {
    if constexpr (x86::kCanMask<T>) {
      if (!__builtin_constant_p(count)) return x86::masked_load(from, Mask<N>::first(count));
    }
    if (count == N) return loadu(from);
    return Vec(detail::load_pieces(reinterpret_cast<const Lane*>(from), count, detail::Iota<N>{}));
  }
}

template <class T, int N>
LANEWISE_INLINE Vec<T, N> Vec<T, N>::loadu(const T* from, Mask<N> active) {
  if constexpr (x86::kCanMask<T>) {
    return x86::masked_load(from, active);
  } else {
    if (all(active)) return loadu(from);
    T lanes[N] = {};
    for (const i64 lane : detail::ActiveLanes(active)) lanes[lane] = from[lane];
    return loadu(lanes);
  }
}

template <class T, int N>
LANEWISE_INLINE void Vec<T, N>::store(T* to) const {
  if constexpr (x86::kCanMask<T>) {
    x86::unmasked_store(to, *this);
  } else {
    __builtin_memcpy(to, &raw, sizeof(Raw));
  }
}

template <class T, int N>
LANEWISE_INLINE void Vec<T, N>::store(T* to, i64 count) const {
  if constexpr (kAvx512) {
    x86::masked_store(to, *this, Mask<N>::first(count));
  } else if (count == N) {
    store(to);
  } else {
    detail::store_pieces(reinterpret_cast<Lane*>(to), raw, count, detail::Iota<N / 2>{});
  }
}

template <class T, int N>
LANEWISE_INLINE void Vec<T, N>::store(T* to, Mask<N> active) const {
  if constexpr (kAvx512) {
    x86::masked_store(to, *this, active);
  } else if (all(active)) {  // AVX2's masked store is microcode on AMD before Zen 4, so it is the last resort.
    store(to);
  } else if constexpr (x86::kCanMask<T>) {
    x86::masked_store(to, *this, active);
  } else {
    T lanes[N];
    store(lanes);
    for (const i64 lane : detail::ActiveLanes(active)) to[lane] = lanes[lane];
  }
}

}  // namespace lanewise::vec
