#include <fmt/format.h>

#include "ir/transform/tables.h"

namespace lanewise::ir {
namespace {

/// Cheaper values are better left to partitioning, which may make them vanish.
constexpr double kLeastCost = 14;
constexpr double kLeastTrips = 8;

/// 1 if some operation takes `inner + outer`, -1 if it takes `inner - outer`, or else 0.
std::int64_t diagonal_direction(Facts& facts, const For& outer, const For& inner) {
  std::int64_t direction = 0;
  for_each_node(inner.body, [&](Expr node) {
    const bool is_opaque = node->op == Op::Cast || node->op == Op::Abs || node->op == Op::Min || node->op == Op::Max ||
                           is_integer_division(node->op);
    if (!is_opaque || node->operand(0)->type != Type::I64) return;
    const Polynomial along = facts.polynomial(node->operand(0)).split(inner.variable).first;
    const Polynomial across = facts.polynomial(node->operand(0)).split(outer.variable).first;
    if (!along.is_zero() && (along == across || along == -across)) direction = along == across ? 1 : -1;
  });
  return direction;
}

/// Rewrites `inner`, and gives what fills its tables. The facts are those inside `outer`.
Block tabulate_diagonal(Workspace& workspace, const For& outer, For& inner, const Place& place, bool after_check) {
  Facts& facts = workspace.facts;
  Algebra& algebra = workspace.algebra;
  const std::int64_t direction = diagonal_direction(facts, outer, inner);
  if (direction == 0 || typical_trips(facts, inner) < kLeastTrips) return {};
  for (Expr bound : {outer.begin, outer.end, inner.begin, inner.end}) {
    if (!facts.is_small(facts.polynomial(bound))) return {};
  }
  Expr diagonal = workspace.context.variable("diagonal", Type::I64, Role::Loop);
  const Polynomial shift = Polynomial::of_atom(outer.variable) * direction;
  const Polynomial first_shift = facts.polynomial(outer.begin) * direction;
  const Polynomial last_shift = (facts.polynomial(outer.end) - 1) * direction;
  const For all_diagonals{diagonal,
                          algebra.expr(facts.polynomial(inner.begin) + (direction > 0 ? first_shift : last_shift)),
                          algebra.expr(facts.polynomial(inner.end) + (direction > 0 ? last_shift : first_shift)),
                          {}};
  if (!can_tabulate(workspace, {all_diagonals})) return {};

  For skewed{diagonal,
             algebra.expr(facts.polynomial(inner.begin) + shift),
             algebra.expr(facts.polynomial(inner.end) + shift),
             {}};
  const Facts::Scope scope(facts, skewed);
  skewed.body = simplify(workspace,
                         Substitution(workspace.context)
                             .replace(inner.variable, algebra.expr(Polynomial::of_atom(diagonal) - shift))(inner.body));
  TableMaker maker(workspace, outer, skewed, {all_diagonals}, kLeastCost);
  const Block body = maker.rewrite(skewed.body, after_check);
  if (!maker.is_worthwhile()) return {};
  inner.body = Substitution(workspace.context)
                   .replace(diagonal, algebra.expr(Polynomial::of_atom(inner.variable) + shift))(body);
  workspace.remark(place, fmt::format("what depends only on {} {} {} is computed ahead, once for each value",
                                      inner.variable->name, direction > 0 ? '+' : '-', outer.variable->name));
  return maker.filling(algebra.both(workspace.context.make(Op::Lt, {outer.begin, outer.end}),
                                    workspace.context.make(Op::Lt, {inner.begin, inner.end})),
                       place);
}

}  // namespace

Block tabulate_diagonals(Workspace& workspace, const Block& body) {
  return rewrite_loops_upward(workspace, body, [&](const For& outer, const Place& place) -> std::optional<Block> {
    if (typical_trips(workspace.facts, outer) < kLeastTrips) return std::nullopt;
    const auto block = with_tables(workspace, outer, place, [&](const InnerLoop& inner) {
      return inner.between.empty() ? tabulate_diagonal(workspace, outer, inner.loop, inner.place, inner.after_check)
                                   : Block();
    });
    if (!block) return std::nullopt;
    return simplify(workspace, *block);
  });
}

}  // namespace lanewise::ir
