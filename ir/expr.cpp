#include "ir/expr.h"

#include <algorithm>
#include <bit>

namespace lanewise::ir {
namespace {

Type result_type(Op op, std::span<const Expr> operands) {
  switch (info(op).result) {
    case ResultRule::Bool: return Type::Bool;
    case ResultRule::I32: return Type::I32;
    case ResultRule::F32: return Type::F32;
    default: return operands[op == Op::If || op == Op::Select ? 1 : 0]->type;
  }
}

}  // namespace

std::optional<std::int64_t> as_integer(Expr expr) {
  if (expr->op != Op::Constant || !(is_integer(expr->type) || expr->type == Type::Bool)) return std::nullopt;
  const auto value = static_cast<std::int64_t>(expr->bits);
  if (expr->type == Type::U64 && value < 0) return std::nullopt;
  return value;
}

std::optional<double> as_float(Expr expr) {
  if (expr->op != Op::Constant || !is_float(expr->type)) return std::nullopt;
  if (expr->type == Type::F32) return std::bit_cast<float>(static_cast<std::uint32_t>(expr->bits));
  return std::bit_cast<double>(expr->bits);
}

std::size_t Context::Hash::operator()(Expr node) const {
  constexpr std::uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  std::uint64_t hash = (node->bits * kOddMultiplier) ^ (static_cast<std::uint64_t>(node->op) << 8U) ^
                       static_cast<std::uint64_t>(node->type);
  // Nothing walks the set, so an address does not reach any result.
  hash ^= std::hash<const Buffer*>()(node->buffer);
  for (Expr operand : node->operands()) hash = (std::rotl(hash, 23) ^ operand->id) * kOddMultiplier;
  return hash;
}

bool Context::Equal::operator()(Expr a, Expr b) const {
  return a->op == b->op && a->type == b->type && a->bits == b->bits && a->buffer == b->buffer && a->slots == b->slots;
}

Expr Context::intern(Node node, std::span<const Expr> operands) {
  for (Expr operand : operands) {
    node.slots.at(node.arity++) = operand;
    node.depth = std::max(node.depth, operand->depth + 1);
    node.sources |= operand->sources;
    node.variable_filter |= operand->variable_filter;
  }
  if (node.op == Op::Load) node.sources |= kFromLoads;
  if (const auto found = interned_.find(&node); found != interned_.end()) return *found;
  node.id = static_cast<std::uint32_t>(nodes_.size());
  return *interned_.insert(&nodes_.emplace_back(std::move(node))).first;
}

Expr Context::constant(Type type, Bits bits) { return intern({.op = Op::Constant, .type = type, .bits = bits}, {}); }

Expr Context::integer(std::int64_t value, Type type) { return constant(type, wrap_to(type, static_cast<Bits>(value))); }

Expr Context::real(double value, Type type) {
  if (type == Type::F32) return constant(type, std::bit_cast<std::uint32_t>(static_cast<float>(value)));
  return constant(type, std::bit_cast<Bits>(value));
}

Expr Context::variable(std::string name, Type type, Role role) {
  const auto id = static_cast<std::uint32_t>(nodes_.size());
  Node node{.op = Op::Variable, .type = type, .role = role, .id = id, .name = std::move(name)};
  // Loops are asked about most, so they get most of the filter, in turn.
  constexpr std::uint32_t kLoopBits = 48;
  const std::uint32_t bit = role == Role::Loop ? loop_count_++ % kLoopBits : kLoopBits + (id % (64 - kLoopBits));
  node.variable_filter = std::uint64_t{1} << bit;
  switch (role) {
    case Role::Size: node.sources = kFromSizes; break;
    case Role::Scalar: node.sources = kFromScalars; break;
    case Role::Loop: node.sources = kFromLoops; break;
    default: node.sources = kFromValues;
  }
  return &nodes_.emplace_back(std::move(node));
}

Expr Context::load(const Buffer* buffer, Expr offset) {
  return intern({.op = Op::Load, .type = buffer->type, .buffer = buffer}, {&offset, 1});
}

Expr Context::cast(Type type, Expr operand) { return intern({.op = Op::Cast, .type = type}, {&operand, 1}); }

Expr Context::bitcast(Type type, Expr operand) { return intern({.op = Op::Bitcast, .type = type}, {&operand, 1}); }

Expr Context::make(Op op, std::span<const Expr> operands) {
  return intern({.op = op, .type = result_type(op, operands)}, operands);
}

Expr Context::rebuild(Expr expr, std::span<const Expr> operands) {
  if (std::ranges::equal(expr->operands(), operands)) return expr;
  if (expr->op == Op::Load || expr->op == Op::Cast || expr->op == Op::Bitcast) {
    return intern({.op = expr->op, .type = expr->type, .buffer = expr->buffer}, operands);
  }
  return make(expr->op, operands);
}

}  // namespace lanewise::ir
