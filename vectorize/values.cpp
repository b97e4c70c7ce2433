// Expressions. What is uniform stays scalar, and is broadcast where it meets a vector:
//
//   f32(i) * (a + b)    ->    f32(ramp(i32(i))) * broadcast(a + b)

#include <bit>

#include "ir/analysis/pure_function.h"
#include "ir/error.h"
#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {
namespace {

using ir::Expr;
namespace technique = heuristics::technique;

/// Index arithmetic of more nodes gets a variable.
constexpr int kMaxIndexNodes = 40;

/// Such a value is as cheap as a variable, and LLVM moves it out of loops by itself.
bool is_short_index(Expr expr, Value computed) {
  const bool changes_width = expr->op == ir::Op::Cast && is_integer(expr->type) && is_integer(expr->operand(0)->type);
  const bool converts_size =
      expr->op == ir::Op::Cast && expr->type == ir::Type::F64 && expr->operand(0)->role == ir::Role::Size;
  if (computed->type.is_vector() || !expr->name.empty()) return false;
  if (!is_index_arithmetic(expr) && !changes_width && !converts_size) return false;
  int nodes = 0;
  for_each_node(computed, [&](Value) { ++nodes; });
  return nodes <= kMaxIndexNodes;
}

}  // namespace

Value Vectorizer::scalar(const ir::Polynomial& polynomial) {
  return polynomial.is_constant() ? make_.index(polynomial.constant()) : scalar(facts_.algebra().expr(polynomial));
}

Value Vectorizer::vector(Expr expr) {
  return varies(expr) ? value(expr, Form::Vector) : make_.broadcast(scalar(expr), lane_count());
}

Value Vectorizer::value(Expr expr, Form form) {
  if (expr->op == ir::Op::Constant) return make_.constant(expr->type, expr->bits);
  if (Value known = scopes_.find(expr, form)) return known;
  const Scopes::Origin origin(scopes_, expr->line);
  const bool loads = expr->op == ir::Op::Load || expr->op == ir::Op::If;
  Value result = hoist(expr, loads ? load(expr, form) : operation(expr, form), loads);
  scopes_.remember(expr, form, result);
  return result;
}

/// Gives a value a variable, as far out as it can go.
Value Vectorizer::hoist(Expr expr, Value computed, bool loads) {
  if (is_short_index(expr, computed)) return computed;
  std::string name = expr->op == ir::Op::Variable ? expr->name + "_lanes" : expr->name;
  if (computed->op == Op::Variable) {
    if (computed->name.empty()) computed->name = std::move(name);
    return computed;
  }
  const std::size_t level = std::max(scopes_.level_of(computed), computed->type.is_vector() ? lanes_->level : 0);
  return define(scopes_.place_for(level, loads), std::move(name), computed);
}

Value Vectorizer::define(std::size_t level, std::string name, Value value) {
  Value variable = scopes_.declare(make_.variable(std::move(name), value->type), level);
  scopes_.add_at(level, {Let{variable, value}});
  return variable;
}

/// An expression whose lanes are known while compiling, or differ from the first lane by known amounts; or null.
Value Vectorizer::lane_pattern(Expr expr) {
  const ir::LaneGroup& group = lanes_->group;
  const bool truncates =
      expr->op == ir::Op::Cast && expr->type == ir::Type::I32 && expr->operand(0)->type == ir::Type::I64;
  Expr wide = truncates ? expr->operand(0) : expr;
  if (wide == lanes_->shapes.variable()) return make_.ramp(scalar(expr), group.lanes);
  if (expr->sources != ir::kFromLoops || !target_.prices.rules.shuffles || (is_float(expr->type) && settings_.contract))
    return nullptr;
  const auto periodicity = lanes_->shapes.periodicity(wide);
  if (!periodicity || periodicity->period == 1 || !group.knows_phase(periodicity->period)) return nullptr;
  const auto function = ir::PureFunction::of(expr);
  if (!function) return nullptr;
  const std::int64_t first = ir::floor_mod(group.residue, periodicity->period);
  Value pattern = make_.node({Op::Constant, {expr->type, group.lanes}});
  for (int lane = 0; lane < group.lanes; ++lane) {
    const ir::Bits bits = (*function)(first + lane);
    pattern->constants.push_back(periodicity->shift == 0 ? bits : wrap_to(expr->type, bits - (*function)(first)));
  }
  if (periodicity->shift == 0) return pattern;
  return make_.apply(ir::Op::Add, {pattern, make_.broadcast(scalar(expr), group.lanes)});
}

