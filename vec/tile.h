#pragma once

// Transposing a block of memory through registers.

#include "memory.h"
#include "shuffle.h"

namespace lanewise::vec {
namespace detail {

template <class T, int... R>
LANEWISE_INLINE void transpose_tile(const T* from, i64 from_stride, T* to, i64 to_stride, Indices<R...> /*rows*/) {
  using Row = Vec<T, sizeof...(R)>;
  Row rows[] = {Row::loadu(from + (R * from_stride))...};
  transpose(rows);
  (rows[R].store(to + (R * to_stride)), ...);
}

}  // namespace detail

/// `to[row * to_stride + column] = from[column * from_stride + row]`, in tiles of `N` by `N`. A last tile overlaps the
/// one before it.
template <int N, class T>
LANEWISE_INLINE void transpose_copy(const T* from, i64 from_stride, T* to, i64 to_stride, i64 rows, i64 columns) {
  if (rows < N || columns < N) {
    for (i64 row = 0; row < rows; ++row) {
      for (i64 column = 0; column < columns; ++column)
        to[(row * to_stride) + column] = from[(column * from_stride) + row];
    }
    return;
  }
  for (i64 next_column = 0; next_column < columns; next_column += N) {
    const i64 column = next_column < columns - N ? next_column : columns - N;
    for (i64 next_row = 0; next_row < rows; next_row += N) {
      const i64 row = next_row < rows - N ? next_row : rows - N;
      detail::transpose_tile(from + (column * from_stride) + row, from_stride, to + (row * to_stride) + column,
                             to_stride, detail::Iota<N>{});
    }
  }
}

}  // namespace lanewise::vec
