// Collapses two nested loops into one when their accesses are contiguous across both, or the inner one is short.

#include <fmt/core.h>

#include <algorithm>

#include "heuristics/scheduler.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// An inner loop this short wastes lanes, and its pattern repeats within a few vectors.
constexpr std::int64_t kMaxShortTrips = 28;

/// A quick test before the real one: in every offset, a step of `outer` is a whole run of `inner`.
bool is_contiguous_across(Facts& facts, const For& outer, const For& inner, bool stores_only) {
  bool run_on = true;
  const auto examine = [&](Expr offset) {
    const Polynomial& sum = facts.polynomial(offset);
    run_on = run_on && sum.split(outer.variable).first == sum.split(inner.variable).first * facts.polynomial(inner.end);
  };
  for_each_stmt(inner.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) examine(store->offset);
  });
  if (stores_only) return run_on;
  for_each_node(inner.body, [&](Expr node) {
    if (node->op == Op::Load) examine(node->operand(0));
  });
  return run_on;
}

/// Whether the loop is part of a reduction that rereads an operand, as a convolution's window is. A register tile
/// needs its plain strides.
bool may_be_tiled(Scheduler& scheduler, const For& inner) {
  if (!is_enabled(scheduler.settings, "register_tiles") || !scheduler.settings.nests.empty()) return false;
  bool rereads = false;
  for_each_node(inner.body, [&](Expr node) {
    const auto is_missed = [&](const For& around) { return !Dependence(around.variable)(node); };
    rereads = rereads || (node->op == Op::Load && Dependence(inner.variable)(node) &&
                          std::ranges::any_of(scheduler.facts.loops(), is_missed));
  });
  return rereads && feeds_outer_fold(inner.body);
}

}  // namespace

Block collapse(Scheduler& scheduler, const Block& body) {
  return rewrite_loops_upward(
      scheduler.workspace, body, [&](const For& outer, const Location& location) -> std::optional<Block> {
        const For* inner = sole_loop(outer.body);
        if (inner == nullptr || as_integer(outer.begin) != 0 || as_integer(inner->begin) != 0 ||
            !is_fixed_at_entry(inner->end))
          return std::nullopt;
        if (contains<For>(inner->body) || !is_contiguous_across(scheduler.facts, outer, *inner, true))
          return std::nullopt;

        Step step{"collapse", {label_of(outer), label_of(*inner)}};
        const std::string reason =
            "the loops over " + outer.variable->name + " and " + inner->variable->name + " became one";
        if (is_contiguous_across(scheduler.facts, outer, *inner, false)) {
          if (auto trial = scheduler.attempt(Block{{outer, location}}, {step}))
            return scheduler.accept(std::move(*trial), location, reason);
        }
        const std::int64_t trips = as_integer(inner->end).value_or(0);
        if (trips <= 0 || trips > kMaxShortTrips || trips % scheduler.lanes(*inner) == 0) return std::nullopt;
        if (may_be_tiled(scheduler, *inner)) return std::nullopt;
        return scheduler.accept_if_cheaper({outer, location}, step.with("using", {"division"}), 0.9, reason);
      });
}

}  // namespace lanewise::heuristics
