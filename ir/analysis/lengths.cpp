#include "ir/analysis/lengths.h"

#include "ir/analysis/walk.h"
#include "ir/kernel.h"

namespace lanewise::ir {
namespace {

/// An extent in floating point, where it cannot wrap.
Expr unwrapped(Context& context, Expr extent, std::unordered_map<Expr, Expr>& known) {
  if (const auto found = known.find(extent); found != known.end()) return found->second;
  if (const auto constant = as_integer(extent)) return context.real(static_cast<double>(*constant), Type::F64);
  if (extent->op != Op::Add && extent->op != Op::Sub && extent->op != Op::Mul) return context.cast(Type::F64, extent);
  return known[extent] = context.make(extent->op, {unwrapped(context, extent->operand(0), known),
                                                   unwrapped(context, extent->operand(1), known)});
}

}  // namespace

std::vector<Check> length_checks(Facts& facts, const Buffer& buffer) {
  Context& context = facts.context();
  std::vector<Check> checks;
  Expr length = nullptr;
  std::unordered_set<Expr> seen;
  std::unordered_map<Expr, Expr> known;
  for (Expr extent : buffer.extents) {
    for_each_node(extent, seen, [&](Expr node) {
      if (!is_integer_division(node->op)) return;
      Expr is_nonzero = context.make(Op::Ne, {node->operand(1), context.integer(0, node->type)});
      if (facts.decide(is_nonzero) != true)
        checks.push_back({is_nonzero, CheckKind::Division, "", context.cast(Type::I64, node->operand(0))});
    });
    Expr count = unwrapped(context, extent, known);
    if (facts.float_range(count).low < 0) count = context.make(Op::Max, {count, context.real(0, Type::F64)});
    length = length == nullptr ? count : context.make(Op::Mul, {length, count});
  }
  constexpr auto kLimit = static_cast<double>(kMaxSize);
  if (buffer.is_small || facts.float_range(length).high <= kLimit) return checks;
  checks.push_back({context.make(Op::Le, {length, context.real(kLimit, Type::F64)}), CheckKind::Length, buffer.name});
  return checks;
}

}  // namespace lanewise::ir
