// unroll k
//
//   for k < 3 { f(k) }    =>    f(0); f(1); f(2)
//
// unroll k by 2
//
//   for k < n { f(k) }    =>    for k < n // 2 { f(2 * k); f(2 * k + 1) }
//                               for n // 2 * 2 <= k < n { f(k) }

#include <fmt/core.h>

#include <algorithm>

#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

/// Bounds the time to compile.
constexpr std::int64_t kMaxNodes = 8192;

Block copies(Workspace& workspace, const For& loop, const Polynomial& first, std::int64_t count) {
  if (count > kMaxNodes / static_cast<std::int64_t>(node_count(loop.body) + 1))
    throw IllegalStep(
        fmt::format("{} copies of the body of {} would be over {} operations", count, label_of(loop), kMaxNodes));
  Block result;
  for (std::int64_t copy = 0; copy < count; ++copy)
    append(result,
           Substitution(workspace.context).replace(loop.variable, workspace.algebra.expr(first + copy))(loop.body));
  return result;
}

Block unrolled(Workspace& workspace, const For& loop, const Location& location, std::optional<std::int64_t> factor) {
  Algebra& algebra = workspace.algebra;
  const Polynomial begin = algebra.polynomial(loop.begin);
  const Polynomial trips = algebra.trips(loop);
  if (!workspace.facts.is_small(begin) || !workspace.facts.is_small(algebra.polynomial(loop.end)))
    throw IllegalStep(fmt::format("the bounds of {} may be too large to count its iterations", label_of(loop)));
  if (!factor) {
    if (!trips.is_constant())
      throw IllegalStep(fmt::format("the length of {} is not a constant; give a factor, as in 'by 4'", label_of(loop)));
    return copies(workspace, loop, begin, trips.constant());
  }
  Expr variable = variable_like(workspace.context, loop.variable);
  Expr groups = algebra.apply(Op::FloorDiv, algebra.polynomial(algebra.apply(Op::Max, trips, 0)), *factor);
  Block body = copies(workspace, loop, begin + (Polynomial::of_atom(variable) * *factor), *factor);
  return {{For{variable, workspace.context.integer(0), groups, std::move(body)}, location},
          copy_loop(workspace.context, loop, algebra.expr(begin + (algebra.polynomial(groups) * *factor)), loop.end,
                    location)};
}

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  for (const std::string& label : step.subjects) {
    require_copies_keep_order(workspace, region, label);
    rewrite_loop(workspace, region, label, [&](const For& loop, const Location& location) {
      return simplify(workspace, unrolled(workspace, loop, location, step.number("by")));
    });
  }
}

}  // namespace

const Verb& unroll_verb() {
  static const auto& verb = *new Verb{"unroll",
                                      "unroll k by 4",
                                      {{"", Argument::Loop, 1, 200}, {"by", Argument::Number, 0, 1, 2, 64}},
                                      carry_out,
                                      OrderRule::Keeps};
  return verb;
}

}  // namespace lanewise::ir
