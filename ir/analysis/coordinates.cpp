#include "ir/analysis/coordinates.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/walk.h"

namespace lanewise::ir {

std::optional<RowAndColumn> split_offset(Facts& facts, const Polynomial& offset, const Polynomial& width) {
  if (width.is_zero() || !facts.is_exact(offset) || !facts.is_exact(width)) return std::nullopt;
  const auto [row, column] = offset.divide(width);
  // The division may leave the column whole rows off, as for `i * w + (w - 1 - j)`.
  std::vector<std::int64_t> carries{0, -1, 1};
  if (width.is_constant()) {
    const std::int64_t least = facts.tight_range(column).low;
    if (width.constant() < 0 || least < -kSmall) return std::nullopt;
    carries = {floor_div(least, width.constant())};
  }
  for (const std::int64_t carry : carries) {
    RowAndColumn split{row + carry, column - (width * carry)};
    if (!split.row.overflowed() && facts.proves_nonnegative(split.column) &&
        facts.proves_nonnegative(width - 1 - split.column))
      return split;
  }
  return std::nullopt;
}

std::optional<std::vector<Axis>> axes_of(Facts& facts, Element element, const std::vector<For>& loops) {
  Polynomial rest = facts.polynomial(element.offset);
  Polynomial stride = 1;
  std::vector<Axis> axes;
  while (!rest.is_zero()) {
    const auto loop =
        std::ranges::find(loops, stride, [&](const For& each) { return rest.split(each.variable).first; });
    if (loop == loops.end() || stride.is_zero() || as_integer(loop->begin) != 0) return std::nullopt;
    if ((loop->end->sources & ~kFromSizes) != 0 || as_integer(loop->end).value_or(1) < 1) return std::nullopt;
    axes.insert(axes.begin(), {loop->variable, facts.polynomial(loop->end), stride});
    rest = rest.split(loop->variable).second;
    stride = stride * axes.front().extent;
  }
  Polynomial length = 1;
  for (Expr extent : element.buffer->extents) length = length * facts.polynomial(extent);
  if (axes.empty() || stride != length || stride.overflowed() || !facts.is_exact(length)) return std::nullopt;
  return axes;
}

std::optional<std::vector<Expr>> subscripts_of(Facts& facts, Expr offset, const std::vector<Axis>& axes) {
  Algebra& algebra = facts.algebra();
  Context& context = facts.context();
  std::vector<Expr> subscripts;
  if (std::ranges::all_of(axes, [](const Axis& axis) { return axis.extent.is_constant(); })) {
    for (const Axis& axis : axes) {
      Expr quotient = context.make(Op::FloorDiv, {offset, algebra.expr(axis.stride)});
      subscripts.push_back(context.make(Op::FloorMod, {quotient, algebra.expr(axis.extent)}));
    }
    return subscripts;
  }
  Polynomial rest = facts.polynomial(offset);
  for (const Axis& axis : axes | std::views::drop(1) | std::views::reverse) {
    const auto split = split_offset(facts, rest, axis.extent);
    if (!split) return std::nullopt;
    subscripts.insert(subscripts.begin(), algebra.expr(split->column));
    rest = split->row;
  }
  subscripts.insert(subscripts.begin(), algebra.expr(rest));
  return subscripts;
}

bool touches(const Stmt& stmt, const Buffer* buffer) {
  if (const auto element = element_of(stmt)) return element->buffer == buffer;
  return std::ranges::any_of(blocks_of(stmt), [&](const Block* inner) {
    return std::ranges::any_of(*inner, [&](const Stmt& each) { return touches(each, buffer); });
  });
}

void for_each_access(Facts& facts, Block& block, const Buffer* buffer,
                     const std::function<void(Stmt&, Element)>& visit) {
  const Facts::Scope scope(facts);
  for (Stmt& stmt : block) {
    if (touches(stmt, buffer)) {
      if (const auto element = element_of(stmt)) {
        const Facts::Scope guarded(facts);
        if (const auto* let = stmt.as<Let>(); let != nullptr && let->value->op == Op::If)
          facts.assume(let->value->operand(0));
        visit(stmt, *element);
      }
      for (Block* inner : blocks_of(stmt)) {
        std::optional<Facts::Scope> inside;
        if (const auto* loop = stmt.as<For>()) inside.emplace(facts, *loop);
        if (const auto* branch = stmt.as<If>()) inside.emplace(facts, branch->condition, inner == &branch->then_body);
        for_each_access(facts, *inner, buffer, visit);
      }
    }
    facts.learn(stmt);
  }
}

}  // namespace lanewise::ir
