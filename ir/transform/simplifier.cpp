// Arithmetic, casts and loads.

#include "ir/transform/simplifier.h"

#include <bit>
#include <cmath>

#include "ir/analysis/pure_function.h"
#include "ir/evaluate.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

bool is_constant(Expr expr) { return expr->op == Op::Constant; }

bool is_whole_number(Type type) { return is_integer(type) || type == Type::Bool; }

/// Whether dividing by `value` is the same as multiplying by its reciprocal.
bool has_exact_reciprocal(double value) {
  int exponent = 0;
  constexpr int kSafeExponent = 120;
  return std::abs(std::frexp(value, &exponent)) == 0.5 && std::abs(exponent) < kSafeExponent;
}

}  // namespace

Expr Simplifier::operator()(Expr expr) {
  if (expr->op == Op::Constant) return expr;
  if (expr->op == Op::Variable) return aliases_ != nullptr && aliases_->contains(expr) ? aliases_->at(expr) : expr;
  if (offsets_only_ && (expr->op == Op::Load || expr->op == Op::If || !is_whole_number(expr->type))) return expr;
  if (const auto found = known_.find(expr); found != known_.end()) return found->second;
  std::array<Expr, 4> operands{};
  std::ranges::transform(expr->operands(), operands.begin(), [&](Expr operand) { return (*this)(operand); });
  Expr result = inherit(reduce(context_.rebuild(expr, {operands.data(), expr->arity})), expr);
  return known_[expr] = result;
}

Expr Simplifier::reduce(Expr expr) {
  if (expr->op == Op::Load) return expr;
  if (expr->op == Op::If) return reduce_guarded_load(expr);
  if (std::ranges::all_of(expr->operands(), is_constant) && (info(expr->op).exact || is_integer(expr->type))) {
    std::array<Bits, 4> operands{};
    std::ranges::transform(expr->operands(), operands.begin(), &Node::bits);
    return context_.constant(expr->type, evaluate_operation(expr, {operands.data(), expr->arity}));
  }
  if (expr->op == Op::Select) return reduce_select(expr);
  if (expr->op == Op::Cast) return uses_ranges_ ? reduce_cast(expr) : expr;
  if (expr->op == Op::Bitcast) return expr->operand(0)->type == expr->type ? expr->operand(0) : expr;
  if (expr->operand(0)->type == Type::Bool) return reduce_logic(expr);
  if (!uses_ranges_) return expr;
  if (is_comparison(expr->op)) return reduce_comparison(expr);
  if (expr->operand(0)->type != expr->type) return expr;
  return is_float(expr->type) ? reduce_float(expr) : reduce_integer(expr);
}

Expr Simplifier::reduce_integer(Expr expr) {
  Expr a = expr->operand(0);
  Expr b = expr->operand(expr->arity - 1);
  if (expr->op == Op::Min || expr->op == Op::Max) {
    if (facts_.decide(context_.make(Op::Le, {a, b})) == true || a == b) return expr->op == Op::Min ? a : b;
    if (facts_.decide(context_.make(Op::Le, {b, a})) == true) return expr->op == Op::Min ? b : a;
    if (is_constant(a)) return make(expr->op, {b, a});
  }
  if (expr->type != Type::I64) return reduce_narrow_arithmetic(expr);
  const std::int64_t constant = as_integer(b).value_or(-1);
  constexpr std::int64_t kMaxShift = 40;
  const bool is_plain_shift = is_index_like(a) && constant >= 0 && constant <= kMaxShift;
  switch (expr->op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Neg: return facts_.algebra().expr(recombine(facts_.polynomial(expr)));
    case Op::Shl: return is_plain_shift ? make(Op::Mul, {context_.integer(std::int64_t{1} << constant), a}) : expr;
    case Op::Shr: return is_plain_shift ? make(Op::FloorDiv, {a, context_.integer(std::int64_t{1} << constant)}) : expr;
    case Op::And:
      if (!is_index_like(a) || constant <= 0 || constant == kHighest ||
          !std::has_single_bit(static_cast<Bits>(constant) + 1))
        return expr;
      return make(Op::FloorMod, {a, context_.integer(constant + 1)});
    case Op::Abs:
      if (facts_.proves_at_most(context_.integer(0), a)) return a;
      return facts_.proves_at_most(a, context_.integer(0)) ? make(Op::Neg, {a}) : expr;
    default: return is_integer_division(expr->op) ? reduce_division(expr) : expr;
  }
}

/// The `i64` that a narrower constant or index stands for, modulo its width; or null.
Expr Simplifier::widened(Expr expr) {
  if (is_constant(expr)) return context_.integer(static_cast<std::int64_t>(expr->bits));
  const bool is_narrowed_index = expr->op == Op::Cast && expr->operand(0)->type == Type::I64 && is_index_like(expr);
  return is_narrowed_index ? expr->operand(0) : nullptr;
}

