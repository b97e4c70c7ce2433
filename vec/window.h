#pragma once

// Gathering elements that usually lie close together, as a resampler's do: one load and a permute.

#include "cast.h"
#include "gather.h"
#include "memory.h"
#include "permute.h"

namespace lanewise::vec {
namespace detail {

/// Out of line: it runs only at a buffer's end, or on a bad guess. Static, lest a linker share it between
/// targets.
template <class T, int N>
[[gnu::noinline]] static void gather_far(const T* buffer, const i32* index, const i32* active, T* result) {
  for (int lane = 0; lane < N; ++lane) result[lane] = active[lane] != 0 ? buffer[index[lane]] : T{};
}

}  // namespace detail

/// `buffer[base + index[lane]]` in the active lanes, and anything in the others. Offsets count modulo 2^32, so
/// `length` must be under 2^31. It is fast when all lie within `Window` elements from the first lane's, or with
/// `Descending` from the last lane's.
template <int Window, bool Descending = false, class T, int N>
LANEWISE_INLINE Vec<T, N> gather_near(const T* buffer, i64 length, i64 base, Vec<i32, N> index,
                                      Mask<N> active = Mask<N>(true)) {
  const i32 first = index[Descending ? N - 1 : 0];
  const Vec<i32, N> place = index - first;
  const i64 start = static_cast<u32>(base + first);
  if (!any(((place & -Window) != 0) & active) && start <= length - Window) [[likely]] {
    return permute(Vec<T, Window>::loadu(buffer + start), place);
  }
  i32 offsets[N];
  i32 flags[N];
  T result[N];
  (index + static_cast<i32>(base)).store(offsets);
  cast<i32>(active).store(flags);
  detail::gather_far<T, N>(buffer, offsets, flags, result);
  return Vec<T, N>::loadu(result);
}

}  // namespace lanewise::vec
