#pragma once

// Loads and stores with an address for each lane. An index is a signed offset in elements, `i32` or `i64`.

#include "cast.h"
#include "memory.h"

namespace lanewise::vec {
namespace detail {

template <class T, class I, int N, int... L>
LANEWISE_INLINE Vec<T, N> load_each(const T* base, Vec<I, N> index, Indices<L...> /*lanes*/) {
  const auto* from = reinterpret_cast<const typename Vec<T, N>::Lane*>(base);
  if constexpr (sizeof(I) == 4 && N >= 4 && kSse42) {
    // Moving a lane to a scalar register is the slow part, so indices go two at a time. Knowing a pair's bits, LLVM 22
    // may take both of its halves for the low one.
    const auto pairs = reinterpret<i64>(index).raw;
    return Vec<T, N>(typename Vec<T, N>::Raw{from[(x86::opaque(pairs[L / 2]) << (L % 2 == 0 ? 32 : 0)) >> 32]...});
  } else {
    return Vec<T, N>(typename Vec<T, N>::Raw{from[index.raw[L]]...});
  }
}

template <class T, int N, int... L>
LANEWISE_INLINE Vec<T, N> load_addresses(Vec<i64, N> address, Indices<L...> /*lanes*/) {
  using Lane = typename Vec<T, N>::Lane;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return Vec<T, N>(typename Vec<T, N>::Raw{*reinterpret_cast<const Lane*>(address.raw[L])...});
}

template <class T, int... L>
LANEWISE_INLINE Vec<T, sizeof...(L)> load_every(const T* base, i64 stride, Indices<L...> /*lanes*/) {
  using Result = Vec<T, sizeof...(L)>;
  const auto* from = reinterpret_cast<const typename Result::Lane*>(base);
  return Result(typename Result::Raw{from[L * stride]...});
}

template <class T, int N, int... L>
LANEWISE_INLINE void store_every(T* base, i64 stride, Vec<T, N> x, Indices<L...> /*lanes*/) {
  ((base[L * stride] = T{x.raw[L]}), ...);
}

template <class T, class I, int N, int... L>
LANEWISE_INLINE void store_each(T* base, Vec<I, N> index, Vec<T, N> x, Indices<L...> /*lanes*/) {
  ((base[index.raw[L]] = T{x.raw[L]}), ...);
}

template <class T, class U>
LANEWISE_INLINE void add_to(T& element, U x) {
  if constexpr (kIsHalf<T>) {
    element = cast<T>(cast<f32>(element) + cast<f32>(x));
  } else {
    element = static_cast<T>(element + x);
  }
}

template <class T, class I, class U, int N, int... L>
LANEWISE_INLINE void add_each(T* base, Vec<I, N> index, Vec<U, N> x, Indices<L...> /*lanes*/) {
  (add_to(base[index.raw[L]], U{x.raw[L]}), ...);
}

/// Copies lanes to memory, where a loop can pick them by number.
template <class T, int N>
struct Spilled {
  LANEWISE_INLINE explicit Spilled(Vec<T, N> x) { x.store(lanes); }
  T lanes[N];
};

}  // namespace detail

/// `base[index]`, by a scalar load for each lane.
template <class T, class I, int N>
LANEWISE_INLINE Vec<T, N> load_lanes(const T* base, Vec<I, N> index) {
  return detail::load_each(base, index, detail::Iota<N>{});
}

/// An inactive lane loads a zero from elsewhere, so there is no branch.
template <class T, class I, int N>
LANEWISE_INLINE Vec<T, N> load_lanes(const T* base, Vec<I, N> index, Mask<N> active) {
  static constexpr typename Vec<T, N>::Lane kZero = 0;
  const auto address = cast<i64>(index) * sizeof(T) + reinterpret_cast<i64>(base);
  return detail::load_addresses<T>(select(active, address, reinterpret_cast<i64>(&kZero)), detail::Iota<N>{});
}

/// `base[index]`, by the gather instruction where there is one.
template <class T, class I, int N>
LANEWISE_INLINE Vec<T, N> gather(const T* base, Vec<I, N> index) {
  if constexpr (x86::kCanGather<T, I, N>) {
    return x86::gather(base, index, Mask<N>(true));
  } else {
    return load_lanes(base, index);
  }
}

template <class T, class I, int N>
LANEWISE_INLINE Vec<T, N> gather(const T* base, Vec<I, N> index, Mask<N> active) {
  if constexpr (x86::kCanGather<T, I, N>) {
    return x86::gather(base, index, active);
  } else {
    return load_lanes(base, index, active);
  }
}

/// Lane `i` is `base[i * stride]`.
template <int N, class T>
LANEWISE_INLINE Vec<T, N> load_strided(const T* base, i64 stride) {
  return detail::load_every(base, stride, detail::Iota<N>{});
}

template <class T, int N>
LANEWISE_INLINE void store_strided(T* base, i64 stride, Vec<T, N> x) {
  detail::store_every(base, stride, x, detail::Iota<N>{});
}

/// `base[index] = x`. Of lanes with one index, the last wins.
template <class T, class I, int N>
LANEWISE_INLINE void scatter(T* base, Vec<I, N> index, Same<Vec<T, N>> x) {
  if constexpr (x86::kCanScatter<T, I, N>) {
    x86::scatter(base, index, x, Mask<N>(true));
  } else {
    detail::store_each(base, index, x, detail::Iota<N>{});
  }
}

template <class T, class I, int N>
LANEWISE_INLINE void scatter(T* base, Vec<I, N> index, Same<Vec<T, N>> x, Mask<N> active) {
  if constexpr (x86::kCanScatter<T, I, N>) {
    x86::scatter(base, index, x, active);
  } else {
    const detail::Spilled<I, N> indices(index);
    const detail::Spilled<T, N> values(x);
    for (const i64 lane : detail::ActiveLanes(active)) base[indices.lanes[lane]] = values.lanes[lane];
  }
}

/// `base[index] += x`, lane after lane. The storage types are added in `f32`, which `x` may also be.
template <class T, class I, class U, int N>
LANEWISE_INLINE void scatter_add(T* base, Vec<I, N> index, Vec<U, N> x) {
  detail::add_each(base, index, x, detail::Iota<N>{});
}

template <class T, class I, class U, int N>
LANEWISE_INLINE void scatter_add(T* base, Vec<I, N> index, Vec<U, N> x, Mask<N> active) {
  const detail::Spilled<I, N> indices(index);
  const detail::Spilled<U, N> values(x);
  for (const i64 lane : detail::ActiveLanes(active)) detail::add_to(base[indices.lanes[lane]], values.lanes[lane]);
}

template <class T, class U>
LANEWISE_INLINE void scatter_add(T* base, i64 index, U x) {
  detail::add_to(base[index], x);
}

}  // namespace lanewise::vec
