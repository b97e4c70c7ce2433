// Moves the loop that vectorizes best to the inside of its nest.

#include <fmt/core.h>

#include <algorithm>

#include "heuristics/scheduler.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// Without a contiguous store or reduction to gain, the order that the author chose is better for the cache.
bool would_store_densely(Facts& facts, const For& candidate, const Block& body) {
  return !any_stmt(body, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    return store != nullptr && facts.polynomial(store->offset).split(candidate.variable).first != Polynomial(1);
  });
}

}  // namespace

Block interchange(Scheduler& scheduler, const Block& body) {
  return rewrite_loops_upward(
      scheduler.workspace, body, [&](const For& loop, const Location& location) -> std::optional<Block> {
        const std::vector<const For*> nest = rectangular_nest(loop);
        if (nest.size() < 2 || !would_store_densely(scheduler.facts, loop, nest.back()->body)) return std::nullopt;
        const auto is_vectorized = [&](const For& outer) { return scheduler.given("vectorize", outer) != nullptr; };
        if (std::ranges::any_of(scheduler.facts.loops(), is_vectorized)) return std::nullopt;
        Step step{"reorder"};
        for (const For* each : nest) step.subjects.push_back(label_of(*each));
        std::ranges::rotate(step.subjects, step.subjects.begin() + 1);
        return scheduler.accept_if_cheaper({loop, location}, step, 0.85,
                                           "the loop over " + loop.variable->name + " moved to the inside of its nest");
      });
}

}  // namespace lanewise::heuristics
