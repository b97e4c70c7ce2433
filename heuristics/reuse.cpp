// A softmax as people write it takes `exp` of each element twice: for the sum, and for the result. The first pass over
// a row keeps such values for the second.

#include "heuristics/scheduler.h"
#include "ir/analysis/trips.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/stage.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// Shorter rows gain more from `stagger` or an outer vector dimension, which a local would rule out.
constexpr double kLeastVectors = 4;

/// Whether the loop walks a long row in order, and calls a math function.
bool is_costly_pass(Scheduler& scheduler, const For& loop) {
  if (as_integer(loop.begin) != 0 || contains<For>(loop.body)) return false;
  const int lanes = scheduler.lanes(loop);
  if (typical_trips(scheduler.facts, loop) < kLeastVectors * lanes) return false;
  const Work work = estimate_iteration(scheduler.facts, loop, lanes, scheduler.target.prices);
  return work.math_calls > 0 && work.non_contiguous == 0;
}

}  // namespace

Block reuse_values(Scheduler& scheduler, const Block& body) {
  return rewrite_loops_upward(
      scheduler.workspace, body, [&](const For& original, const Location& location) -> std::optional<Block> {
        if (original.body.size() < 2 || !contains<For>(original.body)) return std::nullopt;
        For rows = original;
        const Facts::Scope scope(scheduler.facts, rows);
        std::vector<std::pair<std::string, Location>> passes;
        for (Stmt& stmt : rows.body) {
          const For* loop = loop_of(stmt);
          if (loop != nullptr && is_costly_pass(scheduler, *loop)) passes.emplace_back(label_of(*loop), stmt.location);
        }
        for (std::size_t later = 1; later < passes.size(); ++later) {
          auto trial = scheduler.attempt(
              rows.body,
              {Step{"stage"}.with("values_in", {passes[later].first}).with("from", {passes[later - 1].first})});
          if (trial)
            rows.body = scheduler.accept(std::move(*trial), passes[later].second,
                                         "a costly value is kept from an earlier loop, and not computed again");
        }
        return Block{{std::move(rows), location}};
      });
}

}  // namespace lanewise::heuristics
