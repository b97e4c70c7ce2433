#include "ir/analysis/pure_function.h"

#include <algorithm>
#include <utility>

#include "ir/analysis/walk.h"
#include "ir/evaluate.h"

namespace lanewise::ir {
namespace {

constexpr std::size_t kMaxSteps = 48;

}  // namespace

std::optional<PureFunction> PureFunction::of(Expr expr) {
  if (expr->sources != kFromLoops || expr->depth > kMaxSteps) return std::nullopt;
  PureFunction function;
  bool possible = true;
  std::unordered_set<Expr> seen;
  for_each_node(expr, seen, [&](Expr node) {
    possible = possible && function.steps_.size() < kMaxSteps && info(node->op).exact;
    if (node->op == Op::Variable) possible = possible && std::exchange(function.variable_, node) == nullptr;
    if (!possible) return;
    Step step{.node = node};
    for (std::size_t position = 0; position < node->arity; ++position) {
      const auto found = std::ranges::find(function.steps_, node->operand(position), &Step::node);
      step.operands[position] = static_cast<std::size_t>(found - function.steps_.begin());
    }
    function.steps_.push_back(step);
  });
  return possible ? std::optional(std::move(function)) : std::nullopt;
}

Bits PureFunction::operator()(std::int64_t argument) const {
  std::array<Bits, kMaxSteps> values{};
  for (std::size_t at = 0; at < steps_.size(); ++at) {
    const auto& [node, positions] = steps_[at];
    if (node->arity == 0) {
      values[at] = node == variable_ ? static_cast<Bits>(argument) : node->bits;
      continue;
    }
    std::array<Bits, 4> operands{};
    std::ranges::transform(positions, operands.begin(), [&](std::size_t position) { return values[position]; });
    values[at] = evaluate_operation(node, {operands.data(), node->arity});
  }
  return values[steps_.size() - 1];
}

}  // namespace lanewise::ir
