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

std::unordered_set<Expr> float_sums(const Block& block) {
  std::unordered_set<Expr> sums;
  for_each_stmt(block, [&](const Stmt& stmt) {
    const auto* fold = stmt.as<Fold>();
    if (fold == nullptr) return;
    for (const Reduction& reduction : fold->reductions) {
      if (reduction.kind == ReduceKind::Sum && is_float(reduction.results[0]->type)) sums.insert(reduction.results[0]);
    }
  });
  return sums;
}

/// Those of `sums` that the loop feeds and does not declare, in order.
std::vector<Expr> outer_sums(const For& loop, const std::unordered_set<Expr>& sums) {
  std::unordered_set<Expr> seen = float_sums(loop.body);
  std::vector<Expr> fed;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    const auto* accumulate = stmt.as<Accumulate>();
    if (accumulate != nullptr && sums.contains(accumulate->target) && seen.insert(accumulate->target).second)
      fed.push_back(accumulate->target);
  });
  return fed;
}

Block in_blocks(Workspace& workspace, const For& loop, const std::vector<Expr>& sums, std::int64_t size,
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
  for (Expr sum : sums) {
    Expr part = context.variable(sum->name + "_part", sum->type, Role::Value);
    within_block.replace(sum, part);
    parts.reductions.push_back({ReduceKind::Sum, {part}});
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
  const std::unordered_set<Expr> sums = float_sums(region);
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
