#include "codegen/print_values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "ir/error.h"

namespace lanewise::codegen {
namespace {

using vectorize::Node;
using vectorize::Op;

bool is_operator(ir::Op op) {
  const std::string_view function = info(op).vec_function;
  return !function.empty() && (function[0] < 'a' || function[0] > 'z');
}

std::string_view logical_symbol(ir::Op op) {
  switch (op) {
    case ir::Op::Not: return "!";
    case ir::Op::Xor: return "!=";
    case ir::Op::And: return "&&";
    case ir::Op::Or: return "||";
    default: return info(op).vec_function;
  }
}

std::string_view result_method(ir::ReduceKind kind, int position) {
  constexpr std::array<std::string_view, 3> kStatistics{"mean", "m2", "count"};
  if (kind == ir::ReduceKind::Welford) return kStatistics.at(position);
  return position == 0 ? "value" : "position";
}

/// C++ computes in `int` with anything narrower.
Text undo_promotion(vectorize::Type type, const Text& result) {
  const bool is_promoted = !type.is_vector() && is_integer(type.element) && size_of(type.element) < 4;
  return is_promoted ? call(name_of(type.element), {result}) : result;
}

Text constant(const Node* value) {
  if (!value->type.is_vector()) return typed_literal(value->type.element, value->constants[0]);
  std::vector<Text> lanes;
  lanes.reserve(value->constants.size());
  for (const ir::Bits bits : value->constants) lanes.push_back(plain_literal(value->type.element, bits));
  return call(type_name(value->type) + "::of", lanes);
}

}  // namespace

Text ValuePrinter::plain(const Node* value) const {
  return is_scalar_constant(value) ? plain_literal(value->type.element, value->constants[0]) : typed(value);
}

Text ValuePrinter::typed(const Node* value) const {
  const auto operand = [&](std::size_t position) { return typed(value->operands[position]); };
  switch (value->op) {
    case Op::Constant: return constant(value);
    case Op::Variable: return name(value);
    case Op::Elementwise: return elementwise(value);
    case Op::UnfusedAdd: return call("unfused_sum", operands(value));
    case Op::ShiftRight: return undo_promotion(value->type, infix(operand(0), ">>", number(value->immediate)));
    case Op::DivideBy: return call(info(value->scalar_op).vec_function, operands(value));
    case Op::Guarded: return conditional(operand(0), operand(1), operand(2));
    case Op::Broadcast: return call(type_name(value->type), operands(value));
    case Op::Ramp: return call(type_name(value->type) + "::arange", {plain(value->operands[0]), number(1)});
    case Op::Shuffle: return call(fmt::format("shuffle<{}>", fmt::join(value->sources, ", ")), operands(value));
    case Op::Extract: return subscript(operand(0), plain(value->operands[1]));
    case Op::PrefixMask: return call(type_name(value->type) + "::first", {plain(value->operands[0])});
    case Op::Any: return call("any", operands(value));
    case Op::FirstLane: return call("first_lane", operands(value));
    case Op::LastLane: return call("last_lane", operands(value));
    case Op::Load:
    case Op::LoadGroups:
    case Op::LoadStrided:
    case Op::LoadWindow:
    case Op::LoadLanes:
    case Op::Gather: return load(value);
    case Op::Result:
      return member(name(value->accumulator), result_method(value->accumulator->kind, value->immediate), {});
    case Op::Divider: break;
  }
  throw ir::InternalError("a divider has no variable");
}

std::vector<Text> ValuePrinter::operands(const Node* value, std::size_t first) const {
  std::vector<Text> texts;
  for (std::size_t position = first; position < value->operands.size(); ++position)
    texts.push_back(typed(value->operands[position]));
  return texts;
}

Text ValuePrinter::elementwise(const Node* value) const {
  const ir::Op op = value->scalar_op;
  if (is_operator(op)) return operator_call(value);
  if (op != ir::Op::Cast && op != ir::Op::Bitcast) return call(info(op).vec_function, operands(value));
  const std::string_view type = name_of(value->type.element);
  const bool is_built_in = op == ir::Op::Cast && !value->type.is_vector() &&
                           is_integer(value->operands[0]->type.element) && !is_half(value->type.element);
  return call(is_built_in ? std::string(type) : fmt::format("{}<{}>", info(op).vec_function, type), operands(value));
}

Text ValuePrinter::operator_call(const Node* value) const {
  const bool is_logic = value->operands[0]->type.element == ir::Type::Bool;
  const std::string_view symbol =
      is_logic && !value->type.is_vector() ? logical_symbol(value->scalar_op) : info(value->scalar_op).vec_function;
  if (value->operands.size() == 1) return undo_promotion(value->type, prefix(symbol, typed(value->operands[0])));
  // Beside an operand that has the type, an operator converts a constant and broadcasts a scalar by itself.
  const auto beside = [&](const Node* each, const Node* other) {
    if (is_logic || other->op == Op::Broadcast || is_scalar_constant(other)) return typed(each);
    return plain(each->op == Op::Broadcast ? each->operands[0] : each);
  };
  const Node* left = value->operands[0];
  const Node* right = value->operands[1];
  return undo_promotion(value->type, infix(beside(left, right), symbol, beside(right, left)));
}

Text ValuePrinter::address(const vectorize::Buffer* buffer, const Node* offset) const {
  return is_zero(offset) ? name(buffer) : infix(name(buffer), "+", plain(offset));
}

std::vector<Text> ValuePrinter::contiguous(const vectorize::Buffer* buffer, const Node* offset,
                                           const Node* mask) const {
  std::vector<Text> arguments{address(buffer, offset)};
  if (mask != nullptr) arguments.push_back(plain(mask->op == Op::PrefixMask ? mask->operands[0] : mask));
  return arguments;
}

Text ValuePrinter::load(const Node* value) const {
  const vectorize::Buffer* buffer = value->buffer;
  const std::vector<vectorize::Value>& each = value->operands;
  if (value->op == Op::LoadGroups) {
    return call(value->type.is_vector() ? fmt::format("load_groups<{}>", value->type.lanes) : "load_group",
                contiguous(buffer, each[0], each.size() > 1 ? each[1] : nullptr));
  }
  if (!value->type.is_vector()) return subscript(name(buffer), plain(each[0]));
  if (value->op == Op::Load)
    return call(type_name(value->type) + "::loadu", contiguous(buffer, each[0], each.size() > 1 ? each[1] : nullptr));
  if (value->op == Op::LoadStrided)
    return call(fmt::format("load_strided<{}>", value->type.lanes), {address(buffer, each[0]), plain(each[1])});
  if (value->op == Op::LoadWindow) {
    std::vector<Text> arguments = operands(value, 2);
    arguments.insert(arguments.begin(), {name(buffer), plain(each[0]), plain(each[1])});
    return call(fmt::format("gather_near<{}{}>", value->immediate, value->descending ? ", true" : ""), arguments);
  }
  std::vector<Text> arguments = operands(value, 1);
  arguments.insert(arguments.begin(), address(buffer, each[0]));
  return call(value->op == Op::Gather ? "gather" : "load_lanes", arguments);
}

}  // namespace lanewise::codegen
