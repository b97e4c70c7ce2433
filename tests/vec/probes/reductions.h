#pragma once

// Probes of the accumulators. `a` and `mask` hold `count` groups of lanes; without `mask`, all are active. For each
// result, `out` gets the lanes and then the total across them, in slots of 8 bytes a lane.

#include "tests/vec/probes/lanes.h"

namespace lanewise::vec::test {

/// How an accumulator is given its values.
enum class Feed {
  kValues,
  kPositions,  ///< With a position for each value in `b`.
  kRamp,       ///< The same, where the positions of a group are evenly spaced.
  kUniform,    ///< The same, where a group has one position.
  kPartials,   ///< As the means of earlier results, with their `m2` in `b` and their counts in `c`.
};

template <Feed How, class T, class Accumulator>
LANEWISE_INLINE void feed(Accumulator& accumulator, const Call& call, i64 group) {
  const auto add = [&](auto... operands) {
    const bool masked = call.mask != nullptr && group % 3 != 2;
    if constexpr (kLanes > 1) {
      if (masked) return accumulator.add_where(get<bool>(call.mask, group), operands...);
    } else if (masked && call.mask[group] == 0) {
      return;
    }
    if constexpr (How == Feed::kRamp) {
      const auto* positions = static_cast<const i64*>(call.b) + group * kLanes;
      accumulator.add(get<T>(call.a, group), positions[0], positions[1] - positions[0]);
    } else if constexpr (How == Feed::kUniform) {
      accumulator.add(get<T>(call.a, group), get<i64, 1>(call.b, group * kLanes));
    } else {
      accumulator.add(operands...);
    }
  };
  if constexpr (How == Feed::kValues) {
    add(get<T>(call.a, group));
  } else if constexpr (How == Feed::kPartials) {
    add(get<T>(call.a, group), get<T>(call.b, group), get<T>(call.c, group));
  } else {
    add(get<T>(call.a, group), get<i64>(call.b, group));
  }
}

template <class Accumulator>
LANEWISE_INLINE void report(const Accumulator& accumulator, u64* slots) {
  constexpr i64 kNext = 2L * kLanes;
  if constexpr (requires { accumulator.mean(); }) {
    put(accumulator.mean(), slots);
    put(accumulator.m2(), slots + kNext);
    put(accumulator.count(), slots + 2 * kNext);
  } else {
    put(accumulator.value(), slots);
    if constexpr (requires { accumulator.position(); }) put(accumulator.position(), slots + kNext);
  }
}

/// Two accumulators take half of the groups each, and are merged.
template <class Accumulator, class T, Feed How = Feed::kValues>
void list_accumulator(Sink sink, const char* name) {
  sink({Family::kReduction, name, kTypeOf<T>, kTypeOf<T>, [](const Call& call) {
          Accumulator whole;
          for (i64 half = 0; half < 2; ++half) {
            Accumulator part;
            for (i64 i = half * call.count / 2; i < (half + 1) * call.count / 2; ++i) feed<How, T>(part, call, i);
            whole.merge(part);
          }
          auto* slots = static_cast<u64*>(call.out);
          report(whole, slots);
          report(whole.template fold_to < kLanes<2 ? 1 : 2>().across_lanes(), slots + kLanes);
        }});
}

template <class T>
void list_reductions(Sink sink) {
  using V = Value<T>;
  list_accumulator<Sum<V>, T>(sink, "sum");
  list_accumulator<Prod<V>, T>(sink, "prod");
  list_accumulator<Min<V>, T>(sink, "min");
  list_accumulator<Max<V>, T>(sink, "max");
  if constexpr (kIsBool<T>) list_accumulator<Any<V>, T>(sink, "any");
  if constexpr (!kIsFloat<T>) list_accumulator<Xor<V>, T>(sink, "xor");
  if constexpr (kIsFloat<T>) {
    list_accumulator<CascadedSum<V>, T>(sink, "cascaded sum");
    list_accumulator<Welford<V>, T>(sink, "welford");
  }
  constexpr bool kSingle = kIsSame<T, f32>;
  if constexpr (kSingle || (kIsFloat<T> && LANEWISE_EVERY_TYPE)) {
    list_accumulator<Welford<V>, T, Feed::kPartials>(sink, "partials");
  }
  constexpr Feed kOrdered = kLanes > 1 ? Feed::kRamp : Feed::kPositions;
  if constexpr (kSingle || kIsSame<T, u8> || kIsSame<T, i64> || kIsBool<T> || LANEWISE_EVERY_TYPE) {
    list_accumulator<ArgMin<V>, T, kSingle ? Feed::kPositions : kOrdered>(sink, "argmin");
  }
  if constexpr (kSingle || LANEWISE_EVERY_TYPE) list_accumulator<ArgMax<V>, T, kOrdered>(sink, "argmax");
  if constexpr (kSingle && LANEWISE_EVERY_TYPE) {
    list_accumulator<ArgMax<V>, T, Feed::kUniform>(sink, "uniform argmax");
  }
}

}  // namespace lanewise::vec::test
