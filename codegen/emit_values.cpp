// Expressions.

#include <fmt/format.h>

#include <bit>

#include "codegen/emitter.h"
#include "ir/analysis/pure_function.h"
#include "ir/error.h"

namespace lanewise::codegen {
namespace {

using ir::Expr;
using ir::Op;
using ir::Type;
namespace technique = heuristics::technique;

/// Longer texts get a line and a name of their own.
constexpr std::size_t kMaxInlineLength = 56;

bool is_operator(Op op) {
  const std::string_view function = info(op).vec_function;
  return !function.empty() && (function[0] < 'a' || function[0] > 'z');
}

Type unsigned_like(Type type) { return is_signed(type) ? static_cast<Type>(static_cast<int>(type) + 4) : type; }

}  // namespace

Text Emitter::scalar(const ir::Polynomial& polynomial) {
  return polynomial.is_constant() ? number(polynomial.constant()) : scalar(facts_.algebra().expr(polynomial)).text;
}

Value Emitter::vector(Expr expr) {
  if (varies(expr)) return value(expr, Form::Vector);
  const Value uniform = scalar(expr);
  return {call(type_name(expr->type, lane_count()), {uniform.text}), uniform.level};
}

Value Emitter::value(Expr expr, Form form) {
  if (expr->op == Op::Constant) return {typed_literal(expr->type, expr->bits), 0};
  Value result;
  if (const Value* known = scopes_.find(expr, form)) {
    result = *known;
  } else {
    const Scopes::Origin origin(scopes_, expr->line);
    // The level of a value is the deepest among all those that it asks for.
    const std::size_t outer_level = std::exchange(operand_level_, form == Form::Vector ? lanes_->level : 0);
    const bool loads = expr->op == Op::Load || expr->op == Op::If;
    const Text text = loads ? load(expr, form) : operation(expr, form);
    result = settle(expr, form, {text, std::exchange(operand_level_, outer_level)}, loads);
  }
  operand_level_ = std::max(operand_level_, result.level);
  return result;
}

/// Gives a value a line of its own, as far out as it can go, unless it reads better inside its one use.
Value Emitter::settle(Expr expr, Form form, Value computed, bool loads) {
  const std::size_t place = scopes_.place_for(computed.level, loads);
  const bool is_short = computed.text.text.size() <= kMaxInlineLength;
  const bool is_name =
      computed.text.binding == Binding::Tight && computed.text.text.find_first_of("([") == std::string::npos;
  const bool used_once = !uses_.contains(expr) ? expr->op == Op::Cast : uses_[expr] == 1;
  const bool is_trivial = form == Form::Scalar && expr->name.empty() &&
                          (is_index_arithmetic(expr) ||
                           (expr->op == Op::Cast && is_integer(expr->type) && is_integer(expr->operand(0)->type)));
  if (is_name || (is_trivial && computed.text.text.size() <= 2 * kMaxInlineLength)) {
    // Such text is as cheap as a name, and LLVM moves it out of loops by itself.
  } else if (used_once && is_short && !(form == Form::Scalar && expr->type == Type::I64) && expr->name.empty() &&
             place == scopes_.innermost()) {
    computed.level = place;
  } else {
    const std::string type = type_name(expr->type, form == Form::Vector ? lane_count() : 1);
    computed = {define(place, expr->op == Op::Variable ? expr->name + "_lanes" : expr->name, type, computed.text),
                place};
  }
  scopes_.remember(expr, form, computed);
  return computed;
}

Text Emitter::define(std::size_t level, std::string_view name, const std::string& type, const Text& text) {
  std::string unique = scopes_.name_at(level, name);
  scopes_.add_at(level, {fmt::format("const {} {} = {};", type, unique, text.text)});
  return {std::move(unique)};
}

/// An expression whose lanes are known while compiling, or differ from the first lane by known amounts.
std::optional<Text> Emitter::lane_pattern(Expr expr) {
  const ir::LaneGroup& group = lanes_->group;
  Expr variable = lanes_->shapes.variable();
  const std::string type = type_name(expr->type, group.lanes);
  if (expr == variable || (expr->op == Op::Cast && expr->type == Type::I32 && expr->operand(0) == variable)) {
    return call(type + "::arange", {scalar(expr).text, number(1)});
  }
  if (expr->sources != ir::kFromLoops || !target_.prices.rules.shuffles || (is_float(expr->type) && settings_.contract))
    return std::nullopt;
  Expr wide =
      expr->op == Op::Cast && expr->type == Type::I32 && expr->operand(0)->type == Type::I64 ? expr->operand(0) : expr;
  const auto periodicity = lanes_->shapes.periodicity(wide);
  if (!periodicity || periodicity->period == 1 || !group.knows_phase(periodicity->period)) return std::nullopt;
  const auto function = ir::PureFunction::of(expr);
  if (!function) return std::nullopt;
  const std::int64_t first = ir::floor_mod(group.residue, periodicity->period);
  std::vector<Text> lanes;
  for (int lane = 0; lane < group.lanes; ++lane) {
    const ir::Bits bits = (*function)(first + lane);
    lanes.push_back(
        plain_literal(expr->type, periodicity->shift == 0 ? bits : wrap_to(expr->type, bits - (*function)(first))));
  }
  const Text pattern = call(type + "::of", lanes);
  return periodicity->shift == 0 ? pattern : infix(pattern, "+", scalar(expr).text);
}

Text Emitter::operation(Expr expr, Form form) {
  if (form == Form::Vector) {
    if (auto pattern = lane_pattern(expr)) return std::move(*pattern);
    if (Expr narrowed = is_enabled(settings_, technique::kNarrowing) ? lanes_->narrower.rewrite(expr) : nullptr) {
      if (!uses_.contains(narrowed)) uses_[narrowed] = 1;
      return vector(narrowed).text;
    }
  }
  if (expr->op == Op::Variable) throw ir::InternalError("the variable " + expr->name + " is used outside its scope");
  const auto operand = [&](Expr each) { return form == Form::Vector ? vector(each).text : scalar(each).text; };
  if (plan_.forbids_fusing && is_float(expr->type) && (expr->op == Op::Add || expr->op == Op::Sub)) {
    const Text first = operand(expr->operand(0));
    const Text second = operand(expr->operand(1));
    return call("unfused_sum", {first, expr->op == Op::Add ? second : prefix("-", second)});
  }
  if (is_operator(expr->op)) return operator_call(expr, form);
  if (is_integer_division(expr->op)) return division(expr, form);
  if (expr->op == Op::Cast || expr->op == Op::Bitcast) {
    Expr source = expr->operand(0);
    const bool is_plain =
        form == Form::Scalar && expr->op == Op::Cast && is_integer(source->type) && !is_half(expr->type);
    return call(is_plain ? std::string(name_of(expr->type))
                         : fmt::format("{}<{}>", info(expr->op).vec_function, name_of(expr->type)),
                {operand(source)});
  }
  std::vector<Text> arguments;
  for (Expr each : expr->operands()) {
    const bool is_random_key = expr->op >= Op::Rand && arguments.size() < 2;
    if (expr->op == Op::Select && arguments.empty()) {
      arguments.push_back(form == Form::Vector ? natural(each).text : scalar(each).text);
    } else {
      arguments.push_back(operand(is_random_key ? context_.cast(Type::U32, each) : each));
    }
  }
  return call(info(expr->op).vec_function, arguments);
}

Text Emitter::operator_call(Expr expr, Form form) {
  const Type type = expr->operand(0)->type;
  const bool is_scalar_logic = type == Type::Bool && form == Form::Scalar;
  const auto operand = [&](std::size_t position) {
    Expr each = expr->operand(position);
    Expr other = expr->operand(expr->arity - 1 - position);
    if (each->op == Op::Constant && other->op != Op::Constant && type != Type::Bool)
      return plain_literal(type, each->bits);
    if (form == Form::Scalar) return scalar(each).text;
    return type == Type::Bool ? vector(each).text : natural(each).text;
  };
  std::string_view symbol = info(expr->op).vec_function;
  if (is_scalar_logic) {
    if (expr->op == Op::Not) symbol = "!";
    if (expr->op == Op::Xor) symbol = "!=";
    if (expr->op == Op::And || expr->op == Op::Or) symbol = expr->op == Op::And ? "&&" : "||";
  }
  const Text first = operand(0);
  const Text result = expr->arity == 1 ? prefix(symbol, first) : infix(first, symbol, operand(1));
  // C++ computes in `int` with anything narrower.
  return form == Form::Scalar && is_integer(expr->type) && size_of(type) < 4 ? call(name_of(type), {result}) : result;
}

Text Emitter::division(Expr expr, Form form) {
  Expr dividend = expr->operand(0);
  Expr divisor = expr->operand(1);
  const auto operand = [&](Expr each) { return form == Form::Vector ? vector(each).text : scalar(each).text; };
  const std::string_view function = info(expr->op).vec_function;
  const bool is_quotient = expr->op == Op::FloorDiv || expr->op == Op::TruncDiv;
  const bool rounds_down = expr->op == Op::FloorDiv || expr->op == Op::FloorMod;
  const auto is_nonnegative = [&](Expr each) {
    if (is_unsigned(each->type) || facts_.range(each).low >= 0) return true;
    return each->type == Type::I64 && facts_.proves_at_most(context_.integer(0), each);
  };
  const std::int64_t constant = as_integer(divisor).value_or(0);
  const bool has_no_signs = is_nonnegative(dividend) && is_nonnegative(divisor);
  if (constant > 0 && std::has_single_bit(static_cast<ir::Bits>(constant)) && (rounds_down || has_no_signs)) {
    const Text result =
        is_quotient ? infix(operand(dividend), ">>", number(std::countr_zero(static_cast<ir::Bits>(constant))))
                    : infix(operand(dividend), "&", plain_literal(expr->type, static_cast<ir::Bits>(constant - 1)));
    return form == Form::Scalar && size_of(expr->type) < 4 ? call(name_of(expr->type), {result}) : result;
  }
  const Type type = has_no_signs ? unsigned_like(expr->type) : expr->type;
  const auto convert = [&](Type to, const Text& text) {
    return type == expr->type ? text : form == Form::Vector ? cast_to(to, text) : call(name_of(to), {text});
  };
  const Text numerator = convert(type, operand(dividend));
  // LLVM itself multiplies in place of a scalar division by a constant.
  const bool multiplies =
      form == Form::Vector && !varies(divisor) && is_enabled(settings_, technique::kMultiplyToDivide);
  return convert(expr->type, call(function, {numerator, multiplies     ? divider(divisor, type)
                                                        : constant > 0 ? operand(context_.integer(constant, type))
                                                                       : convert(type, operand(divisor))}));
}

Text Emitter::divider(Expr divisor, Type type) {
  Expr key = divisor->op == Op::Constant ? context_.constant(type, divisor->bits) : context_.cast(type, divisor);
  const Value* known = scopes_.find(key, Form::Divider);
  const Value result = known != nullptr ? *known : define_divider(key, divisor);
  operand_level_ = std::max(operand_level_, result.level);
  return result.text;
}

/// `key` is `divisor` in the type of the division.
Value Emitter::define_divider(Expr key, Expr divisor) {
  const Value amount = scalar(key);
  const std::size_t place = scopes_.place_for(amount.level, false);
  const auto constant = as_integer(divisor);
  const Text name{scopes_.name_at(place, constant ? fmt::format("by_{}", *constant) : "by_" + divisor->name)};
  scopes_.add_at(place, {fmt::format("{} Divider<{}> {}{{{}}};", divisor->op == Op::Constant ? "constexpr" : "const",
                                     name_of(key->type), name.text, amount.text.text)});
  scopes_.remember(key, Form::Divider, {name, place});
  return {name, place};
}

}  // namespace lanewise::codegen