Value Vectorizer::operation(Expr expr, Form form) {
  if (form == Form::Vector) {
    if (Value pattern = lane_pattern(expr)) return pattern;
    if (Expr narrowed = is_enabled(settings_, technique::kNarrowing) ? lanes_->narrower.rewrite(expr) : nullptr)
      return vector(narrowed);
  }
  if (expr->op == ir::Op::Variable)
    throw ir::InternalError("the variable " + expr->name + " is used outside its scope");
  if (is_integer_division(expr->op)) return division(expr, form);
  std::vector<Value> operands;
  for (Expr each : expr->operands()) {
    const bool is_random_key = expr->op >= ir::Op::Rand && operands.size() < 2;
    const bool is_uniform_condition = expr->op == ir::Op::Select && operands.empty() && !varies(each);
    operands.push_back(
        in_form(is_random_key ? context_.cast(ir::Type::U32, each) : each, is_uniform_condition ? Form::Scalar : form));
  }
  if (plan_.forbids_fusing && is_float(expr->type) && (expr->op == ir::Op::Add || expr->op == ir::Op::Sub)) {
    if (expr->op == ir::Op::Sub) operands[1] = make_.apply(ir::Op::Neg, {operands[1]});
    return make_.node({Op::UnfusedAdd, operands[0]->type, operands});
  }
  return make_.apply(expr->op, expr->type, std::move(operands));
}

Value Vectorizer::division(Expr expr, Form form) {
  Expr dividend = expr->operand(0);
  Expr divisor = expr->operand(1);
  const bool is_quotient = expr->op == ir::Op::FloorDiv || expr->op == ir::Op::TruncDiv;
  const bool rounds_down = expr->op == ir::Op::FloorDiv || expr->op == ir::Op::FloorMod;
  const auto is_nonnegative = [&](Expr each) {
    if (is_unsigned(each->type) || facts_.range(each).low >= 0) return true;
    return each->type == ir::Type::I64 && facts_.proves_at_most(context_.integer(0), each);
  };
  const std::int64_t constant = as_integer(divisor).value_or(0);
  const bool has_no_signs = is_nonnegative(dividend) && is_nonnegative(divisor);
  Value numerator = in_form(dividend, form);
  if (constant > 0 && std::has_single_bit(static_cast<ir::Bits>(constant)) && (rounds_down || has_no_signs)) {
    if (!is_quotient)
      return make_.apply(ir::Op::And, {numerator, in_form(context_.integer(constant - 1, expr->type), form)});
    return make_.node({.op = Op::ShiftRight,
                       .type = numerator->type,
                       .operands = {numerator},
                       .immediate = std::countr_zero(static_cast<ir::Bits>(constant))});
  }
  const ir::Type type = has_no_signs ? unsigned_twin(expr->type) : expr->type;
  numerator = dividend->op == ir::Op::Constant ? in_form(context_.constant(type, dividend->bits), form)
                                               : make_.cast(type, numerator);
  // LLVM itself multiplies in place of a scalar division by a constant.
  if (form == Form::Vector && !varies(divisor) && is_enabled(settings_, technique::kMultiplyToDivide)) {
    return make_.cast(expr->type,
                      make_.node({Op::DivideBy, numerator->type, {numerator, divider(divisor, type)}, expr->op}));
  }
  Value denominator = make_.cast(type, in_form(constant > 0 ? context_.integer(constant, type) : divisor, form));
  return make_.cast(expr->type, make_.apply(expr->op, {numerator, denominator}));
}

Value Vectorizer::divider(Expr divisor, ir::Type type) {
  Expr key = divisor->op == ir::Op::Constant ? context_.constant(type, divisor->bits) : context_.cast(type, divisor);
  if (Value known = scopes_.find(key, Form::Divider)) return known;
  Value prepared = make_.node({Op::Divider, {type}, {scalar(key)}});
  Value result = define(scopes_.place_for(scopes_.level_of(prepared), false), "", prepared);
  scopes_.remember(key, Form::Divider, result);
  return result;
}

}  // namespace lanewise::vectorize
