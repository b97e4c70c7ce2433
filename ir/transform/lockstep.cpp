// lockstep p
//
//   for first <= p < stop { f(p) }    =>    for p < most in order while p < stop - first { f(first + p) }
//
// The range is then the same in every iteration of the loops around, so lanes can run across those.

#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& loop, const Location& location) {
    Context& context = workspace.context;
    Algebra& algebra = workspace.algebra;
    if (is_fixed_at_entry(loop.begin) && is_fixed_at_entry(loop.end))
      throw IllegalStep("the bounds of " + label_of(loop) + " never change");
    const Interval trips = trip_range(workspace.facts, loop);
    if (!trips.is_bounded())
      throw IllegalStep("the bounds of " + label_of(loop) + " may be too large to count its iterations");
    Expr done = variable_like(context, loop.variable);
    done->is_ordered = true;
    Block body{
        {Break{context.make(Op::Not, {context.make(Op::Lt, {done, algebra.expr(algebra.trips(loop))})})}, location}};
    append(body, Substitution(context).replace(loop.variable, context.make(Op::Add, {loop.begin, done}))(loop.body));
    return simplify(workspace,
                    {{For{done, context.integer(0), context.integer(trips.high), std::move(body)}, location}});
  });
}

}  // namespace

const Verb& lockstep_verb() {
  static const auto& verb = *new Verb{"lockstep", "lockstep p", {{""}}, carry_out, OrderRule::Decides};
  return verb;
}

}  // namespace lanewise::ir
