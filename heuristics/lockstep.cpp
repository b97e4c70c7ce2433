// Runs several ragged rows side by side, where that beats lanes along each of them.

#include "heuristics/scheduler.h"
#include "heuristics/vector_loops.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// Lanes wait for the longest of their rows, which the estimate does not see.
constexpr double kRequiredGain = 0.5;

std::optional<Block> in_lockstep(Scheduler& scheduler, const For& rows, const Location& location) {
  Facts& facts = scheduler.facts;
  const auto is_ragged = [](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    return loop != nullptr && (!is_index_like(loop->begin) || !is_index_like(loop->end));
  };
  if (runs_in_order(rows) || !any_stmt(rows.body, is_ragged) || scheduler.given("scalar", rows) != nullptr)
    return std::nullopt;
  const LaneShapes shapes(facts, rows);
  std::vector<Step> steps;
  bool is_free = true;
  for_each_stmt(rows.body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr) return;
    // Loops of their own inside it or around it may take the lanes at no loss.
    is_free = is_free && scheduler.given("vectorize", *loop) == nullptr && !contains<For>(loop->body);
    if (shapes.varies(loop->begin) || shapes.varies(loop->end)) steps.push_back({"lockstep", {label_of(*loop)}});
  });
  const int lanes = scheduler.lanes(rows);
  if (!is_free || steps.empty() || typical_trips(facts, rows) < lanes) return std::nullopt;
  const Block before{{rows, location}};
  auto trial = scheduler.attempt(before, std::move(steps));
  const For* after = trial ? sole_loop(trial->result) : nullptr;
  if (after == nullptr || !obstacle_to_vectors(scheduler.workspace, *after).empty()) return std::nullopt;
  const double cost =
      estimate_loop(facts, *after, lanes, estimate_iteration(facts, *after, lanes, scheduler.target.prices));
  if (cost > kRequiredGain * scheduler.cost(before)) return std::nullopt;
  return scheduler.accept(std::move(*trial), location,
                          "the ragged rows of " + rows.variable->name + " run side by side");
}

}  // namespace

Block run_in_lockstep(Scheduler& scheduler, const Block& body) {
  if (scheduler.settings.vectorize == Vectorize::Never || !is_enabled(scheduler.settings, technique::kOuterDimensions))
    return body;
  return rewrite_loops_upward(scheduler.workspace, body, [&](const For& rows, const Location& location) {
    return in_lockstep(scheduler, rows, location);
  });
}

}  // namespace lanewise::heuristics
