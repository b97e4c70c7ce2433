// split_quotients j
//
//   for j < 4 * m { f(j // m, j % m) }    =>    for j_run < 4, j < m { f(j_run, j) }

#include <fmt/core.h>

#include <algorithm>

#include "ir/printer.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

/// `(variable + shift) // divisor`
struct Quotient {
  Polynomial shift;
  Expr divisor;
};

/// The quotient with the shortest runs, of those whose runs are likely to have `shortest` iterations.
std::optional<Quotient> find_quotient(Workspace& workspace, const For& loop, std::int64_t shortest) {
  Facts& facts = workspace.facts;
  const Dependence changes = Dependence::on_loop(loop);
  std::optional<Quotient> best;
  for_each_node(loop.body, [&](Expr node) {
    if ((node->op != Op::FloorDiv && node->op != Op::FloorMod) || node->type != Type::I64 || !is_index_like(node))
      return;
    Expr divisor = node->operand(1);
    const auto [slope, shift] = facts.polynomial(node->operand(0)).split(loop.variable);
    if (slope != Polynomial(1) || changes(divisor) || !shift.partition(changes).first.is_zero()) return;
    const std::int64_t run = typical_value(facts, divisor);
    if (run < shortest || (best && typical_value(facts, best->divisor) <= run)) return;
    const Facts::Scope scope(facts, facts.context().make(Op::Lt, {loop.begin, loop.end}), true);
    const auto is_small = [&](Expr expr) { return facts.is_small(facts.polynomial(expr)); };
    if (facts.range(divisor).low > 0 && is_small(divisor) && is_small(loop.begin) && is_small(loop.end) &&
        facts.is_small(shift))
      best = {shift, divisor};
  });
  return best;
}

/// With `variable + shift == divisor * quotient + remainder`, the new loops run over the quotient and the remainder.
Block over_runs(Workspace& workspace, const For& loop, const Quotient& found, const Location& location) {
  Context& context = workspace.context;
  Algebra& algebra = workspace.algebra;
  Expr quotient = workspace.labels.derive(context, loop.variable, "run");
  Expr remainder = context.variable(loop.variable->name + "_in_run", Type::I64, Role::Loop);
  remainder->label = label_of(loop);
  const Polynomial& divisor = algebra.polynomial(found.divisor);
  const Polynomial first = algebra.polynomial(loop.begin) + found.shift;
  const Polynomial stop = algebra.polynomial(loop.end) + found.shift;
  Expr run_start = context.make(Op::Mul, {found.divisor, quotient});
  const auto in_run = [&](const Polynomial& position) {
    return context.make(Op::Sub, {algebra.expr(position), run_start});
  };
  Expr variable = context.make(Op::Sub, {remainder, in_run(found.shift)});
  const For inner{remainder, context.make(Op::Max, {in_run(first), context.integer(0)}),
                  context.make(Op::Min, {in_run(stop), found.divisor}),
                  Substitution(context).replace(loop.variable, variable)(loop.body)};
  const For outer{quotient,
                  algebra.apply(Op::FloorDiv, first, divisor),
                  algebra.apply(Op::FloorDiv, stop - 1 + divisor, divisor),
                  {{inner, location}}};
  return simplify(workspace, {unless_empty(context, loop, {{outer, location}}, location)});
}

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& loop, const Location& location) {
    const auto found = find_quotient(workspace, loop, step.number("shortest").value_or(2));
    if (!found)
      throw IllegalStep(
          fmt::format("nothing divides {} by a positive value that the loop leaves as it is", label_of(loop)));
    workspace.remark(location, "the loop over " + loop.variable->name + " was split into runs with one quotient by " +
                                   print(found->divisor));
    return over_runs(workspace, loop, *found, location);
  });
}

}  // namespace

const Verb& split_quotients_verb() {
  static const auto& verb =
      *new Verb{"split_quotients", "split_quotients j", {{""}, {"shortest", Argument::Number, 0}}, carry_out};
  return verb;
}

}  // namespace lanewise::ir
