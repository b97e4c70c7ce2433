#pragma once

// Accumulators for sums, products, extremes and logic.
//
// An accumulator of `V` reduces each lane on its own, and starts at the identity. Here and in arg_reduce.h and
// welford.h, all have these members:
//
//   add(x), add_where(mask, x)   take in a value, in all lanes or in some
//   merge(other)                 takes in all that `other` has seen
//   fold_to<M>()                 an accumulator of `M` lanes, where lane `i` went into lane `i % M`
//   across_lanes()               the scalar accumulator of all lanes

#include "cast.h"
#include "rounding.h"

namespace lanewise::vec {
namespace detail {

// Each `apply` takes scalars, vectors, and the compiler's raw vectors.

struct Add {
  template <class T>
  static constexpr T kIdentity = T(0);
  template <class V>
  LANEWISE_INLINE static V apply(V a, V b) {
    return V(a + b);
  }
};

struct Multiply {
  template <class T>
  static constexpr T kIdentity = T(1);
  template <class V>
  LANEWISE_INLINE static V apply(V a, V b) {
    return V(a * b);
  }
};

struct BitwiseOr {
  template <class T>
  static constexpr T kIdentity = T(0);
  template <class V>
  LANEWISE_INLINE static V apply(V a, V b) {
    return V(a | b);
  }
};

struct BitwiseAnd {
  template <class T>
  static constexpr T kIdentity = T(-1);
  template <class V>
  LANEWISE_INLINE static V apply(V a, V b) {
    return V(a & b);
  }
};

struct BitwiseXor {
  template <class T>
  static constexpr T kIdentity = T(0);
  template <class V>
  LANEWISE_INLINE static V apply(V a, V b) {
    return V(a ^ b);
  }
};

struct Least {
  template <class T>
  static constexpr T kIdentity = kHighest<T>;
  template <class V>
  LANEWISE_INLINE static V apply(V a, V b) {
    if constexpr (kIsVector<V>) {
      return minimum(a, b);
    } else {
      return ((b < a) | (b != b)) ? b : a;  // NOLINT(misc-redundant-expression)
    }
  }
  /// False if either is NaN.
  template <class V>
  LANEWISE_INLINE static MaskOf<V> beats(V a, V b) {
    return a < b;
  }
};

struct Greatest {
  template <class T>
  static constexpr T kIdentity = kLowest<T>;
  template <class V>
  LANEWISE_INLINE static V apply(V a, V b) {
    if constexpr (kIsVector<V>) {
      return maximum(a, b);
    } else {
      return ((b > a) | (b != b)) ? b : a;  // NOLINT(misc-redundant-expression)
    }
  }
  /// False if either is NaN.
  template <class V>
  LANEWISE_INLINE static MaskOf<V> beats(V a, V b) {
    return a > b;
  }
};

template <int M, class Op, class Raw, int... I>
LANEWISE_INLINE auto fold_halves(Raw x, Indices<I...> /*half*/) {
  constexpr int kHalf = sizeof...(I);
  if constexpr (2 * kHalf == M) {
    return x;
  } else if constexpr (kHalf == 1) {
    return Op::apply(x[0], x[1]);
  } else {
    const auto half = Op::apply(__builtin_shufflevector(x, x, I...), __builtin_shufflevector(x, x, (kHalf + I)...));
    return fold_halves<M, Op>(half, Iota<kHalf / 2>{});
  }
}

/// Combines the halves of `x` until `M` lanes are left.
template <int M, class Op, class V>
LANEWISE_INLINE Lanes<ElementOf<V>, M> fold(V x) {
  if constexpr (kIsVector<V>) {
    return Lanes<ElementOf<V>, M>(fold_halves<M, Op>(x.raw, Iota<kLanesOf<V> / 2>{}));
  } else {
    return x;
  }
}

/// An accumulator whose whole state is its result.
template <class Op, class V>
class Folding {
 public:
  LANEWISE_INLINE Folding() : value_(kIdentity) {}
  LANEWISE_INLINE explicit Folding(V start) : value_(start) {}

  LANEWISE_INLINE void add(V x) { value_ = Op::apply(value_, x); }
  LANEWISE_INLINE void add_where(MaskOf<V> active, V x) { add(select(active, x, V(kIdentity))); }
  LANEWISE_INLINE void merge(const Folding& other) { add(other.value_); }

  template <int M>
  LANEWISE_INLINE Folding<Op, Lanes<ElementOf<V>, M>> fold_to() const {
    return Folding<Op, Lanes<ElementOf<V>, M>>(fold<M, Op>(value_));
  }
  LANEWISE_INLINE Folding<Op, ElementOf<V>> across_lanes() const { return fold_to<1>(); }

  LANEWISE_INLINE V value() const { return value_; }

 private:
  static constexpr ElementOf<V> kIdentity = Op::template kIdentity<ElementOf<V>>;

  V value_;
};

/// `Op` on floats of which none is NaN.
template <class Op>
struct Ordered {
  template <class V>
  LANEWISE_INLINE static V apply(V a, V b) {
    if constexpr (kIsSame<Op, Greatest>) return b > a ? b : a;
    return b < a ? b : a;
  }
};

/// The least or greatest float. NaN is noted on the side, which leaves one instruction in the dependency chain.
template <class Op, class V>
class FloatExtreme {
 public:
  LANEWISE_INLINE FloatExtreme() : FloatExtreme(V(kIdentity), V(0)) {}
  LANEWISE_INLINE FloatExtreme(V best, V nan) : best_(best), nan_(nan) {}

