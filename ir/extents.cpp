#include "ir/extents.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/evaluate.h"
#include "ir/scalar.h"

namespace lanewise::ir {
namespace {

/// Whether an `i64` operation gave `result` only by wrapping.
bool wrapped(Op op, std::int64_t a, std::int64_t b, std::int64_t result) {
  const __int128 wide = a;
  switch (op) {
    case Op::Add: return wide + b != result;
    case Op::Sub: return wide - b != result;
    case Op::Mul: return wide * b != result;
    case Op::Neg: return -wide != result;
    case Op::Abs: return result < 0;
    case Op::FloorDiv:
    case Op::TruncDiv: return b == -1 && -wide != result;
    case Op::Shl: return b > 0 && wide << std::min<std::int64_t>(b, 64) != result;
    case Op::Pow: return b > 0 && std::abs(std::pow(static_cast<long double>(a), b)) >= 0x1p63L;
    default: return false;
  }
}

std::optional<Bits> evaluate(Expr expr, const SizeValues& sizes) {
  if (expr->op == Op::Variable || expr->op == Op::Load) {
    const auto found = sizes.find(expr);
    return found == sizes.end() ? std::nullopt : std::optional(static_cast<Bits>(found->second));
  }
  std::array<Bits, 4> operands{};
  for (std::size_t position = 0; position < expr->arity; ++position) {
    const std::optional<Bits> operand = evaluate(expr->operand(position), sizes);
    if (!operand) return std::nullopt;
    if (expr->op == Op::If) return evaluate(expr->operand(*operand != 0 ? 1 : 2), sizes);
    operands.at(position) = *operand;
  }
  if (is_integer_division(expr->op) && operands[1] == 0) return std::nullopt;
  const Bits result = evaluate_operation(expr, {operands.data(), expr->arity});
  if (expr->type == Type::I64 && wrapped(expr->op, static_cast<std::int64_t>(operands[0]),
                                         static_cast<std::int64_t>(operands[1]), static_cast<std::int64_t>(result))) {
    return std::nullopt;
  }
  return result;
}

}  // namespace

SizeValues size_values(const Kernel& kernel, std::span<void* const> arguments) {
  SizeValues sizes;
  for (std::size_t position = 0; position < kernel.params.size(); ++position) {
    const Expr variable = kernel.params[position].variable;
    if (variable == nullptr || variable->role != Role::Size) continue;
    sizes[variable] = static_cast<std::int64_t>(read_scalar(Type::I64, arguments[position]));
  }
  return sizes;
}

std::optional<std::int64_t> evaluate_extent(Expr extent, const SizeValues& sizes) {
  const std::optional<Bits> value = evaluate(extent, sizes);
  if (!value) return std::nullopt;
  return std::max<std::int64_t>(static_cast<std::int64_t>(*value), 0);
}

std::optional<std::vector<std::int64_t>> evaluate_extents(const Buffer& buffer, const SizeValues& sizes) {
  std::vector<std::int64_t> values;
  for (Expr extent : buffer.extents) {
    const std::optional<std::int64_t> value = evaluate_extent(extent, sizes);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

std::optional<std::int64_t> evaluate_length(const Buffer& buffer, const SizeValues& sizes) {
  const auto extents = evaluate_extents(buffer, sizes);
  if (!extents) return std::nullopt;
  if (std::ranges::count(*extents, 0) > 0) return 0;
  std::int64_t length = 1;
  for (const std::int64_t extent : *extents) {
    if (__builtin_mul_overflow(length, extent, &length) || length > kMaxSize) return std::nullopt;
  }
  return length;
}

}  // namespace lanewise::ir
