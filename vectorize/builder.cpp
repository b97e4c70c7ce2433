#include "vectorize/builder.h"

namespace lanewise::vectorize {

Value Builder::node(Node node) {
  node.id = static_cast<std::uint32_t>(function_.nodes.size());
  return &function_.nodes.emplace_back(std::move(node));
}

Value Builder::constant(ir::Type type, ir::Bits bits) {
  return node({.op = Op::Constant, .type = {type}, .constants = {bits}});
}

Value Builder::variable(std::string name, Type type) {
  return node({.op = Op::Variable, .type = type, .name = std::move(name)});
}

Value Builder::apply(ir::Op op, ir::Type element, std::vector<Value> operands) {
  const Type type{element, operands.back()->type.lanes};
  return node({.op = Op::Elementwise, .type = type, .operands = std::move(operands), .scalar_op = op});
}

Value Builder::apply(ir::Op op, std::vector<Value> operands) {
  const ir::Type element = is_comparison(op) ? ir::Type::Bool : operands.back()->type.element;
  return apply(op, element, std::move(operands));
}

Value Builder::cast(ir::Type element, Value value) {
  return value->type.element == element ? value : apply(ir::Op::Cast, element, {value});
}

Value Builder::guarded(Value condition, Value chosen, Value otherwise) {
  return node({Op::Guarded, chosen->type, {condition, chosen, otherwise}});
}

Value Builder::broadcast(Value scalar, int lanes) {
  return lanes == 1 ? scalar : node({Op::Broadcast, {scalar->type.element, lanes}, {scalar}});
}

Value Builder::ramp(Value first, int lanes) { return node({Op::Ramp, {first->type.element, lanes}, {first}}); }

Value Builder::shuffle(std::vector<int> sources, std::vector<Value> vectors) {
  const Type type{vectors[0]->type.element, static_cast<int>(sources.size())};
  return node({.op = Op::Shuffle, .type = type, .operands = std::move(vectors), .sources = std::move(sources)});
}

Value Builder::extract(Value vector, Value lane) { return node({Op::Extract, {vector->type.element}, {vector, lane}}); }

Value Builder::query(Op op, Value mask) { return node({op, {op == Op::Any ? ir::Type::Bool : ir::Type::I64}, {mask}}); }

Value Builder::load(Op op, const Buffer* buffer, int lanes, std::vector<Value> operands) {
  std::erase(operands, nullptr);
  return node({.op = op, .type = {buffer->element, lanes}, .operands = std::move(operands), .buffer = buffer});
}

}  // namespace lanewise::vectorize
