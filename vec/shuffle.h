#pragma once

// Rearrangements of lanes that are known at compile time.

#include "vec.h"

namespace lanewise::vec {

/// Lane `k` of the result is lane `I[k]` of `a` followed by `b`. A lane of -1 holds nothing: it must be dropped, by a
/// shuffle, a `select` or a partial store, before anything else is done with the vector.
template <int... I, class V>
LANEWISE_INLINE Lanes<ElementOf<V>, sizeof...(I)> shuffle(V a, V b) {
  return Lanes<ElementOf<V>, sizeof...(I)>(__builtin_shufflevector(a.raw, b.raw, I...));
}

template <int... I, class V>
LANEWISE_INLINE Lanes<ElementOf<V>, sizeof...(I)> shuffle(V a) {
  return Lanes<ElementOf<V>, sizeof...(I)>(__builtin_shufflevector(a.raw, a.raw, I...));
}

namespace detail {

/// Consecutive lanes of `a` followed by `b`, from `Start` on, that wrap around at `Period`.
template <int Start, int Period, class V, int... I>
LANEWISE_INLINE Lanes<ElementOf<V>, sizeof...(I)> window(V a, V b, Indices<I...> /*lanes*/) {
  return Lanes<ElementOf<V>, sizeof...(I)>(__builtin_shufflevector(a.raw, b.raw, ((Start + I) % Period)...));
}

}  // namespace detail

/// The first `M` lanes of `x` repeated without end. A scalar counts as one lane, here and below.
template <int M, class V>
LANEWISE_INLINE Lanes<ElementOf<V>, M> resize(V x) {
  if constexpr (M == kLanesOf<V> || !kIsVector<V>) {
    return Lanes<ElementOf<V>, M>(x);
  } else if constexpr (M == 1) {
    return x[0];
  } else {
    return detail::window<0, kLanesOf<V>>(x, x, detail::Iota<M>{});
  }
}

template <class V>
LANEWISE_INLINE Lanes<ElementOf<V>, kLanesOf<V> / 2> low_half(V x) {
  if constexpr (kLanesOf<V> == 2) {
    return x[0];
  } else {
    return detail::window<0, kLanesOf<V>>(x, x, detail::Iota<kLanesOf<V> / 2>{});
  }
}

template <class V>
LANEWISE_INLINE Lanes<ElementOf<V>, kLanesOf<V> / 2> high_half(V x) {
  if constexpr (kLanesOf<V> == 2) {
    return x[1];
  } else {
    return detail::window<kLanesOf<V> / 2, kLanesOf<V>>(x, x, detail::Iota<kLanesOf<V> / 2>{});
  }
}

template <class V>
LANEWISE_INLINE Lanes<ElementOf<V>, 2 * kLanesOf<V>> concat(V low, V high) {
  if constexpr (kIsVector<V>) {
    return detail::window<0, 2 * kLanesOf<V>>(low, high, detail::Iota<2 * kLanesOf<V>>{});
  } else {
    return Lanes<V, 2>::of(low, high);
  }
}

namespace detail {

/// The bits of `x` as lanes of another width.
template <class To, class T, int N>
LANEWISE_INLINE Vec<To, N * sizeof(T) / sizeof(To)> reinterpret(Vec<T, N> x) {
  using Result = Vec<To, N * sizeof(T) / sizeof(To)>;
  return Result(__builtin_bit_cast(typename Result::Raw, x.raw));
}

/// Within each group of `Group` lanes, alternates the lanes of the low or the high halves of `a` and `b`.
template <int Group, int High, class T, int N, int... I>
LANEWISE_INLINE Vec<T, N> interleave(Vec<T, N> a, Vec<T, N> b, Indices<I...> /*lanes*/) {
  return shuffle<(I / Group * Group + High * Group / 2 + I % Group / 2 + I % 2 * N)...>(a, b);
}

/// Alternates the even or the odd blocks of `Block` lanes of `a` and `b`.
template <int Block, int Odd, class T, int N, int... I>
LANEWISE_INLINE Vec<T, N> alternate_blocks(Vec<T, N> a, Vec<T, N> b, Indices<I...> /*lanes*/) {
  return shuffle<((I & ~Block) + Odd * Block + I / Block % 2 * N)...>(a, b);
}

/// First transposes each tile that is 16 bytes wide, where shuffles are cheapest, and then exchanges whole tiles.
template <int Stage, class T, int N, int... R>
LANEWISE_INLINE void transpose_from(Vec<T, N> (&rows)[N], Indices<R...> lanes) {
  constexpr int kTile = N * sizeof(T) < 16 ? N : 16 / sizeof(T);
  const Vec<T, N> old[] = {rows[R]...};
  if constexpr (Stage < kTile) {
    ((rows[R] = interleave<kTile, R % 2>(old[(R & -kTile) + R % kTile / 2], old[(R & -kTile) + (R % kTile + kTile) / 2],
                                         lanes)),
     ...);
  } else {
    ((rows[R] = alternate_blocks<Stage, R / Stage % 2>(old[R & ~Stage], old[R | Stage], lanes)), ...);
  }
  if constexpr (2 * Stage < N) transpose_from<2 * Stage>(rows, lanes);
}

}  // namespace detail

/// Exchanges lane `j` of row `i` with lane `i` of row `j`.
template <class T, int N>
LANEWISE_INLINE void transpose(Vec<T, N> (&rows)[N]) {
  detail::transpose_from<1>(rows, detail::Iota<N>{});
}

}  // namespace lanewise::vec
