#pragma once

// Accumulators for an extreme and its position. NaN wins, and among equals the least position does.

#include "reduce.h"

namespace lanewise::vec {
namespace detail {

/// The best value so far in each lane, and where it was.
template <class Op, class V>
struct Leader {
  using Position = Rebind<i64, V>;

  V value;
  Position position;

  LANEWISE_INLINE static MaskOf<V> outranks(V a, V b) {
    if constexpr (kIsFloat<V>) {
      return select(isnan(a), !isnan(b), Op::beats(a, b));
    } else {
      return Op::beats(a, b);
    }
  }

  LANEWISE_INLINE void challenge(V x, Position where) {
    const MaskOf<V> wins = select(where < position, !outranks(value, x), outranks(x, value));
    value = select(wins, x, value);
    position = select(wins, where, position);
  }

  template <int M>
  LANEWISE_INLINE Leader<Op, Lanes<ElementOf<V>, M>> fold_to() const {
    const auto best = fold<M, Op>(value);
    const MaskOf<V> behind = outranks(resize<kLanesOf<V>>(best), value);
    return {best, fold<M, Least>(select(behind, Position(kHighest<i64>), position))};
  }
};

/// Out of line, or the registers that it needs would push a loop's running best to the stack. Static, lest a linker
/// share it between targets.
template <class Op, class V, class Offset>
[[gnu::noinline]] static void challenge_with_run(Leader<Op, V>& leader, const V& best, const Offset& offset, i64 first,
                                                 i64 step) {
  leader.challenge(best, Rebind<i64, V>::arange(first, step) + cast<i64>(offset));
}

/// While positions rise, a tie changes nothing and 32 bits can tell where the best was. Values that come so form a
/// run, at nearly the speed of a plain extreme. The 64-bit work is left for when the run ends.
template <class Op, class V>
class ArgExtreme {
  using Key = Conditional<kIsBool<V>, Rebind<u8, V>, V>;
  using Position = Rebind<i64, V>;

 public:
  LANEWISE_INLINE ArgExtreme() : settled_(nobody()) {}
  LANEWISE_INLINE explicit ArgExtreme(const Leader<Op, Key>& start) : settled_(start), has_settled_(true) {}

  /// Lane `i` is at `first + i * step`. This is the fast form for a vector, if `first` rises from call to call.
  LANEWISE_INLINE void add(V x, i64 first, i64 step)
    requires kIsVector<V>
  {
    const Key key = cast<ElementOf<Key>>(x);
    if (run_last_ < first && first <= run_limit_ && step == run_step_) [[likely]] {
      if (!has_nan(key)) [[likely]] {
        const MaskOf<V> wins = Op::beats(key, run_best_);
        run_offset_ = select(wins, Offset(static_cast<ElementOf<Offset>>(first - run_first_)), run_offset_);
        run_best_ = select(wins, key, run_best_);
        run_last_ = first;
        return;
      }
    }
    start_run(key, first, step);
  }

  /// All lanes are at one position.
  LANEWISE_INLINE void add(V x, i64 position)
    requires kIsVector<V>
  {
    add(x, position, 0);
  }

  LANEWISE_INLINE void add(V x, Position position) {
    const Key key = cast<ElementOf<Key>>(x);
    if (!all(Op::beats(settled_.value, key))) [[unlikely]] {
      settle(key, position);
    }
  }

  LANEWISE_INLINE void add_where(MaskOf<V> active, V x, Position position) {
    const Leader<Op, Key> none = nobody();
    settle(select(active, cast<ElementOf<Key>>(x), none.value), select(active, position, none.position));
  }

  LANEWISE_INLINE void merge(const ArgExtreme& other) {
    const Leader<Op, Key> rival = other.leader();
    settle(rival.value, rival.position);
  }

  template <int M>
  LANEWISE_INLINE ArgExtreme<Op, Lanes<ElementOf<V>, M>> fold_to() const {
    return ArgExtreme<Op, Lanes<ElementOf<V>, M>>(leader().template fold_to<M>());
  }
  LANEWISE_INLINE ArgExtreme<Op, ElementOf<V>> across_lanes() const { return fold_to<1>(); }

  LANEWISE_INLINE V value() const { return cast<ElementOf<V>>(leader().value); }
  LANEWISE_INLINE Position position() const { return leader().position; }

 private:
  using Offset = Rebind<Conditional<kBitsOf<V> == 64, i64, i32>, V>;

  LANEWISE_INLINE static Leader<Op, Key> nobody() {
    return {Key(Op::template kIdentity<ElementOf<V>>), Position(kHighest<i64>)};
  }

  LANEWISE_INLINE static bool has_nan(Key key) {
    if constexpr (kIsFloat<V>) return any(isnan(key));
    return false;
  }

  LANEWISE_INLINE void start_run(Key key, i64 first, i64 step) {
    if (has_run_) {
      // Copies, so that the members stay in registers.
      Leader<Op, Key> settled = settled_;
      challenge_with_run(settled, Key(run_best_), Offset(run_offset_), run_first_, run_step_);
      settled_ = settled;
      has_settled_ = true;
    }
    has_run_ = true;
    run_best_ = key;
    run_offset_ = 0;
    run_first_ = run_last_ = first;
    run_step_ = step;
    // A run must end before its offsets overflow. Near the ends of `i64`, where positions may wrap, none continues.
    constexpr i64 kFar = 1L << 55;
    const bool modest = -kFar < first && first < kFar && -kFar < step && step < kFar;
    run_limit_ = modest ? first + kHighest<i32> : kLowest<i64>;
  }

  LANEWISE_INLINE void settle(Key key, Position position) {
    settled_.challenge(key, position);
    has_settled_ = true;
  }

  LANEWISE_INLINE Position run_position() const {
    return Position::arange(run_first_, run_step_) + cast<i64>(run_offset_);
  }

  LANEWISE_INLINE Leader<Op, Key> leader() const {
    if constexpr (kIsVector<V>) {
      if (has_run_) {
        Leader<Op, Key> result = {run_best_, run_position()};
        if (has_settled_) result.challenge(settled_.value, settled_.position);
        return result;
      }
    }
    return settled_;
  }

  Leader<Op, Key> settled_;
  bool has_settled_ = false;
  Key run_best_ = 0;
  Offset run_offset_ = 0;  ///< The `first` that came with `run_best_`, less `run_first_`.
  i64 run_first_ = 0;
  i64 run_step_ = 0;
  i64 run_last_ = kHighest<i64>;
  i64 run_limit_ = kLowest<i64>;
  bool has_run_ = false;
};

}  // namespace detail

template <class V>
using ArgMin = detail::ArgExtreme<detail::Least, V>;
template <class V>
using ArgMax = detail::ArgExtreme<detail::Greatest, V>;

}  // namespace lanewise::vec
