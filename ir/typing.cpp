#include "ir/typing.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ir/error.h"
#include "ir/scalar.h"
#include "ir/scan.h"
#include "ir/suggest.h"

namespace lanewise::ir {
namespace {

constexpr std::array<std::string_view, 10> kReductionNames{
    "reduce_sum", "reduce_prod",   "reduce_min",    "reduce_max",     "reduce_any",
    "reduce_xor", "reduce_argmin", "reduce_argmax", "reduce_welford", "reduce_dot"};
constexpr std::string_view kBitcastPrefix = "bitcast_";

bool holds(Type type, const Literal& literal) {
  const bool negative = literal.value < 0;
  if (type == Type::Bool) return !negative && literal.magnitude <= 1;
  const Bits most = ~Bits{0} >> (64 - 8 * size_of(type) + (is_signed(type) ? 1 : 0));
  return negative ? is_signed(type) && literal.magnitude - 1 <= most : literal.magnitude <= most;
}

/// What to write when an operation does not take `type`.
std::string advice(Op op, Type type) {
  if (is_half(type)) return ", which is for storage; compute in f32(...)";
  if (op == Op::Div && is_integer(type)) return "; write '//' to round down, or cast with f32(...)";
  if (op == Op::FloorDiv && is_float(type)) return "; write floor(a / b)";
  if (op == Op::FloorMod && is_float(type)) return "; write fmod(a, b)";
  if (op == Op::Xor && is_float(type)) return "; for a power, write pow(a, b)";
  if (op == Op::And || op == Op::Or) return "; put each comparison in parentheses: (a < b) & (c < d)";
  if (info(op).accepts == type_set(Type::I64)) return "; cast with i64(...)";
  if ((info(op).accepts & type_set(Type::I32)) == 0) return "; cast with f32(...), or write a literal as 1.0";
  return "; cast with i32(...)";
}

void check_count(std::string_view name, std::size_t expected, std::size_t given) {
  if (expected == given) return;
  throw Error(fmt::format("'{}' takes {} operand{}, not {}", name, expected, expected == 1 ? "" : "s", given));
}

void check_alike(std::string_view what, std::span<const Expr> operands) {
  const Type first = operands[0]->type;
  for (Expr operand : operands) {
    if (operand->type == first) continue;
    throw Error(fmt::format("{} must have one type, not {} and {}; write a cast such as {}(...)", what, name_of(first),
                            name_of(operand->type), name_of(std::max(first, operand->type))));
  }
}

void check_operands(Op op, std::span<const Expr> operands) {
  const OpInfo& row = info(op);
  if (op == Op::If || op == Op::Select) {
    check_type(operands[0], Type::Bool, "a condition");
    return op == Op::If ? check_sides(operands[1], operands[2])
                        : check_alike("the choices of 'select'", operands.last(2));
  }
  if (op == Op::Ldexp) {
    check_type(operands[1], Type::I32, "the second operand of 'ldexp'");
  } else if (std::ranges::any_of(operands, [&](Expr operand) { return operand->type != operands[0]->type; })) {
    check_alike(fmt::format("the operands of '{}'", row.name), operands);
  }
  const Type type = operands[0]->type;
  if ((row.accepts & type_set(type)) != 0) return;
  throw Error(fmt::format("'{}' does not take {}{}", row.name, name_of(type), advice(op, type)));
}

void check_bitcast(Type from, Type to) {
  if (size_of(from) == size_of(to)) return;
  throw Error(fmt::format("a bitcast keeps the width, but {} has {} bits and {} has {}", name_of(from),
                          8 * size_of(from), name_of(to), 8 * size_of(to)));
}

std::optional<Op> operation_named(std::string_view name) {
  const auto found = std::ranges::find(all_ops(), name, &OpInfo::name);
  return name.empty() || found == all_ops().end() ? std::nullopt : std::optional(found->op);
}

/// The type that a cast or bitcast of this name gives.
std::optional<Type> conversion_named(std::string_view name) {
  return type_named(name.substr(name.starts_with(kBitcastPrefix) ? kBitcastPrefix.size() : 0));
}

void check_factors(Type sum, Expr a, Expr b) {
  const auto is_narrow_integer = [](Expr factor) { return is_integer(factor->type) && size_of(factor->type) < 4; };
  if (!is_narrow_integer(a) || !is_narrow_integer(b)) check_type(b, a->type, "operand 2 of 'reduce_dot'");
  if (const Type product = result_types(ReduceKind::Dot, a->type)[0]; product != sum)
    throw Error(
        fmt::format("products of {} add up in {}, not in {}", name_of(a->type), name_of(product), name_of(sum)));
}

bool reduces(ReduceKind kind, Type type) {
  switch (kind) {
    case ReduceKind::Sum:
    case ReduceKind::Prod: return is_integer(type) || is_float(type);
    case ReduceKind::Any: return type == Type::Bool;
    case ReduceKind::Xor: return is_integer(type) || type == Type::Bool;
    case ReduceKind::Welford: return is_float(type);
    case ReduceKind::Dot: return type != Type::Bool;
    default: return !is_half(type);
  }
}

}  // namespace

Expr typed(Context& context, const Operand& operand, Type type) {
  if (!operand.is_literal()) return operand.expr();
  const Literal& literal = operand.literal();
  if (operand.is_truth()) return context.boolean(literal.magnitude != 0);
  if (is_real(type)) return context.constant(type, encode_float(type, literal.value));
  if (!literal.is_integer) {
    throw Error(
        fmt::format("the literal {:#} is not an integer that {} can hold; write an integer, or compute in floats",
                    literal.value, name_of(type)));
  }
  const bool negative = literal.value < 0;
  if (!holds(type, literal)) {
    throw Error(fmt::format("{} cannot hold the literal {}{}", name_of(type), negative ? "-" : "", literal.magnitude));
  }
  return context.constant(type, negative ? 0 - literal.magnitude : literal.magnitude);
}

Expr typed(Context& context, const Operand& operand) {
  return typed(context, operand, operand.literal().is_integer ? Type::I64 : Type::F32);
}

std::vector<Expr> typed_alike(Context& context, std::span<const Operand> operands) {
  Type type = Type::I64;
  for (const Operand& operand : operands) {
    if (!operand.is_literal() || operand.is_truth()) {
      type = typed(context, operand)->type;
      break;
    }
    if (!operand.literal().is_integer) type = Type::F32;
  }
  std::vector<Expr> result;
  result.reserve(operands.size());
  for (const Operand& operand : operands) result.push_back(typed(context, operand, type));
  return result;
}

Expr make_operation(Context& context, Op op, std::span<const Operand> operands) {
  if (info(op).name.empty() && op != Op::If)
    throw Error("constants, variables, loads and casts have calls of their own");
  check_count(op == Op::If ? "if" : info(op).name, static_cast<std::size_t>(info(op).arity), operands.size());
  std::vector<Expr> exprs;
  if (op == Op::If || op == Op::Select) {
    exprs = typed_alike(context, operands.last(2));
    exprs.insert(exprs.begin(), typed(context, operands[0]));
  } else if (op == Op::Ldexp) {
    exprs = {typed(context, operands[0], Type::F32), typed(context, operands[1], Type::I32)};
  } else {
    exprs = typed_alike(context, operands);
  }
  check_operands(op, exprs);
  return context.make(op, exprs);
}

Expr make_cast(Context& context, Type type, const Operand& operand) {
  if (type == Type::Bool && operand.is_literal()) return context.boolean(operand.literal().value != 0);
  const Expr value = typed(context, operand, type);
  return value->type == type ? value : context.cast(type, value);
}

Expr make_bitcast(Context& context, Type type, const Operand& operand) {
  const Expr value = typed(context, operand);
  check_bitcast(value->type, type);
  if (value->type == type) return value;
  // A `bool` is stored as 0 or 1 and is true when not 0, which is just what a cast does.
  return type == Type::Bool || value->type == Type::Bool ? context.cast(type, value) : context.bitcast(type, value);
}

bool is_function(std::string_view name) { return conversion_named(name) || operation_named(name); }

void refuse_function(std::string_view name) {
  if (name == "frexp") throw Error("'frexp' has two results; write 'm, e = frexp(x)'");
  if (reduction_named(name)) throw Error(fmt::format("a reduction is a statement; write 'name = {}(...)'", name));
  if (scan_named(name)) throw Error(fmt::format("a scan is a statement; write 'name = {}(...)'", name));
  if (name == "scan") throw Error("a scan is a statement; write 'name = scan(...) from (...) with (...) { ... }'");
  if (name == "sort") throw Error("a sort is a statement; write 'sort keys, payload count n'");
  if (name == "search" || name == "searchsorted")
    throw Error("write 'search_left(buffer, value)' or 'search_right(buffer, value)'");
  throw Error(fmt::format("unknown function {}{}", quoted(name), suggest_function(name)));
}

Expr make_call(Context& context, std::string_view name, std::span<const Operand> operands) {
  if (name == "-" && operands.size() == 1) return make_operation(context, Op::Neg, operands);
  if (const std::optional<Op> op = operation_named(name)) return make_operation(context, *op, operands);
  const std::optional<Type> type = conversion_named(name);
  if (!type) refuse_function(name);
  check_count(name, 1, operands.size());
  const bool keeps_bits = name.starts_with(kBitcastPrefix);
  return keeps_bits ? make_bitcast(context, *type, operands[0]) : make_cast(context, *type, operands[0]);
}

void check_node(Expr node) {
  const OpInfo& row = info(node->op);
  check_count(row.name, static_cast<std::size_t>(row.arity), node->arity);
  switch (node->op) {
    case Op::Constant:
      if (node->bits != read_scalar(node->type, &node->bits)) throw Error("a constant has bits beyond its type");
      return;
    case Op::Variable:
    case Op::Cast: return;
    case Op::Load: return check_type(node->operand(0), Type::I64, "a subscript");
    case Op::Bitcast: return check_bitcast(node->operand(0)->type, node->type);
    default: return check_operands(node->op, node->operands());
  }
}

void check_type(Expr expr, Type type, std::string_view role) {
  if (expr->type == type) return;
  throw Error(fmt::format("{} must be {}, not {}; write {}", role, name_of(type), name_of(expr->type),
                          type == Type::Bool ? "a comparison or bool(...)" : fmt::format("{}(...)", name_of(type))));
}

void check_sides(Expr then_value, Expr else_value) {
  check_alike("the sides of 'if'", std::array{then_value, else_value});
}

void check_store(const Store& store) {
  const Buffer& buffer = *store.buffer;
  if (buffer.kind == BufferKind::In) {
    throw Error(fmt::format("{} is an 'in' buffer, which is only read; declare it 'inout'", quoted(buffer.name)));
  }
  check_type(store.offset, Type::I64, "a subscript");
  if (store.value->type != buffer.type)
    check_type(store.value, buffer.type, "a value stored to " + quoted(buffer.name));
  if (store.adds && buffer.type == Type::Bool) throw Error("'+=' does not take bool; store 'true' under an 'if'");
}

bool can_fail(Expr node) {
  if (is_integer_division(node->op)) return node->operand(1)->op != Op::Constant || node->operand(1)->bits == 0;
  return node->op == Op::Load || node->op == Op::Index || node->op == Op::WrapIndex || node->op == Op::Randint;
}

std::string_view name_of(ReduceKind kind) { return kReductionNames.at(static_cast<std::size_t>(kind)); }

std::optional<ReduceKind> reduction_named(std::string_view name) {
  const auto* found = std::ranges::find(kReductionNames, name);
  if (found == kReductionNames.end()) return std::nullopt;
  return static_cast<ReduceKind>(found - kReductionNames.begin());
}

std::string suggest_function(std::string_view name) {
  if (std::string translation = suggest_translation(name); !translation.empty()) return translation;
  std::vector<std::string_view> known(kReductionNames.begin(), kReductionNames.end());
  for (const ReduceKind kind : {ReduceKind::Sum, ReduceKind::Prod, ReduceKind::Min, ReduceKind::Max})
    known.push_back(scan_name(kind));
  for (const OpInfo& row : all_ops()) {
    if (row.name.size() > 2) known.push_back(row.name);
  }
  for (const TypeInfo& row : kTypes) known.push_back(row.name);
  return suggest(name, known);
}

std::vector<Type> result_types(ReduceKind kind, Type type) {
  if (!reduces(kind, type)) {
    const Type wanted = is_half(type) || kind == ReduceKind::Welford ? Type::F32 : Type::I64;
    throw Error(fmt::format("'{}' does not take {}; cast with {}(...)", name_of(kind), name_of(type),
                            name_of(reduces(kind, wanted) ? wanted : Type::Bool)));
  }
  if (kind == ReduceKind::Welford) return {type, type, type};
  if (kind == ReduceKind::Dot && size_of(type) < 4) return {is_half(type) ? Type::F32 : Type::I32};
  if (kind == ReduceKind::ArgMin || kind == ReduceKind::ArgMax) return {type, Type::I64};
  return {type};
}

std::array<Expr, 2> factors(Context& context, std::span<const Operand> operands) {
  check_count(name_of(ReduceKind::Dot), 2, operands.size());
  const Type beside = typed(context, operands[operands[0].is_literal() ? 1 : 0])->type;
  return {typed(context, operands[0], beside), typed(context, operands[1], beside)};
}

void check_reduced(ReduceKind kind, Type type, std::span<const Expr> operands) {
  const std::vector<Type> types = result_types(kind, type);
  if (kind == ReduceKind::Dot && operands.size() == 2) return check_factors(type, operands[0], operands[1]);
  if (kind != ReduceKind::Welford) {
    check_count(name_of(kind), types.size(), operands.size());
  } else if (operands.size() != 1 && operands.size() != 3) {
    throw Error(
        fmt::format("'reduce_welford' takes a value, or a mean, m2 and count; not {} operands", operands.size()));
  }
  for (std::size_t position = 0; position < operands.size(); ++position) {
    check_type(operands[position], types[position], fmt::format("operand {} of '{}'", position + 1, name_of(kind)));
  }
}

}  // namespace lanewise::ir
