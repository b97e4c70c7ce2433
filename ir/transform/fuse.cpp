// fuse i, k
//
//   for i < n { s[i] = ... }                     for i < n {
//   for k < n * m { y[k] = s[k // m] }     =>      s[i] = ...
//                                                  for k < m { y[i * m + k] = s[i] }
//                                                }
//
// Loops over one range become one loop, which keeps the first one's name.

#include "ir/transform/fuse.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "ir/analysis/independence.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/speculation.h"
#include "ir/transform/stage.h"

namespace lanewise::ir {
namespace {

/// Whether every access of the loop is proved to be in bounds, so that it relies on no check before the loop.
bool stays_inside(Facts& facts, const For& loop) {
  const Facts::Scope scope(facts, loop);
  Speculation speculation(facts);
  const std::function<bool(const Stmt&)> is_safe = [&](const Stmt& stmt) {
    if (const auto* inner = stmt.as<For>()) return stays_inside(facts, *inner);
    const auto* store = stmt.as<Store>();
    if (store != nullptr && !facts.proves_inside(*store->buffer, store->offset)) return false;
    return std::ranges::all_of(exprs_of(stmt), [&](Expr expr) { return speculation.is_safe(expr); }) &&
           std::ranges::all_of(blocks_of(stmt),
                               [&](const Block* inner) { return std::ranges::all_of(*inner, std::cref(is_safe)); });
  };
  return std::ranges::all_of(loop.body, std::cref(is_safe));
}

/// Takes out of the region the statement after `first`, if that is the loop `second`.
std::optional<Stmt> take_follower(Block& region, const For* first, const For* second) {
  for (auto stmt = region.begin(); stmt != region.end(); ++stmt) {
    if (const auto next = std::next(stmt); stmt->as<For>() == first) {
      if (next == region.end() || fusible_loop(*next) != second) return std::nullopt;
      Stmt follower = std::move(*next);
      region.erase(next);
      return follower;
    }
    for (Block* inner : blocks_of(*stmt)) {
      if (auto follower = take_follower(*inner, first, second)) return follower;
    }
  }
  return std::nullopt;
}

/// The iterations of `loop` that go with one of `outer`, if its length is a multiple of that one's.
std::optional<Block> share_of(Workspace& workspace, const For& loop, const Location& location, const For& outer) {
  if (as_integer(loop.begin) != 0 || as_integer(outer.begin) != 0) return std::nullopt;
  Algebra& algebra = workspace.algebra;
  const auto ratio = exact_ratio(workspace.facts, algebra.trips(loop), algebra.trips(outer));
  if (!ratio) return std::nullopt;
  Expr variable = variable_like(workspace.context, loop.variable);
  Expr iteration =
      algebra.expr(algebra.multiply(Polynomial::of_atom(outer.variable), *ratio) + Polynomial::of_atom(variable));
  const For inner{variable, loop.begin, algebra.expr(*ratio),
                  Substitution(workspace.context).replace(loop.variable, iteration)(loop.body)};
  const Facts::Scope scope(workspace.facts, outer);
  return simplify(workspace, {{inner, location}});
}

For joined(Workspace& workspace, const For& first, const Location& first_location, const For& second,
           const Location& second_location) {
  For both = first;
  for (const For* loop : {&first, &second}) {
    if (has_break(*loop)) throw IllegalStep(label_of(*loop) + " may end early");
  }
  if (first.begin == second.begin && first.end == second.end) {
    if (second.variable->is_ordered && !first.variable->is_ordered) {
      both = *copy_loop(workspace.context, first, first.begin, first.end, first_location).as<For>();
      both.variable->is_ordered = true;
    }
    append(both.body, Substitution(workspace.context).replace(second.variable, both.variable)(second.body));
  } else if (runs_in_order(first) || runs_in_order(second)) {
    throw IllegalStep("one of them runs in order, so they must have one range");
  } else if (auto later = share_of(workspace, second, second_location, first)) {
    append(both.body, std::move(*later));
  } else if (auto earlier = share_of(workspace, first, first_location, second)) {
    both = second;
    both.body.insert(both.body.begin(), earlier->begin(), earlier->end());
  } else {
    throw IllegalStep("they must have one range, or start at 0 with one length a multiple of the other");
  }
  return both;
}

Block fused(Workspace& workspace, const For& first, const Location& location, Stmt follower) {
  const For& second = *fusible_loop(follower);
  // Trusted accesses have no checks of their own, so they may rely on any.
  if (workspace.options.trust_bounds && contains<Check>(first.body) && !stays_inside(workspace.facts, second))
    throw IllegalStep(
        fmt::format("the trusted accesses of {} may rely on a check in {}", label_of(second), label_of(first)));
  Stmt both{joined(workspace, first, location, second, follower.location), location};
  for (const Buffer* buffer : buffers_passed(first.body, second.body)) {
    if (!touches_apart(workspace.facts, *both.as<For>(), {buffer}))
      throw IllegalStep(fmt::format("two iterations may then touch one element of {}", buffer->name));
  }
  auto* fold = follower.as<Fold>();
  if (fold == nullptr) return {std::move(both)};
  fold->body = {std::move(both)};
  return {std::move(follower)};
}

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  const For& first = loop_named(workspace, region, step.subjects[0]);
  const auto follower = take_follower(region, &first, &loop_named(workspace, region, step.subjects[1]));
  if (!follower)
    throw IllegalStep(
        fmt::format("{} must come right after {}, which must end no reduction", step.subjects[1], step.subjects[0]));
  rewrite_loops(workspace, region, {&first},
                [&](const For& loop, const Location& location) { return fused(workspace, loop, location, *follower); });
}

}  // namespace

const For* fusible_loop(const Stmt& stmt) {
  const auto* fold = stmt.as<Fold>();
  return fold != nullptr ? sole_loop(fold->body) : stmt.as<For>();
}

std::optional<Polynomial> exact_ratio(Facts& facts, const Polynomial& longer, const Polynomial& shorter) {
  if (shorter.is_zero() || !facts.is_small(longer) || !facts.is_small(shorter)) return std::nullopt;
  const auto [ratio, rest] = longer.divide(shorter);
  const bool is_exact =
      rest.is_zero() && facts.is_small(ratio) && facts.proves_nonnegative(ratio) && facts.proves_nonnegative(shorter);
  return is_exact ? std::optional(ratio) : std::nullopt;
}

std::vector<const Buffer*> buffers_passed(const Block& first, const Block& second) {
  const BufferSet first_writes = buffers_written(first);
  const BufferSet second_writes = buffers_written(second);
  const BufferSet first_reads = buffers_read(first);
  const BufferSet second_reads = buffers_read(second);
  std::vector<const Buffer*> passed;
  std::ranges::copy_if(first_writes, std::back_inserter(passed), [&](const Buffer* buffer) {
    return second_reads.contains(buffer) || second_writes.contains(buffer);
  });
  std::ranges::copy_if(second_writes, std::back_inserter(passed), [&](const Buffer* buffer) {
    return first_reads.contains(buffer) && !first_writes.contains(buffer);
  });
  std::ranges::sort(passed, {}, &Buffer::name);
  return passed;
}

const Verb& fuse_verb() {
  static const auto& verb =
      *new Verb{"fuse", "fuse i.1, i.2", {{"", Argument::Loop, 2, 2}}, carry_out, OrderRule::Decides};
  return verb;
}

}  // namespace lanewise::ir
