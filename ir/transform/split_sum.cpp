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
// With `outside i`, the loop over blocks goes around the nest from `i`, and a second nest adds up its stored results.

#include <algorithm>

#include "ir/transform/blocked.h"
#include "ir/transform/locals.h"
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
                const Location& location) {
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
    merges.push_back({Accumulate{sum, {part}}, location});
  }
  Expr zero = context.integer(0);
  parts.body = {{For{term, zero, algebra.apply(Op::Min, trips - done, size), within_block(loop.body)}, location}};
  Block body{{std::move(parts), location}};
  append(body, std::move(merges));
  Expr blocks = algebra.apply(Op::FloorDiv, trips + size - 1, size);
  return simplify(workspace, {{For{block, zero, blocks, std::move(body)}, location}});
}

Block in_stored_parts(Workspace& workspace, const For& outermost, const Step& step, const Location& location) {
  Context& context = workspace.context;
  Algebra& algebra = workspace.algebra;
  std::vector<const For*> nest{&outermost};
  while (const For* inner = sole_loop(nest.back()->body)) nest.push_back(inner);
  const Block& body = nest.back()->body;
  const Fold* fold = body.empty() ? nullptr : body[0].as<Fold>();
  const For* terms = fold != nullptr ? sole_loop(fold->body) : nullptr;
  if (terms == nullptr || !names(step.subjects[0], label_of(*terms)) || feeds_outer_fold({body[0]}) ||
      !buffers_written(terms->body).empty() || !std::ranges::all_of(fold->reductions, is_sum, &Reduction::kind)) {
    throw IllegalStep(step.subjects[0] + " must only add up, and come first in a perfect nest from " +
                      label_of(outermost));
  }
  require_any_order(workspace, outermost);
  const Dependence changes = Dependence::on_loop(outermost);
  const auto require_fixed = [&](const For& loop) {
    for (Expr bound : {loop.begin, loop.end}) {
      if (changes(bound) || !workspace.facts.is_small(algebra.polynomial(bound))) {
        throw IllegalStep("the bounds of " + label_of(loop) + " must not change within " + label_of(outermost) +
                          ", and be far from overflowing");
      }
    }
  };
  require_fixed(*terms);
  const Blocked blocked(workspace, *terms, step.number("by").value_or(1), location);
  const For parts = *blocked.over_blocks({})[0].as<For>();
  std::vector<Expr> extents{parts.end};
  if ((parts.end->sources & ~kFromSizes) != 0) {
    const std::int64_t size = step.number("by").value_or(1);
    extents[0] = algebra.apply(Op::FloorDiv, algebra.polynomial(extent_for(workspace, *terms, size)), size);
  }
  Polynomial position = Polynomial::of_atom(parts.variable);
  for (const For* loop : nest) {
    if (as_integer(loop->begin) != 0) throw IllegalStep(label_of(*loop) + " must start at 0");
    const bool varies = (loop->end->sources & ~kFromSizes) != 0;
    if (varies) require_fixed(*loop);
    extents.push_back(varies ? extent_for(workspace, *loop) : loop->end);
    position = algebra.multiply(position, algebra.polynomial(extents.back())) + Polynomial::of_atom(loop->variable);
  }
  require_small(workspace, extents, "the parts");

  Block result;
  Block each_part{{Fold{fold->reductions, blocked.over_positions(terms->body)}, location}};
  Block merges;
  for (const Reduction& reduction : fold->reductions) {
    Expr sum = reduction.results[0];
    const Buffer* stored = context.buffer({.name = sum->name + "_parts",
                                           .type = sum->type,
                                           .kind = BufferKind::Local,
                                           .extents = extents,
                                           .is_small = true});
    result.push_back({Local{stored}, location});
    each_part.push_back({Store{stored, algebra.expr(position), sum}, location});
    Expr part = context.variable(sum->name + "_part", sum->type, Role::Value);
    merges.push_back({Let{part, context.load(stored, algebra.expr(position))}, location});
    merges.push_back({Accumulate{sum, {part}}, location});
  }
  append(result, Substitution(context)(blocked.over_blocks(nested_in(nest, std::move(each_part), location))));
  Block finish = body;
  finish[0].as<Fold>()->body = blocked.over_blocks(std::move(merges));
  append(result, nested_in(nest, std::move(finish), location));
  return simplify(workspace, result);
}

void apply_split_sum(Workspace& workspace, Block& region, const Step& step) {
  if (const auto outside = step.name("outside")) {
    require_loops(workspace, region, step.subjects[0]);
    return rewrite_loop(workspace, region, *outside, [&](const For& loop, const Location& location) {
      return in_stored_parts(workspace, loop, step, location);
    });
  }
  const Sums sums = float_sums(region);
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& loop, const Location& location) {
    return in_blocks(workspace, loop, outer_sums(loop, sums), step.number("by").value_or(1), location);
  });
}

}  // namespace

const Verb& split_sum_verb() {
  static const auto& verb = *new Verb{
      .name = "split_sum",
      .example = "split_sum p by 256",
      .arguments = {{}, {.word = "by", .kind = Argument::Number, .high = 1 << 30}, {.word = "outside", .least = 0}},
      .apply = apply_split_sum,
  };
  return verb;
}

}  // namespace lanewise::ir
