// stage values_in j before i per sum cost 14
//
//                                             for d < n + m - 1 { table[d] = sin(d) }
//   for i < n, j < m { ... sin(i + j) }   =>  for i < n, j < m { ... table[i + j] }
//
// `per difference` does the same for j - i.

#include <fmt/core.h>

#include "ir/transform/tables.h"

namespace lanewise::ir {
namespace {

/// Rewrites `inner`, and gives what fills its tables. The facts are those inside `outer`.
Block tabulate_diagonal(Workspace& workspace, const Step& step, const For& outer, For& inner, const Location& location,
                        bool after_check) {
  Facts& facts = workspace.facts;
  Algebra& algebra = workspace.algebra;
  const std::int64_t direction = step.name("per") == "sum" ? 1 : -1;
  for (Expr bound : {outer.begin, outer.end, inner.begin, inner.end}) {
    if (!facts.is_small(facts.polynomial(bound))) throw IllegalStep("the loops' bounds may be too large to add");
  }
  Expr diagonal = workspace.context.variable("diagonal", Type::I64, Role::Loop);
  const Polynomial shift = Polynomial::of_atom(outer.variable) * direction;
  const Polynomial first_shift = facts.polynomial(outer.begin) * direction;
  const Polynomial last_shift = (facts.polynomial(outer.end) - 1) * direction;
  const For all_diagonals{diagonal,
                          algebra.expr(facts.polynomial(inner.begin) + (direction > 0 ? first_shift : last_shift)),
                          algebra.expr(facts.polynomial(inner.end) + (direction > 0 ? last_shift : first_shift)),
                          {}};
  if (!can_tabulate(workspace, {all_diagonals})) throw IllegalStep("the tables may be too large");

  For skewed{diagonal,
             algebra.expr(facts.polynomial(inner.begin) + shift),
             algebra.expr(facts.polynomial(inner.end) + shift),
             {}};
  const Facts::Scope scope(facts, skewed);
  skewed.body = simplify(workspace,
                         Substitution(workspace.context)
                             .replace(inner.variable, algebra.expr(Polynomial::of_atom(diagonal) - shift))(inner.body));
  TableMaker maker(workspace, outer, skewed, {all_diagonals}, static_cast<double>(step.number("cost").value_or(1)));
  const Block body = maker.rewrite(skewed.body, after_check);
  if (!maker.is_worthwhile()) return {};
  inner.body = Substitution(workspace.context)
                   .replace(diagonal, algebra.expr(Polynomial::of_atom(inner.variable) + shift))(body);
  return maker.filling(algebra.both(workspace.context.make(Op::Lt, {outer.begin, outer.end}),
                                    workspace.context.make(Op::Lt, {inner.begin, inner.end})),
                       location);
}

}  // namespace

void stage_values_per_diagonal(Workspace& workspace, Block& region, const Step& step) {
  stage_in_tables(workspace, region, step, [&](const For& outer, const InnerLoop& inner) {
    if (!inner.between.empty())
      throw IllegalStep(fmt::format("no loop may stand between {} and {}", label_of(outer), label_of(inner.loop)));
    return tabulate_diagonal(workspace, step, outer, inner.loop, inner.location, inner.after_check);
  });
}

}  // namespace lanewise::ir
