#pragma once

// Probes of the operations that move lanes: memory access and shuffles. They exist for vectors only.

#include "tests/vec/probes/lanes.h"

namespace lanewise::vec::test {

/// `a` holds the values to store, `b` the indices. `out` is where a store goes; a load reads `c` and writes `out`.
#define PROBE(family, name, constant, ...)                                   \
  sink({Family::family, name, kTypeOf<T>, kTypeOf<T>,                        \
        [](const Call& call) {                                               \
          using V [[maybe_unused]] = Value<T>;                               \
          [[maybe_unused]] const auto* from = static_cast<const T*>(call.c); \
          [[maybe_unused]] auto* to = static_cast<T*>(call.out);             \
          __VA_ARGS__;                                                       \
        },                                                                   \
        constant})

template <class T, class I>
void list_indexed(Sink sink) {
  constexpr int kBits = kBitsOf<I>;
  PROBE(kMemory, "load indexed", kBits, gather(from, get<I>(call.b)).store(to));
  PROBE(kMemory, "load indexed masked", kBits, gather(from, get<I>(call.b), get<bool>(call.mask)).store(to));
  if constexpr (sizeof(T) >= 4) {  // For narrow types this is what `gather` does.
    PROBE(kMemory, "load indexed", kBits, load_lanes(from, get<I>(call.b)).store(to));
    PROBE(kMemory, "load indexed masked", kBits, load_lanes(from, get<I>(call.b), get<bool>(call.mask)).store(to));
  }
  PROBE(kMemory, "store indexed", kBits, scatter(to, get<I>(call.b), get<T>(call.a)));
  PROBE(kMemory, "store indexed masked", kBits, scatter(to, get<I>(call.b), get<T>(call.a), get<bool>(call.mask)));
  PROBE(kMemory, "add indexed", kBits, scatter_add(to, get<I>(call.b), get<T>(call.a)));
  PROBE(kMemory, "add indexed masked", kBits, scatter_add(to, get<I>(call.b), get<T>(call.a), get<bool>(call.mask)));
}

/// `a` holds the base, and `count` the buffer's length.
template <class T, int Window, bool Descending>
void list_window(Sink sink) {
  PROBE(kWindow, Descending ? "gather_near descending" : "gather_near", Window,
        gather_near<Window, Descending>(from, call.count, get<i64, 1>(call.a), get<i32>(call.b), get<bool>(call.mask))
            .store(to));
}

template <class T>
void list_memory(Sink sink) {
  PROBE(kMemory, "load first", 0, V::loadu(from, call.count).store(to));
  PROBE(kMemory, "load first", kLanes - 1, V::loadu(from, kLanes - 1).store(to));
  PROBE(kMemory, "load masked", 0, V::loadu(from, get<bool>(call.mask)).store(to));
  PROBE(kMemory, "load strided", 0, load_strided<kLanes>(from, call.count).store(to));
  PROBE(kMemory, "store first", 0, get<T>(call.a).store(to, call.count));
  PROBE(kMemory, "store first", kLanes - 1, get<T>(call.a).store(to, kLanes - 1));
  PROBE(kMemory, "store masked", 0, get<T>(call.a).store(to, get<bool>(call.mask)));
  PROBE(kMemory, "store strided", 0, store_strided(to, call.count, get<T>(call.a)));
  list_indexed<T, Conditional<kIsInteger<T>, i64, i32>>(sink);
  if constexpr (kIsSame<T, f32>) list_indexed<T, i64>(sink);
  list_window<T, 2 * kRegisterLanes<f32>, kIsInteger<T>>(sink);
  if constexpr (kLanes <= 8) {
    PROBE(kTile, "transpose_copy", 0, {
      const auto* sizes = static_cast<const i64*>(call.b);
      transpose_copy<kLanes>(from, sizes[0], to, sizes[1], sizes[2], sizes[3]);
    });
  }
}

template <class T, int... M>
void list_permutes(Sink sink) {
  (PROBE(kShuffle, "permute", M, permute(get<T, M>(call.a), get<i32>(call.b)).store(to)), ...);
}

template <class T>
void list_shuffles(Sink sink) {
  list_permutes<T, 2, 8, 16, 32, 64>(sink);
  PROBE(kShuffle, "shuffle", 0, shuffle<1, 2 * kLanes - 1, 0, kLanes>(get<T>(call.a), get<T>(call.a, 1)).store(to));
  PROBE(kShuffle, "broadcast", 0, V(get<T>(call.a)[call.count]).store(to));
  PROBE(kShuffle, "of", 0, (Vec<T, 4>::of(from[3], from[2], from[1], from[0]).store(to)));
  PROBE(kShuffle, "halves", 0, concat(high_half(get<T>(call.a)), low_half(get<T>(call.a))).store(to));
  PROBE(kShuffle, "resize", 0, resize<kLanes>(resize<2>(get<T>(call.a))).store(to));
  PROBE(kShuffle, "select", 0, select(call.count == 0, get<T>(call.a), get<T>(call.a, 1)).store(to));
  if constexpr (!kIsHalf<T>) PROBE(kShuffle, "arange", 0, V::arange(static_cast<T>(call.count), T(-3)).store(to));
  if constexpr (kLanes * sizeof(T) <= 64) {
    PROBE(kShuffle, "transpose", 0, {
      V rows[kLanes];
      __builtin_memcpy(static_cast<void*>(rows), call.a, sizeof(rows));
      transpose(rows);
      __builtin_memcpy(to, static_cast<const void*>(rows), sizeof(rows));
    });
  }
}

template <class T = i64>
void list_masks(Sink sink) {
  PROBE(kShuffle, "first", 0, cast<T>(Mask<kLanes>::first(call.count)).store(to));
  PROBE(kShuffle, "mask of", 0, cast<T>(Mask<2>::of(call.mask[1], call.mask[0]) & Mask<2>(call.count != 0)).store(to));
  PROBE(kShuffle, "mask", 0, {
    const Value<bool> mask = get<bool>(call.mask);
    to[0] = any(mask);
    to[1] = all(mask);
    to[2] = any(mask) ? first_lane(mask) : first_lane(mask) - kLanes;
    to[3] = any(mask) ? last_lane(mask) : last_lane(mask) - 1;
    to[4] = mask[call.count];
  });
}

#undef PROBE

}  // namespace lanewise::vec::test