/// Index arithmetic that is spelt in a narrower type moves to `i64`, where it can be analysed.
Expr Simplifier::reduce_narrow_arithmetic(Expr expr) {
  const bool only_low_bits_matter =
      expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul || expr->op == Op::Neg;
  if (!only_low_bits_matter && !is_integer_division(expr->op) && expr->op != Op::Min && expr->op != Op::Max &&
      expr->op != Op::Abs)
    return expr;
  std::vector<Expr> operands;
  for (Expr operand : expr->operands()) {
    Expr wide = widened(operand);
    if (wide == nullptr || !(only_low_bits_matter || facts_.fits(wide, expr->type))) return expr;
    operands.push_back(wide);
  }
  return cast(expr->type, reduce(context_.make(expr->op, operands)));
}

Expr Simplifier::reduce_float(Expr expr) {
  Expr a = expr->operand(0);
  Expr b = expr->operand(expr->arity - 1);
  switch (expr->op) {
    case Op::Neg: return a->op == Op::Neg ? a->operand(0) : expr;
    case Op::Mul:
      if (as_float(a) == 1.0) return b;
      return as_float(b) == 1.0 ? a : expr;
    case Op::Div:
      if (const auto divisor = as_float(b); divisor && has_exact_reciprocal(*divisor))
        return make(Op::Mul, {a, context_.real(1 / *divisor, expr->type)});
      return expr;
    case Op::Min:
    case Op::Max: return reduce_float_extremum(expr);
    default: return expr;
  }
}

/// Constants move outward and merge, so that the maximum of rectified values is rectified once.
Expr Simplifier::reduce_float_extremum(Expr expr) {
  const Op op = expr->op;
  Expr a = expr->operand(0);
  Expr b = expr->operand(1);
  const auto ends_in_constant = [&](Expr side) { return side->op == op && is_constant(side->operand(1)); };
  if (a == b) return a;
  if (is_constant(a)) return make(op, {b, a});
  if (const auto bound = as_float(b)) {
    const FloatInterval values = facts_.float_range(a);
    if (op == Op::Max ? values.low >= *bound : values.high <= *bound) return a;
    return ends_in_constant(a) ? make(op, {a->operand(0), make(op, {a->operand(1), b})}) : expr;
  }
  if (ends_in_constant(a)) return make(op, {make(op, {a->operand(0), b}), a->operand(1)});
  if (ends_in_constant(b)) return make(op, {make(op, {a, b->operand(0)}), b->operand(1)});
  return expr;
}

Expr Simplifier::reduce_cast(Expr expr) {
  Expr operand = expr->operand(0);
  if (operand->type == expr->type) return operand;
  if (expr->type == Type::Bool && is_integer(operand->type))
    return make(Op::Ne, {operand, context_.integer(0, operand->type)});
  if (is_float(operand->type) && is_integer(expr->type)) {
    Expr fitted = fit_quotient(expr);
    return fitted != expr ? fitted : exact_quotient(expr);
  }
  if (operand->op != Op::Cast) return expr;
  Expr source = operand->operand(0);
  if (source->type == Type::F32 && operand->type == Type::F64) return cast(expr->type, source);
  if (!is_integer(operand->type) || !is_whole_number(source->type)) return expr;
  const bool only_truncates = is_integer(expr->type) && size_of(expr->type) <= size_of(operand->type);
  return only_truncates || facts_.fits(source, operand->type) ? cast(expr->type, source) : expr;
}

/// Resamplers compute `j // 2` and the like through floats. Trying every `j` tells whether that is exactly so.
Expr Simplifier::fit_quotient(Expr cast_to_integer) {
  constexpr std::int64_t kMaxTried = 4096;
  constexpr std::int64_t kMaxDivisor = 8;
  const auto function = facts_.assumptions().products_may_fuse() ? std::nullopt : PureFunction::of(cast_to_integer);
  if (!function) return cast_to_integer;
  const Interval domain = facts_.range(function->variable());
  constexpr Interval kModest{-(std::int64_t{1} << 31), std::int64_t{1} << 31};
  if (!domain.within(kModest) || domain.high - domain.low > kMaxTried || !facts_.range(cast_to_integer).within(kModest))
    return cast_to_integer;
  const auto rise = [&](std::int64_t run) {
    return static_cast<std::int64_t>((*function)(domain.low + run) - (*function)(domain.low));
  };
  const std::int64_t width = domain.high - domain.low;
  for (std::int64_t divisor = 1; divisor <= std::min(kMaxDivisor, width); ++divisor) {
    const std::int64_t scale = rise(divisor);
    Interval biases{0, divisor - 1};
    for (std::int64_t run = 1; run <= width && biases.low <= biases.high; ++run) {
      const std::int64_t least = (rise(run) * divisor) - (scale * run);
      biases = {std::max(biases.low, least), std::min(biases.high, least + divisor - 1)};
    }
    if (biases.low > biases.high) continue;
    const auto first = static_cast<std::int64_t>((*function)(domain.low));
    const Polynomial dividend =
        ((Polynomial::of_atom(function->variable()) - domain.low) * scale) + biases.low + (first * divisor);
    return cast(cast_to_integer->type, reduce(facts_.algebra().apply(Op::FloorDiv, dividend, divisor)));
  }
  return cast_to_integer;
}

