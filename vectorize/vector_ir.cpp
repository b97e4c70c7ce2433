#include "vectorize/vector_ir.h"

namespace lanewise::vectorize {
namespace {

std::vector<Value*> operands_or_nulls(Stmt& stmt) {
  if (auto* let = stmt.as<Let>()) return {&let->value};
  if (auto* assign = stmt.as<Assign>()) return {&assign->variable, &assign->value};
  if (auto* store = stmt.as<Store>()) return {&store->offset, &store->spacing, &store->value, &store->mask};
  if (auto* prefetch = stmt.as<Prefetch>()) return {&prefetch->offset};
  if (auto* copy = stmt.as<Transpose>())
    return {&copy->from_offset, &copy->from_stride, &copy->to_offset, &copy->to_stride, &copy->rows, &copy->columns};
  if (auto* allocate = stmt.as<Allocate>()) return {&allocate->length};
  if (auto* acquire = stmt.as<Acquire>()) return {&acquire->length};
  if (auto* groups = stmt.as<AddGroups>()) return {&groups->a, &groups->b};
  if (auto* fail = stmt.as<Fail>()) return {&fail->value, &fail->limit};
  if (auto* branch = stmt.as<If>()) return {&branch->condition};
  if (auto* loop = stmt.as<For>()) return {&loop->range.begin, &loop->range.end};
  if (auto* parallel = stmt.as<Parallel>()) return {&parallel->count, &parallel->grain};
  if (auto* yield = stmt.as<Yield>()) return {&yield->value};
  std::vector<Value*> operands;
  if (auto* accumulate = stmt.as<Accumulate>()) {
    operands = {&accumulate->mask};
    for (Value& operand : accumulate->operands) operands.push_back(&operand);
  }
  if (auto* nest = stmt.as<CollapsedFor>()) {
    operands = {&nest->first, &nest->stop};
    for (Range& range : nest->ranges) operands.insert(operands.end(), {&range.begin, &range.end});
    for (Value& trips : nest->trips) operands.push_back(&trips);
  }
  return operands;
}

}  // namespace

std::vector<Value*> operands_of(Stmt& stmt) {
  std::vector<Value*> operands = operands_or_nulls(stmt);
  std::erase_if(operands, [](const Value* operand) { return *operand == nullptr; });
  return operands;
}

std::vector<Block*> blocks_of(Stmt& stmt) {
  if (auto* branch = stmt.as<If>()) return {&branch->then_body, &branch->else_body};
  if (auto* loop = stmt.as<For>()) return {&loop->body};
  if (auto* nest = stmt.as<CollapsedFor>()) return {&nest->body};
  if (auto* parallel = stmt.as<Parallel>()) return {&parallel->body};
  if (auto* outline = stmt.as<Outline>()) return {&outline->body};
  if (auto* scope = stmt.as<Scope>()) return {&scope->body};
  return {};
}

void for_each_node(Value value, const std::function<void(Value)>& visit) {
  for (Value operand : value->operands) for_each_node(operand, visit);
  visit(value);
}

}  // namespace lanewise::vectorize
