// Learning facts.

#include "ir/analysis/facts.h"

#include <cmath>

namespace lanewise::ir {
namespace {

/// Bounds the work on conditions that share their parts.
constexpr std::size_t kMaxFlattened = 32;
/// Bounds the work on a sum of many minima, each of which doubles what follows from it.
constexpr int kStepsPerFact = 32;

Op negated(Op comparison) {
  switch (comparison) {
    case Op::Lt: return Op::Ge;
    case Op::Le: return Op::Gt;
    case Op::Gt: return Op::Le;
    case Op::Ge: return Op::Lt;
    case Op::Eq: return Op::Ne;
    default: return Op::Eq;
  }
}

}  // namespace

std::vector<Expr> flatten(Op op, Expr expr) {
  std::vector<Expr> parts;
  std::vector<Expr> pending{expr};
  while (!pending.empty()) {
    Expr next = pending.back();
    pending.pop_back();
    if (next->op == op && parts.size() + pending.size() < kMaxFlattened) {
      pending.insert(pending.end(), {next->operand(1), next->operand(0)});
    } else {
      parts.push_back(next);
    }
  }
  return parts;
}

Facts::Scope::Scope(Facts& facts) : facts_(facts) {
  facts.frames_.push_back({.inequality_count = facts.inequalities_.size(),
                           .loop_count = facts.loops_.size(),
                           .conditional = facts.is_conditional()});
}

Facts::Scope::Scope(Facts& facts, const For& loop) : Scope(facts) { facts.enter(loop); }

Facts::Scope::Scope(Facts& facts, Expr condition, bool truth) : Scope(facts) {
  facts.frames_.back().conditional = true;
  facts.assume(condition, truth);
}

Facts::Scope::~Scope() {
  facts_.inequalities_.resize(facts_.frames_.back().inequality_count);
  facts_.loops_.resize(facts_.frames_.back().loop_count);
  facts_.frames_.pop_back();
}

void Facts::enter(const For& loop) {
  assume_comparison(Op::Lt, loop.begin, loop.end);
  loops_.push_back({loop.variable, loop.begin, loop.end, {}});
  assume_comparison(Op::Le, loop.begin, loop.variable);
  assume_comparison(Op::Lt, loop.variable, loop.end);

  // Proofs replace a loop's variable by index-like bounds only. So it gets those that an end from data is clamped to.
  Expr end = loop.end;
  if (end->op == Op::Max && range(end->operand(1)).high <= range(loop.begin).low) end = end->operand(0);
  if (end->role != Role::Value) return;
  for (std::size_t known = inequalities_.size(); known-- > 0;) {
    if (inequalities_[known].subject != end) continue;
    const Polynomial clamp = inequalities_[known].nonnegative + Polynomial::of_atom(end);
    if (clamp.partition([](Expr atom) { return !is_fixed_at_entry(atom); }).first.is_zero() && is_small(clamp))
      assume_comparison(Op::Lt, loop.variable, algebra_.expr(clamp));
  }
}

void Facts::learn(const Stmt& stmt) {
  if (const auto* check = stmt.as<Check>()) assume(check->condition);
  if (const auto* exit = stmt.as<Break>()) {
    frames_.back().conditional = true;
    assume(exit->condition, false);
  }
  const auto* let = stmt.as<Let>();
  if (let == nullptr || !is_integer(let->value->type)) return;
  limit(let->variable, range(let->value));
  // A bound from data keeps the size that it is clamped to.
  if (let->value->type != Type::I64 || let->value->op != Op::Min) return;
  for (Expr clamp : flatten(Op::Min, let->value)) {
    if (clamp->sources == kFromSizes) assume_comparison(Op::Le, let->variable, clamp);
  }
}

void Facts::assume(Expr condition, bool truth) {
  for (Expr part : flatten(truth ? Op::And : Op::Or, condition)) {
    // Conditions share their parts, so following each of them every time would take exponential time.
    const bool is_new = !frames_.back().limits.contains(part);
    limit(part, truth ? Interval{1, 1} : Interval{0, 0});
    if (part->op == Op::Not && is_new) assume(part->operand(0), !truth);
    if (!is_comparison(part->op)) continue;
    Expr a = part->operand(0);
    Expr b = part->operand(1);
    if (a->type == Type::I64) assume_comparison(truth ? part->op : negated(part->op), a, b);
    if (is_float(a->type) && truth) assume_float_comparison(part->op, a, b);
  }
}

void Facts::assume_comparison(Op op, Expr a, Expr b) {
  if (op == Op::Gt || op == Op::Ge) return assume_comparison(op == Op::Gt ? Op::Lt : Op::Le, b, a);
  if (op == Op::Eq) {
    assume_comparison(Op::Le, a, b);
    return assume_comparison(Op::Le, b, a);
  }
  if (op == Op::Ne) {
    if (proves_at_most(a, b)) return assume_comparison(Op::Lt, a, b);
    if (proves_at_most(b, a)) assume_comparison(Op::Lt, b, a);
    return;
  }
  const std::int64_t gap = op == Op::Lt ? 1 : 0;
  const Interval left = range(a);
  const Interval right = range(b);
  if (right.high != kLowest) limit(a, Interval{kLowest, right.high - gap});
  if (left.low != kHighest) limit(b, Interval{left.low + gap, kHighest});
  // An expression that may wrap is still an atom with the value that was compared.
  const auto exact = [&](Expr side) {
    return is_exact(polynomial(side)) ? polynomial(side) : Polynomial::of_atom(side);
  };
  int steps_left = kStepsPerFact;
  assume_nonnegative(exact(b) - exact(a) - gap, 0, steps_left);
}

void Facts::assume_float_comparison(Op op, Expr a, Expr b) {
  if (op == Op::Gt || op == Op::Ge) return assume_float_comparison(op == Op::Gt ? Op::Lt : Op::Le, b, a);
  if (op != Op::Lt && op != Op::Le) return;
  const double low = float_range(a).low;
  const double high = float_range(b).high;
  const bool strict = op == Op::Lt;
  limit(a, FloatInterval{.high = strict ? std::nextafter(high, -INFINITY) : high, .may_be_nan = false});
  limit(b, FloatInterval{.low = strict ? std::nextafter(low, INFINITY) : low, .may_be_nan = false});
}

void Facts::assume_nonnegative(const Polynomial& polynomial, int depth, int& steps_left) {
  if (polynomial.is_constant() || polynomial.overflowed() || --steps_left < 0) return;
  for (const Term& term : polynomial.terms()) {
    Expr atom = term.factors[0];
    if (term.degree > 1 && polynomial.terms().size() == 1 && polynomial.constant() < 0) {
      // No factor of a positive product is 0.
      for (Expr factor : term.atoms()) {
        if (range(factor).low == 0) limit(factor, Interval{1, kHighest});
      }
    }
    if (term.degree > 1 || term.coefficient == kLowest) continue;
    const Polynomial rest = polynomial - Polynomial(term);
    if (const std::int64_t most = range(rest).high; most != kHighest && most != kLowest) {
      limit(atom, term.coefficient > 0 ? Interval{ceil_div(-most, term.coefficient), kHighest}
                                       : Interval{kLowest, floor_div(most, -term.coefficient)});
    }
    // What is at most a minimum is at most each of its operands.
    constexpr int kMaxDepth = 3;
    if (depth == kMaxDepth || atom->op != (term.coefficient > 0 ? Op::Min : Op::Max)) continue;
    for (const Polynomial& operand : cases_of(atom))
      assume_nonnegative(rest + (operand * term.coefficient), depth + 1, steps_left);
  }
  if (polynomial.terms().size() > 1 || polynomial.degree() > 1)
    inequalities_.push_back({top_atom(polynomial), polynomial});
}

void Facts::limit(Expr expr, Interval interval) {
  if (expr->op == Op::Constant) return;
  const Interval narrowed = intersect(range(expr), interval);
  frames_.back().limits[expr] = frames_.back().ranges[expr] = narrowed;
  // A loop over `n // 2` runs only if `n` is 2 or more.
  if (expr->op == Op::FloorDiv && expr->type == Type::I64 && narrowed.low > 0 && expr->operand(0)->role == Role::Size &&
      range(expr->operand(1)).low > 0) {
    const Interval least = Interval{narrowed.low, narrowed.low} * range(expr->operand(1));
    if (least.low != kHighest) limit(expr->operand(0), Interval{least.low, kHighest});
  }
}

void Facts::limit(Expr expr, FloatInterval interval) {
  if (expr->op == Op::Constant) return;
  const FloatInterval known = float_range(expr);
  const FloatInterval narrowed{std::max(known.low, interval.low), std::min(known.high, interval.high),
                               known.may_be_nan && interval.may_be_nan};
  if (narrowed.low <= narrowed.high) frames_.back().float_limits[expr] = frames_.back().float_ranges[expr] = narrowed;
}

}  // namespace lanewise::ir
