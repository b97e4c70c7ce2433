// Symbolic proofs: a polynomial's innermost atom is replaced by one of its bounds, until a number is left.

#include <ranges>
#include <tuple>

#include "ir/analysis/facts.h"

namespace lanewise::ir {
namespace {

constexpr int kStepsPerProof = 48;

}  // namespace

/// Atoms are ranked so that the bounds of one hold only lower ones.
Expr Facts::top_atom(const Polynomial& polynomial) const {
  const auto rank = [&](Expr atom) {
    std::size_t level = loops_.size();
    while (level > 0 && (loops_[level - 1].variable->variable_filter & atom->variable_filter) == 0) --level;
    return std::tuple(!is_index_like(atom), level, atom->depth, atom->id);
  };
  Expr top = nullptr;
  for (const Term& term : polynomial.terms()) {
    for (Expr atom : term.atoms()) {
      if (top == nullptr || rank(top) < rank(atom)) top = atom;
    }
  }
  return top;
}

/// Polynomials of which the atom always equals one.
std::vector<Polynomial> Facts::cases_of(Expr atom) {
  if (atom->op != Op::Min && atom->op != Op::Max && atom->op != Op::Abs && atom->op != Op::Select) return {};
  std::vector<Polynomial> cases;
  for (Expr operand : atom->operands().subspan(atom->op == Op::Select ? 1 : 0)) {
    const Polynomial& value = polynomial(operand);
    if (atom->op == Op::Abs ? !is_small(value) : !is_exact(value)) return {};
    cases.push_back(value);
  }
  if (atom->op == Op::Abs) cases.push_back(-cases.front());
  return cases;
}

/// `select(x < f32(n), i64(x), 0)` is below a positive `n`. However `n` was rounded, no float is between it and that.
std::optional<Polynomial> Facts::limit_of_truncation(Expr select) {
  Expr truncated = select->operand(1);
  if (truncated->op != Op::Cast || !is_float(truncated->operand(0)->type) || range(select->operand(2)).high > 0)
    return std::nullopt;
  for (Expr part : flatten(Op::And, select->operand(0))) {
    if (part->op != Op::Lt || part->operand(0) != truncated->operand(0) || part->operand(1)->op != Op::Cast) continue;
    Expr limit = part->operand(1)->operand(0);
    if (limit->type == Type::I64 && is_fixed_at_entry(limit) && range(limit).low > 0 && is_exact(polynomial(limit)))
      return polynomial(limit);
  }
  return std::nullopt;
}

/// Non-negative polynomials that hold the atom, the latest learnt first.
std::vector<Polynomial> Facts::facts_about(Expr atom) {
  std::vector<Polynomial> facts;
  for (const Inequality& known : inequalities_ | std::views::reverse) {
    if (known.subject == atom) facts.push_back(known.nonnegative);
  }
  const Polynomial self = Polynomial::of_atom(atom);
  if (atom->op == Op::Min || atom->op == Op::Max || atom->op == Op::Abs) {
    for (const Polynomial& value : cases_of(atom)) facts.push_back(atom->op == Op::Min ? value - self : self - value);
  }
  if (const auto limit = atom->op == Op::Select ? limit_of_truncation(atom) : std::nullopt)
    facts.push_back(*limit - 1 - self);
  if ((atom->op != Op::FloorDiv && atom->op != Op::FloorMod) || range(atom->operand(1)).low <= 0) return facts;
  const Polynomial& dividend = polynomial(atom->operand(0));
  const Polynomial& divisor = polynomial(atom->operand(1));
  if (!is_exact(divisor)) return facts;
  if (atom->op == Op::FloorMod && !divisor.is_constant()) facts.push_back(divisor - 1 - self);
  if (!is_exact(dividend)) return facts;
  if (atom->op == Op::FloorDiv) {
    const Polynomial remainder = dividend - (divisor * self);
    facts.insert(facts.end(), {remainder, divisor - 1 - remainder});
  }
  if (range(dividend).low >= 0 && (atom->op == Op::FloorMod || !divisor.is_constant()))
    facts.push_back(dividend - self);
  return facts;
}

/// 1 if never negative, -1 if never positive, or else 0.
int Facts::sign_of(const Polynomial& polynomial) {
  const Interval bounds = range(polynomial);
  if (bounds.low >= 0) return 1;
  return bounds.high <= 0 ? -1 : 0;
}

std::int64_t Facts::lower_bound(const Polynomial& polynomial, std::int64_t goal) {
  const int outer_steps = std::exchange(steps_left_, kStepsPerProof);
  const std::int64_t bound = search(polynomial, goal);
  steps_left_ = outer_steps;
  return bound;
}

/// The best lower bound found, stopping at `goal`.
std::int64_t Facts::search(const Polynomial& polynomial, std::int64_t goal) {
  const Interval bounds = range(polynomial);
  const std::int64_t best = bounds.low;
  if (best >= goal || polynomial.is_constant() || polynomial.overflowed()) return best;
  if ((goal != kHighest && bounds.high < goal) || --steps_left_ < 0) return best;
  const bool is_plain_box =
      inequalities_.empty() && polynomial.degree() == 1 &&
      std::ranges::all_of(polynomial.terms(), [](const Term& term) { return term.factors[0]->op == Op::Variable; });
  if (is_plain_box) return best;

  // `2 * x + 1` is odd, so it is positive as soon as it is over -1.
  const std::int64_t step = polynomial.content();
  const auto is_modest = [](std::int64_t value) { return -kSmall < value && value < kSmall; };
  if (step == 1 || !is_modest(step) || !is_modest(polynomial.constant())) return search_by_atom(polynomial, goal, best);
  const auto rounded_up = [&](std::int64_t value) {
    return is_modest(value) ? value + floor_mod(polynomial.constant() - value, step) : value;
  };
  return rounded_up(search_by_atom(polynomial, is_modest(goal) ? rounded_up(goal) - step + 1 : goal, best));
}

/// Replaces the top atom by each of its bounds, to improve on `best`.
std::int64_t Facts::search_by_atom(const Polynomial& polynomial, std::int64_t goal, std::int64_t best) {
  Expr atom = top_atom(polynomial);
  const auto [coefficient, rest] = polynomial.split(atom);
  if (const int sign = sign_of(coefficient); sign != 0) {
    for (const Polynomial& fact : facts_about(atom)) {
      best = std::max(best, search_with(polynomial, fact, atom, sign, goal));
      if (best >= goal) return best;
    }
    const std::int64_t extreme = sign > 0 ? range(atom).low : range(atom).high;
    if (extreme != kLowest && extreme != kHighest) best = std::max(best, search((coefficient * extreme) + rest, goal));
    if (best >= goal) return best;
  }
  const std::vector<Polynomial> cases = cases_of(atom);
  std::int64_t worst_case = cases.empty() ? kLowest : kHighest;
  for (const Polynomial& value : cases) {
    if (worst_case > best) worst_case = std::min(worst_case, search((coefficient * value) + rest, goal));
  }
  return std::max(best, worst_case);
}

/// Subtracts the multiple of `fact` that cancels `atom`, whose coefficient in `polynomial` has this sign.
std::int64_t Facts::search_with(const Polynomial& polynomial, const Polynomial& fact, Expr atom, int sign,
                                std::int64_t goal) {
  const Polynomial ours = polynomial.split(atom).first * sign;
  const Polynomial theirs = fact.split(atom).first * sign;
  if (theirs.overflowed() || sign_of(theirs) <= 0 || theirs.is_zero()) return kLowest;
  if (const auto [multiple, remainder] = ours.divide(theirs); remainder.is_zero() && sign_of(multiple) > 0) {
    return search(polynomial - (multiple * fact), goal);
  }
  if (range(theirs).low <= 0) return kLowest;
  const Polynomial scaled = (polynomial * theirs) - (ours * fact);
  if (!theirs.is_constant()) {
    // `theirs * polynomial > -theirs` is enough for an integer to be non-negative.
    return goal == 0 && search(scaled + theirs - 1, 0) >= 0 ? 0 : kLowest;
  }
  const std::int64_t scale = theirs.constant();
  const std::int64_t bound = search(
      scaled, goal == kHighest ? kHighest
                               : (Interval{goal, goal} * Interval{scale, scale} + Interval{1 - scale, 1 - scale}).high);
  return bound == kLowest ? kLowest : ceil_div(bound, scale);
}

Interval Facts::tight_range(const Polynomial& polynomial) {
  const std::int64_t negated_high = lower_bound(-polynomial, kHighest);
  return {lower_bound(polynomial, kHighest), negated_high == kLowest ? kHighest : -negated_high};
}

bool Facts::proves_at_most(Expr a, Expr b, std::int64_t margin) {
  if (const std::int64_t most = range(a).high; most <= kHighest - margin && most + margin <= range(b).low) return true;
  const auto exact = [&](Expr side) {
    return is_exact(polynomial(side)) ? polynomial(side) : Polynomial::of_atom(side);
  };
  return proves_nonnegative(exact(b) - exact(a) - margin);
}

bool Facts::proves_inside(const Buffer& buffer, Expr offset) {
  if (!proves_at_most(context().integer(0), offset)) return false;
  // An extent that is above the offset needs no clamp at 0, which would hide its common factor.
  return proves_at_most(offset, buffer.extents.size() == 1 ? buffer.extents[0] : algebra_.length(buffer), 1);
}

std::optional<bool> Facts::decide(Expr condition) {
  if (const Interval known = range(condition); known.is_point()) return known.low != 0;
  if (condition->op == Op::Not) {
    const auto inner = decide(condition->operand(0));
    return inner ? std::optional(!*inner) : std::nullopt;
  }
  if (!is_comparison(condition->op)) return std::nullopt;
  return decide_comparison(condition->op, condition->operand(0), condition->operand(1));
}

std::optional<bool> Facts::decide_comparison(Op op, Expr a, Expr b) {
  if (op == Op::Gt || op == Op::Ge) return decide_comparison(op == Op::Gt ? Op::Lt : Op::Le, b, a);
  if (!is_integer(a->type) || a->type == Type::U64) return std::nullopt;
  const auto at_most = [&](Expr left, Expr right, std::int64_t margin) {
    return a->type == Type::I64 ? proves_at_most(left, right, margin) : range(left).high + margin <= range(right).low;
  };
  if (op == Op::Eq || op == Op::Ne) {
    if (at_most(a, b, 1) || at_most(b, a, 1)) return op == Op::Ne;
    return at_most(a, b, 0) && at_most(b, a, 0) ? std::optional(op == Op::Eq) : std::nullopt;
  }
  const std::int64_t margin = op == Op::Lt ? 1 : 0;
  if (at_most(a, b, margin)) return true;
  return at_most(b, a, 1 - margin) ? std::optional(false) : std::nullopt;
}

std::optional<Polynomial> Facts::sufficient_at_entry(Polynomial polynomial) {
  for (int step = 0; step < kStepsPerProof && !polynomial.overflowed(); ++step) {
    const auto varying = polynomial.partition([](Expr atom) { return !is_fixed_at_entry(atom); }).first;
    if (varying.is_zero()) return polynomial;
    Expr atom = top_atom(varying);
    const auto [coefficient, rest] = polynomial.split(atom);
    const int sign = sign_of(coefficient);
    const bool reaches_its_bounds = atom->role == Role::Loop || atom->op == Op::FloorDiv || atom->op == Op::FloorMod;
    if (sign == 0 || !reaches_its_bounds || !is_index_like(atom)) return std::nullopt;
    std::optional<Polynomial> bound;
    if (atom->op == Op::FloorDiv) {
      // A quotient grows with its dividend.
      const Polynomial& dividend = this->polynomial(atom->operand(0));
      const bool is_monotonic =
          is_fixed_at_entry(atom->operand(1)) && range(atom->operand(1)).low > 0 && is_small(dividend);
      const auto extreme = is_monotonic ? sufficient_at_entry(dividend * sign) : std::nullopt;
      if (!extreme || !is_small(*extreme)) return std::nullopt;
      bound =
          extreme->is_zero()
              ? 0
              : Polynomial::of_atom(context().make(Op::FloorDiv, {algebra_.expr(*extreme * sign), atom->operand(1)}));
    } else if (atom->op == Op::FloorMod) {
      if (range(atom->operand(1)).low <= 0 || !is_exact(this->polynomial(atom->operand(1)))) return std::nullopt;
      bound = sign > 0 ? 0 : this->polynomial(atom->operand(1)) - 1;
    } else if (const auto loop = std::ranges::find(loops_, atom, &For::variable); loop != loops_.end()) {
      const Polynomial& end = this->polynomial(sign > 0 ? loop->begin : loop->end);
      if (is_exact(end)) bound = sign > 0 ? end : end - 1;
    }
    if (!bound) return std::nullopt;
    polynomial = (coefficient * *bound) + rest;
  }
  return std::nullopt;
}

}  // namespace lanewise::ir