/// `i64((f32(j) + 0.5) * 0.5)` is `(2 * j + 1) // 4` as long as nothing is rounded, whatever the range of `j`.
Expr Simplifier::exact_quotient(Expr cast_to_integer) {
  constexpr std::int64_t kExactInFloats = std::int64_t{1} << 24;
  Expr real = cast_to_integer->operand(0);
  if (!is_index_like(real) || (real->sources & kFromLoops) == 0 || size_of(cast_to_integer->type) < 4)
    return cast_to_integer;
  std::vector<Polynomial> numerators;
  const auto fraction = as_fraction(real->op == Op::Floor ? real->operand(0) : real, numerators);
  if (!fraction || !facts_.proves_nonnegative(fraction->numerator)) return cast_to_integer;
  // An outermost loop may count all the elements, which too often pass the limit to assume it.
  const bool may_assume = facts_.loops().size() > 1;
  const auto is_exact = [&](const Polynomial& numerator) {
    if (!facts_.is_small(numerator)) return false;
    return may_assume ? facts_.stays_within(facts_.algebra().expr(numerator), kExactInFloats)
                      : facts_.range(numerator).magnitude() <= kExactInFloats;
  };
  if (!std::ranges::all_of(numerators, is_exact)) return cast_to_integer;
  return cast(cast_to_integer->type,
              reduce(facts_.algebra().apply(Op::FloorDiv, fraction->numerator, fraction->denominator)));
}

/// The value of a float that is an index, scaled and shifted by binary fractions, if no step rounds. Adds each step's
/// numerator to `numerators`.
std::optional<Simplifier::Fraction> Simplifier::as_fraction(Expr real, std::vector<Polynomial>& numerators) {
  constexpr std::int64_t kMaxDenominator = 16;
  constexpr std::uint32_t kMaxSteps = 6;
  std::optional<Fraction> result;
  if (const auto constant = as_float(real)) {
    for (std::int64_t denominator = 1; denominator <= kMaxDenominator && !result; denominator *= 2) {
      const double numerator = *constant * static_cast<double>(denominator);
      if (std::abs(numerator) <= kMaxDenominator && numerator == std::floor(numerator))
        result = {static_cast<std::int64_t>(numerator), denominator};
    }
    return result;
  }
  if (real->op == Op::Cast && real->operand(0)->type == Type::I64) {
    result = {facts_.polynomial(real->operand(0))};
  } else if ((real->op == Op::Add || real->op == Op::Sub || real->op == Op::Mul) &&
             std::ranges::any_of(real->operands(), is_constant)) {
    const auto a = as_fraction(real->operand(0), numerators);
    const auto b = a ? as_fraction(real->operand(1), numerators) : std::nullopt;
    if (!a || !b || numerators.size() > kMaxSteps) return std::nullopt;
    const Polynomial added = b->numerator * (real->op == Op::Sub ? -a->denominator : a->denominator);
    result = {real->op == Op::Mul ? a->numerator * b->numerator : (a->numerator * b->denominator) + added,
              a->denominator * b->denominator};
  }
  if (result) numerators.push_back(result->numerator);
  return result;
}

Expr Simplifier::reduce_guarded_load(Expr expr) {
  Expr guard = expr->operand(0);
  Expr load = expr->operand(1);
  if (is_constant(guard)) return is_true(guard) ? load : expr->operand(2);
  if (!uses_ranges_) return expr;
  if (facts_.polynomial(load->operand(0)).partition([](Expr atom) { return atom->arity > 0; }).first.is_zero())
    return expr;
  const Facts::Scope scope(facts_, guard, true);
  Simplifier under_guard(facts_);
  under_guard.offsets_only_ = true;
  return context_.make(
      Op::If, {guard, inherit(context_.load(load->buffer, under_guard(load->operand(0))), load), expr->operand(2)});
}

}  // namespace lanewise::ir
