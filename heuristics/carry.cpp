// Keeps in registers what an ordered loop would read back from memory an iteration later.

#include "heuristics/scheduler.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

Block carry_values(Scheduler& scheduler, const Block& body) {
  if (!involves_order(body)) return body;
  return rewrite_loops_upward(
      scheduler.workspace, body, [&](const For& loop, const Location& location) -> std::optional<Block> {
        if (!loop.variable->is_ordered) return std::nullopt;
        auto trial = scheduler.attempt(Block{{loop, location}}, {Step{"carry", {label_of(loop)}}});
        if (!trial) return std::nullopt;
        return scheduler.accept(std::move(*trial), location,
                                "what the loop over " + loop.variable->name + " reads back stays in registers");
      });
}

}  // namespace lanewise::heuristics
