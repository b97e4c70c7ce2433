// Splits a loop into the runs in which a quotient is constant, if they are long enough for vectors.

#include <fmt/core.h>

#include <algorithm>

#include "heuristics/scheduler.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

constexpr int kMaxSplits = 3;

bool divides_an_index(const Block& body) {
  bool found = false;
  for_each_node(body, [&](Expr node) { found = found || (is_integer_division(node->op) && is_index_like(node)); });
  return found;
}

Block split_up_to(Scheduler& scheduler, const Block& body, int splits) {
  return rewrite_loops_upward(
      scheduler.workspace, body, [&](const For& loop, const Location& location) -> std::optional<Block> {
        if (splits == 0 || contains<For>(loop.body) || !divides_an_index(loop.body)) return std::nullopt;
        const int shortest = 2 * scheduler.lanes(loop);
        if (typical_trips(scheduler.facts, loop) < shortest) return std::nullopt;
        auto trial = scheduler.attempt(Block{{loop, location}},
                                       {Step{"split_quotients", {label_of(loop)}}.with("shortest", shortest)});
        if (!trial) return std::nullopt;
        return split_up_to(scheduler, scheduler.accept(std::move(*trial), location, ""), splits - 1);
      });
}

}  // namespace

Block split_quotients(Scheduler& scheduler, const Block& body) { return split_up_to(scheduler, body, kMaxSplits); }

}  // namespace lanewise::heuristics