  LANEWISE_INLINE void add(V x) {
    if constexpr (kNeon) {
      // Its instructions pass NaN on.
      best_ = Op::apply(best_, x);
      return;
    }
    best_ = select(Op::beats(x, best_), x, best_);
    if constexpr (kIsVector<V> && !kAvx512) {
      // A comparison's true is itself a NaN, so this is one instruction.
      using Bits = Rebind<SignedOf<V>, V>;
      nan_ = bitcast<ElementOf<V>>(select(isnan(nan_) | isnan(x), Bits(-1), Bits(0)));
    } else {
      nan_ = select(isnan(x), x, nan_);
    }
  }
  LANEWISE_INLINE void add_where(MaskOf<V> active, V x) { add(select(active, x, V(kIdentity))); }
  LANEWISE_INLINE void merge(const FloatExtreme& other) {
    if constexpr (kNeon) return add(other.best_);
    best_ = select(Op::beats(other.best_, best_), other.best_, best_);
    nan_ = nan_ + other.nan_;
  }

  template <int M>
  LANEWISE_INLINE FloatExtreme<Op, Lanes<ElementOf<V>, M>> fold_to() const {
    return {fold<M, Conditional<kNeon, Op, Ordered<Op>>>(best_), fold<M, Add>(nan_)};
  }
  LANEWISE_INLINE FloatExtreme<Op, ElementOf<V>> across_lanes() const { return fold_to<1>(); }

  LANEWISE_INLINE V value() const { return select(isnan(nan_), V(kNan<ElementOf<V>>), best_); }

 private:
  static constexpr ElementOf<V> kIdentity = Op::template kIdentity<ElementOf<V>>;

  V best_;
  V nan_;  ///< 0 or NaN.
};

/// Moves into `total` as much of `part` as it can hold, and leaves the rounding error in `part` (Knuth's two-sum).
template <class V>
LANEWISE_INLINE void carry(V& total, V& part) {
  const V sum = total + part;
  const V taken = sum - total;
  const V error = (total - (sum - taken)) + (part - taken);
  total = sum;
  part = select(isfinite(error), error, V(0));
}

template <class Op, class OnBools, class V>
using Arithmetic = Folding<Conditional<kIsBool<V>, OnBools, Op>, V>;
template <class Op, class OnBools, class V>
using Extreme = Conditional<kIsFloat<V>, FloatExtreme<Op, V>, Arithmetic<Op, OnBools, V>>;

}  // namespace detail

template <class V>
using Sum = detail::Arithmetic<detail::Add, detail::BitwiseOr, V>;
template <class V>
using Prod = detail::Arithmetic<detail::Multiply, detail::BitwiseAnd, V>;
template <class V>
using Min = detail::Extreme<detail::Least, detail::BitwiseAnd, V>;
template <class V>
using Max = detail::Extreme<detail::Greatest, detail::BitwiseOr, V>;
template <class V>
  requires kIsBool<V>
using Any = detail::Folding<detail::BitwiseOr, V>;
template <class V>
using Xor = detail::Folding<detail::BitwiseXor, V>;

/// A plain sum that also takes products, and fuses them with the addition where the CPU can.
template <Floats V>
class Dot : public Sum<V> {
 public:
  using Sum<V>::add;
  using Sum<V>::add_where;

  LANEWISE_INLINE void add(V a, V b) { static_cast<Sum<V>&>(*this) = Sum<V>(with_product(a, b)); }
  LANEWISE_INLINE void add_where(MaskOf<V> active, V a, V b) {
    static_cast<Sum<V>&>(*this) = Sum<V>(select(active, with_product(a, b), this->value()));
  }

 private:
  LANEWISE_INLINE V with_product(V a, V b) const {
    if constexpr (kHasFma) {
      return fma(a, b, this->value());
    } else {
      return this->value() + a * b;
    }
  }
};

/// A float sum whose error does not grow with the number of terms: they are added plainly in short blocks, and each
/// block goes into the total without loss.
template <Floats V>
class CascadedSum {
 public:
  LANEWISE_INLINE CascadedSum() : CascadedSum(V(0)) {}
  LANEWISE_INLINE explicit CascadedSum(V start) : total_(start), block_(0) {}

  LANEWISE_INLINE void add(V x) {
    block_ = block_ + x;
    if (--room_ == 0) [[unlikely]] {
      detail::carry(total_, block_);
      room_ = kBlockTerms;
    }
  }
  LANEWISE_INLINE void add_where(MaskOf<V> active, V x) { add(select(active, x, V(0))); }
  /// It rounds once, which is harmless for the few merges that end a reduction.
  LANEWISE_INLINE void merge(const CascadedSum& other) { total_ = total_ + other.value(); }

  template <int M>
  LANEWISE_INLINE CascadedSum<Lanes<ElementOf<V>, M>> fold_to() const {
    return CascadedSum<Lanes<ElementOf<V>, M>>(detail::fold<M, detail::Add>(value()));
  }
  LANEWISE_INLINE CascadedSum<ElementOf<V>> across_lanes() const { return fold_to<1>(); }

  LANEWISE_INLINE V value() const { return total_ + block_; }

 private:
  static constexpr i32 kBlockTerms = 64;

  V total_;
  V block_;
  i32 room_ = kBlockTerms;
};

}  // namespace lanewise::vec
