#pragma once

// The accumulator for mean and variance.

#include "reduce.h"

namespace lanewise::vec {

/// Sums the deviations from a centre, and their squares, which needs no division. The centre is the first value, and
/// moves to the mean after each block of values, so that little cancels even where the mean dwarfs the spread.
template <Floats V>
class Welford {
  using T = ElementOf<V>;

 public:
  LANEWISE_INLINE Welford() : Welford(V(0), V(0), V(0), V(0)) {}

  LANEWISE_INLINE void add(V x) {
    if (!all_centred_) [[unlikely]] {
      centre_ = select(count() == T(0), finite_or_zero(x), centre_);
      all_centred_ = true;
    }
    add_deviation<false>(x - centre_);
  }

  LANEWISE_INLINE void add_where(MaskOf<V> active, V x) {
    centre_ = select(count() == T(0), finite_or_zero(select(active, x, V(0))), centre_);
    skipped_ = skipped_ + select(active, V(0), V(1));
    add_deviation<true>(select(active, x - centre_, V(0)));
  }

  /// Takes in the results of another reduction.
  LANEWISE_INLINE void add(V mean, V m2, V count) {
    const V centre = finite_or_zero(mean);
    const V before = count_;
    merge(Welford(centre, (mean - centre) * count, m2, count));
    recount(before, count);
  }

  LANEWISE_INLINE void add_where(MaskOf<V> active, V mean, V m2, V count) {
    add(select(active, mean, V(0)), select(active, m2, V(0)), select(active, count, V(0)));
  }

  LANEWISE_INLINE void merge(Welford other) {
    // From the centre with more weight, so that the step to the common mean is short, and zero if the other is empty.
    const V start = select(count() < other.count(), other.centre_, centre_);
    const V mean = start + finite_or_zero((sum_about(start) + other.sum_about(start)) / (count() + other.count()));
    move_centre(mean);
    other.move_centre(mean);
    sum_ = sum_ + other.sum_;
    block_squares_ = block_squares_ + other.squares();
    detail::carry(squares_, block_squares_);
    count_ = count_ + other.count();
  }

  template <int M>
  LANEWISE_INLINE Welford<Lanes<T, M>> fold_to() const {
    using detail::Add;
    using detail::fold;
    using Result = Welford<Lanes<T, M>>;
    const auto total = fold<M, Add>(count());
    // About the centre of a lane that has values, since their plain sum could overflow.
    const auto start = Result::finite_or_zero(fold<M, detail::Least>(select(count() == T(0), V(kInf<T>), centre_)));
    const auto mean = start + Result::finite_or_zero(fold<M, Add>(sum_about(resize<kLanesOf<V>>(start))) / total);
    Welford moved = *this;
    moved.move_centre(resize<kLanesOf<V>>(mean));
    return Result(mean, fold<M, Add>(moved.sum_), fold<M, Add>(moved.squares()), total);
  }
  LANEWISE_INLINE Welford<T> across_lanes() const { return fold_to<1>(); }

  LANEWISE_INLINE V mean() const { return select(count() == T(0), V(0), centre_ + sum_ / count()); }

  /// The sum of squared deviations from the mean.
  LANEWISE_INLINE V m2() const {
    const V excess = select(count() == T(0), V(0), sum_ * (sum_ / count()));
    return select(isfinite(sum_), maximum(squares() - finite_or_zero(excess), T(0)), V(kNan<T>));
  }

  LANEWISE_INLINE V count() const { return count_ + (static_cast<T>(block_size_) - skipped_); }

 private:
  template <Floats>
  friend class Welford;

  static constexpr i32 kBlockValues = 64;
  /// The first centre may be an outlier, which costs as many times the rounding error as its block has values.
  static constexpr i32 kFirstBlockValues = 4;

  LANEWISE_INLINE Welford(V centre, V sum, V squares, V count)
      : centre_(centre), sum_(sum), block_squares_(0), squares_(squares), count_(count), skipped_(0) {}

  /// The centre stays finite, so that an infinity among the values reaches the mean as itself.
  LANEWISE_INLINE static V finite_or_zero(V x) { return select(isfinite(x), x, V(0)); }

  LANEWISE_INLINE V squares() const { return squares_ + block_squares_; }
  LANEWISE_INLINE V sum_about(V point) const { return sum_ + count() * (centre_ - point); }

  LANEWISE_INLINE void move_centre(V point) {
    const V sum = sum_about(point);
    const V change = (centre_ - point) * (sum_ + sum);
    // Squares that have overflowed stay infinite.
    block_squares_ = block_squares_ + select(change > -kInf<T>, change, V(0));
    sum_ = sum;
    centre_ = point;
  }

  /// A plain sum of counts would stall, at 2^24 in `f32`. So its rounding error is kept, among the skipped values.
  LANEWISE_INLINE void recount(V before, V added) {
    V rest = added - skipped_;
    count_ = before;
    detail::carry(count_, rest);
    skipped_ = -rest;
  }

  template <bool Skips>
  LANEWISE_INLINE void add_deviation(V deviation) {
    sum_ = sum_ + deviation;
    if constexpr (kHasFma) {
      block_squares_ = fma(deviation, deviation, block_squares_);
    } else {
      block_squares_ = block_squares_ + deviation * deviation;
    }
    if (++block_size_ == block_limit_) [[unlikely]] {
      block_limit_ = kBlockValues;
      if constexpr (Skips) {
        recount(count_, V(static_cast<T>(block_size_)));
      } else {
        // Whole blocks add up exactly to 2^30, and a constant `skipped_` takes no register.
        count_ = count();
        skipped_ = 0;
      }
      block_size_ = 0;
      move_centre(centre_ + finite_or_zero(sum_ / count_));
      detail::carry(squares_, block_squares_);
    }
  }

  V centre_;
  V sum_;
  V block_squares_;
  V squares_;  ///< Of the blocks before this one, as is `count_`.
  V count_;
  V skipped_;  ///< The values of this block for which a lane was inactive.
  i32 block_size_ = 0;
  i32 block_limit_ = kFirstBlockValues;
  bool all_centred_ = false;
};

}  // namespace lanewise::vec
