#pragma once

// Moves values between a `Call`'s arrays and scalars, vectors or masks.

#include "tests/vec/probes/probe.h"
#include "vec/kernel.h"

namespace lanewise::vec::test {

inline constexpr int kLanes = LANEWISE_LANES;

/// Wide vectors are slow to compile. Where only the width of a type matters, they are tested on one of each width.
#define LANEWISE_EVERY_TYPE (LANEWISE_LANES <= 8)

template <class T>
using Value = Lanes<T, kLanes>;

/// The `group`th run of `N` elements.
template <class T, int N = kLanes>
LANEWISE_INLINE Lanes<T, N> get(const void* array, i64 group = 0) {
  if constexpr (kIsBool<T>) {
    return cast<bool>(get<u8, N>(array, group));
  } else if constexpr (N == 1) {
    return static_cast<const T*>(array)[group];
  } else {
    return Vec<T, N>::loadu(static_cast<const T*>(array) + group * N);
  }
}

template <class V>
LANEWISE_INLINE void put(V x, void* array, i64 group = 0) {
  if constexpr (kIsBool<V>) {
    put(cast<u8>(x), array, group);
  } else if constexpr (kIsVector<V>) {
    x.store(static_cast<ElementOf<V>*>(array) + group * kLanesOf<V>);
  } else {
    static_cast<V*>(array)[group] = x;
  }
}

}  // namespace lanewise::vec::test
