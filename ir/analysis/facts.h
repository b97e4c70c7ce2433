#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/analysis/algebra.h"
#include "ir/analysis/assumptions.h"
#include "ir/analysis/interval.h"
#include "ir/stmt.h"

namespace lanewise::ir {

/// What is known at one point of a kernel: the ranges of the loops around it, and the conditions that hold there.
/// A walk over the kernel opens a `Scope` for each block. Where assumptions are allowed, any question may add one.
/// Implemented in facts.cpp, ranges.cpp and prover.cpp.
class Facts {
 public:
  Facts(Algebra& algebra, Assumptions& assumptions) : algebra_(algebra), assumptions_(assumptions) {
    frames_.emplace_back();
  }

  /// What is learnt while it lives is forgotten with it.
  class Scope {
   public:
    explicit Scope(Facts& facts);
    /// The inside of `loop`.
    Scope(Facts& facts, const For& loop);
    /// Where `condition` has the value `truth`.
    Scope(Facts& facts, Expr condition, bool truth);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Facts& facts_;
  };

  Algebra& algebra() const { return algebra_; }
  Context& context() const { return algebra_.context(); }
  Assumptions& assumptions() const { return assumptions_; }
  const Polynomial& polynomial(Expr expr) const { return algebra_.polynomial(expr); }

  void enter(const For& loop);
  void assume(Expr condition, bool truth = true);
  /// Learns what a `Let`, `Check` or `Break` tells the statements after it.
  void learn(const Stmt& stmt);
  /// The loops around this point, outermost first; their bodies are left out.
  const std::vector<For>& loops() const { return loops_; }

  /// Whether this point is under an `if`.
  bool is_conditional() const { return frames_.back().conditional; }

  /// Bounds on an expression of an integer type or `bool`.
  Interval range(Expr expr);
  /// Bounds on a polynomial's value as an integer, which may be beyond what `i64` holds.
  Interval range(const Polynomial& polynomial);
  /// Closer bounds, at the price of a proof.
  Interval tight_range(const Polynomial& polynomial);
  FloatInterval float_range(Expr expr);
  /// Whether `expr` keeps its value when cast to the integer `type`.
  bool fits(Expr expr, Type type);

  /// Whether an `i64` fits `i32`, if need be by an assumption that usual sizes meet.
  bool fits_32_bits(Expr expr);
  /// Whether the magnitude of an `i64` is at most `most`, on the same terms.
  bool stays_within(Expr expr, std::int64_t most);

  /// Whether the polynomial's value fits `i64`, so that it equals its expression. It may add an assumption.
  bool is_exact(const Polynomial& polynomial);
  /// Whether its terms are so small that they can be regrouped, or added to a few others, and stay exact.
  bool is_small(const Polynomial& polynomial);

  bool proves_nonnegative(const Polynomial& polynomial) { return lower_bound(polynomial, 0) >= 0; }
  /// Whether `a <= b` for two `i64` expressions.
  bool proves_at_most(Expr a, Expr b, std::int64_t margin = 0);
  std::optional<bool> decide(Expr condition);
  /// Whether an access to `buffer` at `offset` is in bounds.
  bool proves_inside(const Buffer& buffer, Expr offset);
  /// A polynomial of sizes alone whose being non-negative implies the same of `polynomial`, and is seldom much
  /// stronger.
  std::optional<Polynomial> sufficient_at_entry(Polynomial polynomial);

 private:
  struct Inequality {
    Expr subject;  ///< The atom that it bounds by atoms of lower rank.
    Polynomial nonnegative;
  };
  struct Frame {
    std::size_t inequality_count = 0;
    std::size_t loop_count = 0;
    bool conditional = false;
    std::unordered_map<Expr, Interval> limits;
    std::unordered_map<Expr, FloatInterval> float_limits;
    std::unordered_map<Expr, Interval> ranges;
    std::unordered_map<Expr, FloatInterval> float_ranges;
    std::unordered_map<Expr, Polynomial> magnitudes;
  };

  void assume_comparison(Op op, Expr a, Expr b);
  void assume_float_comparison(Op op, Expr a, Expr b);
  void assume_nonnegative(const Polynomial& polynomial, int depth, int& steps_left);
  void limit(Expr expr, Interval interval);
  void limit(Expr expr, FloatInterval interval);

  Interval compute_range(Expr expr);
  Interval arithmetic_range(Expr expr);
  Interval cast_range(Expr expr);
  Interval range_where(Expr expr, Expr condition, bool truth);
  FloatInterval compute_float_range(Expr expr);
  std::optional<Polynomial> magnitude(const Polynomial& polynomial, int depth);
  std::optional<Polynomial> atom_magnitude(Expr atom, int depth);

  std::int64_t lower_bound(const Polynomial& polynomial, std::int64_t goal);
  std::int64_t search(const Polynomial& polynomial, std::int64_t goal);
  std::int64_t search_by_atom(const Polynomial& polynomial, std::int64_t goal, std::int64_t best);
  std::int64_t search_with(const Polynomial& polynomial, const Polynomial& fact, Expr atom, int sign,
                           std::int64_t goal);
  std::vector<Polynomial> facts_about(Expr atom);
  std::vector<Polynomial> cases_of(Expr atom);
  std::optional<Polynomial> limit_of_truncation(Expr select);
  Expr top_atom(const Polynomial& polynomial) const;
  int sign_of(const Polynomial& polynomial);
  std::optional<bool> decide_comparison(Op op, Expr a, Expr b);

  Algebra& algebra_;
  Assumptions& assumptions_;
  std::vector<Frame> frames_;
  std::vector<Inequality> inequalities_;
  std::vector<For> loops_;
  int steps_left_ = 0;
  /// While a side of a `select` is examined, the ranges known outside it serve for its deep operands.
  bool in_select_ = false;
  std::uint32_t shallowest_reexamined_ = 0;
};

/// The operands of a tree of `op`, left to right.
std::vector<Expr> flatten(Op op, Expr expr);

}  // namespace lanewise::ir
