// The statements of a draft that no pass knows, since they expand into others: sorts and searches.

#include <algorithm>

#include "ir/draft.h"
#include "ir/error.h"
#include "ir/evaluate.h"
#include "ir/expand/search.h"
#include "ir/expand/sort.h"
#include "ir/limits.h"
#include "ir/suggest.h"
#include "ir/typing.h"

namespace lanewise::ir {

Expr Draft::constant_of(Expr expr, std::size_t& budget) {
  if (budget == 0 || can_fail(expr)) return nullptr;
  --budget;
  if (expr->op == Op::Constant) return expr;
  if (expr->op == Op::Variable) {
    const Expr definition = size_definitions_[expr];
    return definition != nullptr ? constant_of(definition, budget) : nullptr;
  }
  if (!info(expr->op).exact) return nullptr;
  std::vector<Bits> operands;
  for (Expr operand : expr->operands()) {
    const Expr constant = constant_of(operand, budget);
    if (constant == nullptr || !is_integer(constant->type)) return nullptr;
    operands.push_back(constant->bits);
  }
  return context().constant(expr->type, evaluate_operation(expr, operands));
}

Expr Draft::constant_of(Expr expr) {
  std::size_t budget = kMaxExtentOperations;
  return constant_of(expr, budget);
}

std::vector<Expr> Draft::independent_trips() {
  std::vector<Expr> all;
  for (const Frame& frame : frames_) {
    const auto* loop = frame.owner.as<For>();
    if (loop == nullptr || loop->variable->is_ordered) continue;
    const Expr trips = context().make(Op::Sub, {loop->end, loop->begin});
    const Expr constant = constant_of(trips);
    all.push_back(constant != nullptr ? constant : scopes_.require(trips) == Origin::Sizes ? trips : nullptr);
  }
  return all;
}

void Draft::all_or_nothing(const std::function<void()>& write) {
  const std::size_t depth = frames_.size();
  const std::size_t length = position();
  try {
    write();
  } catch (const Error&) {
    while (frames_.size() > depth) close();
    Block& body = frames_.back().body;
    body.erase(body.begin() + static_cast<std::ptrdiff_t>(length), body.end());
    unnamed_ = nullptr;
    throw;
  }
}

void Draft::sort(std::span<const Buffer* const> buffers, const std::optional<Operand>& count, bool descending,
                 const std::optional<Operand>& keep) {
  for (const Buffer* buffer : buffers) {
    scopes_.require(buffer);
    if (buffer->is_variable) throw Error(quoted(buffer->name) + " is a 'var', so it cannot be sorted");
    if (buffer->kind == BufferKind::In)
      throw Error(quoted(buffer->name) + " is an 'in' buffer, and a sort works in place; copy it to a 'local'");
    if (std::ranges::count(buffers, buffer) > 1) throw Error(quoted(buffer->name) + " is in this sort twice");
  }
  all_or_nothing([&] { expand::sort(*this, buffers, count, descending, keep); });
}

Expr Draft::search(const Buffer* buffer, const Operand& first, const std::optional<Operand>& count,
                   const Operand& value, bool right) {
  scopes_.require(buffer);
  if (buffer->is_variable) throw Error(quoted(buffer->name) + " is a 'var', so it cannot be searched");
  const Expr sought = admit(typed(context(), value, buffer->type));
  check_type(sought, buffer->type, "a value sought in " + quoted(buffer->name));
  Expr result = nullptr;
  all_or_nothing([&] { result = evaluate_now(expand::search(*this, buffer, first, count, sought, right)); });
  return result;
}

}  // namespace lanewise::ir
