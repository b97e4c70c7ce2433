// split_sum LOOP by N: sums each block of N iterations on its own, and then the blocks.
//
//   for p < k { s = reduce_sum(x[p]) }     for p.block < (k + 255) // 256 {
//                                            for p < min(k - 256 * p.block, 256) {
//                                              s_part = reduce_sum(x[256 * p.block + p])
//                                            }
//                                            s = reduce_sum(s_part)
//                                          }
//
// A short float sum needs no compensation to stay accurate, so the inner loop keeps plain accumulators in registers.

#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

using Sums = std::unordered_map<Expr, ReduceKind>;

Sums float_sums(const Block& block) {
  Sums sums;
  for_each_stmt(block, [&](const Stmt& stmt) {
    const auto* fold = stmt.as<Fold>();
    if (fold == nullptr) return;
    for (const Reduction& reduction : fold->reductions) {
      if (is_sum(reduction.kind) && is_float(reduction.results[0]->type)) sums[reduction.results[0]] = reduction.kind;
    }
  });
  return sums;
}

/// Those of `sums` that the loop feeds and does not declare, in order.
std::vector<Reduction> outer_sums(const For& loop, const Sums& sums) {
  Sums seen = float_sums(loop.body);
  std::vector<Reduction> fed;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    const auto* accumulate = stmt.as<Accumulate>();
    const auto sum = accumulate != nullptr ? sums.find(accumulate->target) : sums.end();
    if (sum != sums.end() && seen.insert(*sum).second) fed.push_back({sum->second, {sum->first}});
  });
  return fed;
}

Block in_blocks(Workspace& workspace, const For& loop, const std::vector<Reduction>& sums, std::int64_t size,
                const Place& place) {
  Context& context = workspace.context;
  Algebra& algebra = workspace.algebra;
  const Polynomial begin = algebra.polynomial(loop.begin);
  const Polynomial trips = algebra.trips(loop);
  if (sums.empty()) throw IllegalStep(label_of(loop) + " feeds no sum of floats");
  if (!workspace.facts.is_small(begin) || !workspace.facts.is_small(algebra.polynomial(loop.end)))
    throw IllegalStep("the bounds of " + label_of(loop) + " may be too large to count its iterations");

  Expr block = workspace.labels.derive(context, loop.variable, "block");
  Expr term = variable_like(context, loop.variable);
  const Polynomial done = Polynomial::of_atom(block) * size;
  Substitution within_block(context);
  within_block.replace(loop.variable, algebra.expr(begin + done + Polynomial::of_atom(term)));
  Fold parts;
  Block merges;
  for (const auto& [kind, results] : sums) {
    Expr sum = results[0];
    Expr part = context.variable(sum->name + "_part", sum->type, Role::Value);
    within_block.replace(sum, part);
    parts.reductions.push_back({kind, {part}});
    merges.push_back({Accumulate{sum, {part}}, place});
  }
  Expr zero = context.integer(0);
  parts.body = {{For{term, zero, algebra.apply(Op::Min, trips - done, size), within_block(loop.body)}, place}};
  Block body{{std::move(parts), place}};
  append(body, std::move(merges));
  Expr blocks = algebra.apply(Op::FloorDiv, trips + size - 1, size);
  return simplify(workspace, {{For{block, zero, blocks, std::move(body)}, place}});
}

void apply_split_sum(Workspace& workspace, Block& region, const Step& step) {
  const Sums sums = float_sums(region);
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& loop, const Place& place) {
    return in_blocks(workspace, loop, outer_sums(loop, sums), step.number("by").value_or(1), place);
  });
}

}  // namespace

const Verb& split_sum_verb() {
  static const auto& verb = *new Verb{
      .name = "split_sum",
      .example = "split_sum p by 256",
      .arguments = {{}, {.word = "by", .kind = Argument::Number, .high = 1 << 30}},
      .apply = apply_split_sum,
  };
  return verb;
}

}  // namespace lanewise::ir
