// Numeric bounds on expressions.

#include <bit>
#include <cmath>
#include <ranges>

#include "ir/analysis/facts.h"
#include "ir/kernel.h"

namespace lanewise::ir {
namespace {

Interval quotient_range(Interval a, Interval divisor) {
  if (divisor.low < 0) return a.is_bounded() ? Interval{-a.magnitude(), a.magnitude()} : Interval{};
  const std::int64_t least = std::max<std::int64_t>(divisor.low, 1);
  const std::int64_t most = std::max(divisor.high, least);
  const Interval quotient{floor_div(a.low, a.low < 0 ? least : most), floor_div(a.high, a.high < 0 ? most : least)};
  // Where its check has yet to run, a division by zero gives any value.
  return divisor.low > 0 ? quotient : Interval{};
}

Interval absolute_range(Interval a, Type type) {
  if (a.low >= 0) return a;
  if (a.low == range_of(type).low) return range_of(type);
  return {std::max<std::int64_t>(0, -a.high), std::max(-a.low, a.high)};
}

Interval bitwise_range(Op op, Interval a, Interval b) {
  if (op == Op::And && (a.low >= 0 || b.low >= 0)) {
    return {0, std::min(a.low >= 0 ? a.high : kHighest, b.low >= 0 ? b.high : kHighest)};
  }
  if (a.low < 0 || b.low < 0) return {};
  const auto width = std::bit_width(static_cast<std::uint64_t>(a.high | b.high));
  return {0, static_cast<std::int64_t>((std::uint64_t{1} << width) - 1)};
}

/// Rounding is monotonic, so bounds that are rounded as the operation rounds stay bounds.
FloatInterval rounded(Type type, std::initializer_list<double> candidates, bool may_be_nan) {
  if (std::ranges::any_of(candidates, [](double value) { return std::isnan(value); })) return {};
  const auto [low, high] = std::minmax(candidates);
  if (type == Type::F64) return {low, high, may_be_nan};
  return {static_cast<float>(low), static_cast<float>(high), may_be_nan};
}

FloatInterval float_arithmetic_range(Op op, Type type, FloatInterval a, FloatInterval b) {
  const bool nan = a.may_be_nan || b.may_be_nan;
  if (op == Op::Min) return {std::min(a.low, b.low), std::min(a.high, b.high), nan};
  if (op == Op::Max) return {std::max(a.low, b.low), std::max(a.high, b.high), nan};
  if (std::isinf(a.low) || std::isinf(a.high) || std::isinf(b.low) || std::isinf(b.high)) return {};
  switch (op) {
    case Op::Add: return rounded(type, {a.low + b.low, a.high + b.high}, nan);
    case Op::Sub: return rounded(type, {a.low - b.high, a.high - b.low}, nan);
    case Op::Mul: return rounded(type, {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high}, nan);
    default:
      if (b.low <= 0 && b.high >= 0) return {};
      return rounded(type, {a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high}, nan);
  }
}

/// Whether `expr` is a float product, or could become one when it is optimized.
bool may_be_product(Expr expr, int depth = 0) {
  constexpr int kMaxDepth = 4;
  if (!is_float(expr->type) || expr->arity == 0 || expr->op == Op::Load) return false;
  if (expr->op == Op::Mul || depth == kMaxDepth) return true;
  return std::ranges::any_of(expr->operands(), [&](Expr operand) { return may_be_product(operand, depth + 1); });
}

}  // namespace

Interval Facts::range(Expr expr) {
  if (expr->op == Op::Constant) return {static_cast<std::int64_t>(expr->bits), static_cast<std::int64_t>(expr->bits)};
  if (const auto found = frames_.back().ranges.find(expr); found != frames_.back().ranges.end()) return found->second;
  const bool too_deep = in_select_ && expr->role != Role::Size && expr->depth < shallowest_reexamined_;
  Interval result = range_of(expr->type);
  if (!too_deep) {
    if (const Interval computed = compute_range(expr); computed.within(result)) result = computed;
  }
  for (const Frame& frame : frames_) {
    const auto& known = too_deep ? frame.ranges : frame.limits;
    if (const auto found = known.find(expr); found != known.end()) result = intersect(result, found->second);
  }
  return frames_.back().ranges[expr] = result;
}

Interval Facts::range(const Polynomial& polynomial) {
  if (polynomial.overflowed()) return {};
  Interval sum{polynomial.constant(), polynomial.constant()};
  for (const Term& term : polynomial.terms()) {
    Interval product{term.coefficient, term.coefficient};
    for (Expr atom : term.atoms()) product = product * range(atom);
    sum = sum + product;
  }
  return sum;
}

Interval Facts::compute_range(Expr expr) {
  switch (expr->op) {
    case Op::Variable: return expr->role == Role::Size ? Interval{0, kMaxSize} : Interval{};
    case Op::Cast: return cast_range(expr);
    case Op::If: return {};
    case Op::Select:
      return unite(range_where(expr->operand(1), expr->operand(0), true),
                   range_where(expr->operand(2), expr->operand(0), false));
    default: break;
  }
  const bool on_integers = is_integer(expr->type) && expr->op != Op::Load && expr->operand(0)->type == expr->type;
  return on_integers && expr->type != Type::U64 ? arithmetic_range(expr) : Interval{};
}

Interval Facts::arithmetic_range(Expr expr) {
  if (expr->type == Type::I64 && polynomial(expr).as_atom() != expr) {
    const Polynomial& sum = polynomial(expr);
    if (Expr atom = sum.as_atom()) return range(atom);
    const Interval bounds = range(sum);
    if (bounds.is_bounded()) return bounds;
    return is_small(sum) ? intersect(bounds, {-kSmall, kSmall}) : Interval{};
  }
  const Interval a = range(expr->operand(0));
  const Interval b = expr->arity > 1 ? range(expr->operand(1)) : Interval{};
  const auto unless_wrapped = [](Interval result) { return result.is_bounded() ? result : Interval{}; };
  switch (expr->op) {
    case Op::Add: return unless_wrapped(a + b);
    case Op::Sub: return unless_wrapped(a + -b);
    case Op::Mul: return unless_wrapped(a * b);
    case Op::Neg: return unless_wrapped(-a);
    case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::Abs: return absolute_range(a, expr->type);
    case Op::Sign: return {-1, 1};
    case Op::FloorDiv: return b.low > 0 || b.high < 0 ? quotient_range(a, b) : Interval{};
    case Op::FloorMod:
      return b.low > 0 ? Interval{0, std::min(b.high - 1, a.low >= 0 ? a.high : kHighest)} : Interval{};
    case Op::And:
    case Op::Or:
    case Op::Xor: return bitwise_range(expr->op, a, b);
    case Op::Shr:
      if (b.is_point() && b.low >= 0 && b.low < 64) return {a.low >> b.low, a.high >> b.low};
      return {std::min<std::int64_t>(a.low, 0), std::max<std::int64_t>(a.high, 0)};
    default: return {};
  }
}

Interval Facts::cast_range(Expr expr) {
  Expr operand = expr->operand(0);
  if (expr->type == Type::Bool || is_half(operand->type)) return {};
  if (!is_float(operand->type)) return range(operand);
  // Inside these limits a conversion keeps its value whichever integer type it goes through.
  const double limit = size_of(expr->type) == 8 ? 0x1p62 : 0x1p31 - 1;
  const FloatInterval real = float_range(operand);
  if (real.may_be_nan || real.low < -limit || real.high > limit) return {};
  return {static_cast<std::int64_t>(real.low), static_cast<std::int64_t>(real.high)};
}

Interval Facts::range_where(Expr expr, Expr condition, bool truth) {
  const Interval anywhere = range(expr);
  if (anywhere.is_point() || in_select_) return anywhere;
  // Only the top of the expression is examined again, or a chain of selects would take quadratic time.
  constexpr std::uint32_t kLevels = 6;
  in_select_ = true;
  shallowest_reexamined_ = expr->depth > kLevels ? expr->depth - kLevels : 0;
  const Scope scope(*this, condition, truth);
  // Learning the condition may have looked at `expr` before all of it was known.
  frames_.back().ranges = frames_.back().limits;
  const Interval there = intersect(anywhere, range(expr));
  in_select_ = false;
  return there;
}

FloatInterval Facts::float_range(Expr expr) {
  if (const auto value = as_float(expr))
    return std::isnan(*value) ? FloatInterval{} : FloatInterval{*value, *value, false};
  if (const auto found = frames_.back().float_ranges.find(expr); found != frames_.back().float_ranges.end())
    return found->second;
  for (const Frame& frame : frames_ | std::views::reverse) {
    if (const auto found = frame.float_limits.find(expr); found != frame.float_limits.end()) return found->second;
  }
  if (in_select_ && expr->depth < shallowest_reexamined_) {
    for (const Frame& frame : frames_ | std::views::reverse) {
      if (const auto found = frame.float_ranges.find(expr); found != frame.float_ranges.end()) return found->second;
    }
    if (expr->depth > 1) return {};
  }
  const FloatInterval result = compute_float_range(expr);
  return frames_.back().float_ranges[expr] = result;
}

FloatInterval Facts::compute_float_range(Expr expr) {
  const auto operand = [&](std::size_t position) { return float_range(expr->operand(position)); };
  const auto through = [&](auto function) {
    const FloatInterval a = operand(0);
    return rounded(expr->type, {function(a.low), function(a.high)}, a.may_be_nan);
  };
  switch (expr->op) {
    case Op::Cast: {
      const Type from = expr->operand(0)->type;
      if (is_float(from)) return through([](double value) { return value; });
      if (is_half(from) || from == Type::U64) return {};
      const Interval whole = range(expr->operand(0));
      if (expr->type == Type::F32) return {static_cast<float>(whole.low), static_cast<float>(whole.high), false};
      return {static_cast<double>(whole.low), static_cast<double>(whole.high), false};
    }
    case Op::Neg: return through([](double value) { return -value; });
    case Op::Floor: return through([](double value) { return std::floor(value); });
    case Op::Ceil: return through([](double value) { return std::ceil(value); });
    case Op::Trunc: return through([](double value) { return std::trunc(value); });
    case Op::Round: return through([](double value) { return std::nearbyint(value); });
    case Op::Add:
    case Op::Sub:
      // A product that is fused into a sum is not rounded, which could move the sum past these bounds.
      if (assumptions_.products_may_fuse() && (may_be_product(expr->operand(0)) || may_be_product(expr->operand(1))))
        return {};
      [[fallthrough]];
    case Op::Mul:
    case Op::Div:
    case Op::Min:
    case Op::Max: return float_arithmetic_range(expr->op, expr->type, operand(0), operand(1));
    case Op::Select: {
      const FloatInterval a = operand(1);
      const FloatInterval b = operand(2);
      return {std::min(a.low, b.low), std::max(a.high, b.high), a.may_be_nan || b.may_be_nan};
    }
    default: return {};
  }
}

bool Facts::fits(Expr expr, Type type) {
  if (expr->type == type) return true;
  const bool either_is_u64 = expr->type == Type::U64 || type == Type::U64;
  const Interval allowed = either_is_u64 ? intersect(range_of(type), {0, kHighest}) : range_of(type);
  return range(expr).within(allowed);
}

bool Facts::fits_32_bits(Expr expr) { return fits(expr, Type::I32) || stays_within(expr, range_of(Type::I32).high); }

bool Facts::stays_within(Expr expr, std::int64_t most) {
  if (range(expr).magnitude() <= most) return true;
  const auto bound = assumptions_.allowed() ? magnitude(polynomial(expr), 0) : std::nullopt;
  // There must be room for sizes of half a million.
  const auto is_usual = [&](const Term& term) { return term.coefficient <= (most + 1) >> 19; };
  if (!bound || bound->constant() > (most + 1) / 32 || !std::ranges::all_of(bound->terms(), is_usual) ||
      !is_small(*bound))
    return false;
  assumptions_.assume(algebra_.apply(Op::Le, *bound, most));
  return true;
}

bool Facts::is_exact(const Polynomial& polynomial) {
  return polynomial.is_constant()
             ? !polynomial.overflowed()
             : polynomial.as_atom() != nullptr || range(polynomial).is_bounded() || is_small(polynomial);
}

bool Facts::is_small(const Polynomial& polynomial) {
  if (polynomial.overflowed()) return false;
  Interval total{0, Interval{polynomial.constant(), polynomial.constant()}.magnitude()};
  for (const Term& term : polynomial.terms()) {
    // An atom that is 0 counts as 1, so that the coefficients are small too.
    Interval product{0, Interval{term.coefficient, term.coefficient}.magnitude()};
    for (Expr atom : term.atoms()) product = product * Interval{1, std::max<std::int64_t>(range(atom).magnitude(), 1)};
    total = total + product;
  }
  if (total.high <= kSmall) return true;
  if (!assumptions_.allowed()) return false;
  const auto bound = magnitude(polynomial, 0);
  return bound && assumptions_.assume_small(*bound);
}

std::optional<Polynomial> Facts::magnitude(const Polynomial& polynomial, int depth) {
  constexpr int kMaxDepth = 10;
  constexpr std::size_t kMaxTerms = 64;
  if (depth > kMaxDepth || polynomial.constant() == kLowest) return std::nullopt;
  Polynomial sum = std::abs(polynomial.constant());
  for (const Term& term : polynomial.terms()) {
    if (term.coefficient == kLowest) return std::nullopt;
    Polynomial product = std::abs(term.coefficient);
    for (Expr atom : term.atoms()) {
      if (!frames_.back().magnitudes.contains(atom)) {
        auto factor = atom_magnitude(atom, depth + 1);
        if (!factor) return std::nullopt;
        frames_.back().magnitudes.emplace(atom, std::move(*factor));
      }
      product = product * frames_.back().magnitudes.at(atom);
    }
    sum = sum + product;
    if (sum.overflowed() || sum.terms().size() > kMaxTerms) return std::nullopt;
  }
  return sum;
}

/// A polynomial of sizes that is at least the atom's magnitude. It holds even where an operand wraps, since wrapping
/// never moves a value away from zero.
std::optional<Polynomial> Facts::atom_magnitude(Expr atom, int depth) {
  constexpr std::int64_t kModest = std::int64_t{1} << 32;
  if (const std::int64_t most = range(atom).magnitude(); most <= kModest)
    return Polynomial(std::max<std::int64_t>(most, 1));
  if (atom->role == Role::Size) return Polynomial::of_atom(atom);
  const auto sum_of = [&](std::span<const Expr> parts) -> std::optional<Polynomial> {
    Polynomial sum;
    for (Expr part : parts) {
      const auto bound = magnitude(polynomial(part), depth);
      if (!bound) return std::nullopt;
      sum = sum + *bound;
    }
    return sum;
  };
  switch (atom->op) {
    case Op::Min:
      // Whatever is clamped to a size from above, and to 0 from below, is no larger than that size.
      for (std::size_t side = 0; side < 2; ++side) {
        if (!is_fixed_at_entry(atom->operand(side)) && range(atom->operand(side)).low >= -1 &&
            is_fixed_at_entry(atom->operand(1 - side)) && !magnitude(polynomial(atom->operand(side)), depth)) {
          if (const auto limit = sum_of(atom->operands().subspan(1 - side, 1))) return *limit + 1;
        }
      }
      [[fallthrough]];
    case Op::Max:
    case Op::Abs: return sum_of(atom->operands());
    case Op::Select:
      if (const auto limit = range(atom).low >= 0 ? limit_of_truncation(atom) : std::nullopt)
        return magnitude(*limit, depth);
      return sum_of(atom->operands().subspan(1));
    case Op::FloorDiv:
    case Op::FloorMod:
      if (range(atom->operand(1)).low <= 0) break;
      return sum_of(atom->operands().subspan(atom->op == Op::FloorDiv ? 0 : 1, 1));
    default: break;
  }
  for (const For& loop : loops_) {
    if (loop.variable != atom) continue;
    return range(atom).low >= 0 ? sum_of(std::array{loop.end}) : sum_of(std::array{loop.begin, loop.end});
  }
  // An index that was checked against a size.
  if (range(atom).low < 0) return std::nullopt;
  for (const Inequality& known : inequalities_) {
    const auto [coefficient, rest] = known.nonnegative.split(atom);
    if (known.subject == atom && coefficient == Polynomial(-1)) return magnitude(rest, depth);
  }
  return std::nullopt;
}

}  // namespace lanewise::ir
