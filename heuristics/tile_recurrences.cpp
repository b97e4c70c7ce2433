// Where recurrences run along the rows of a buffer, passes the rows through tiles, so that lanes can go across them.

#include <algorithm>

#include "heuristics/scheduler.h"
#include "heuristics/vector_loops.h"
#include "ir/analysis/transposition.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// With 32 lanes, a few tiles of this length stay in the first cache.
constexpr std::int64_t kTileLength = 64;
constexpr double kLeastTrips = 8;

/// The parameters that `steps` walks along, and whose rows `lanes` would take lane by lane.
std::vector<std::string> strided_rows(Facts& facts, const For& lanes, const For& steps) {
  std::vector<std::string> names;
  const auto examine = [&](const Buffer* buffer, Expr offset) {
    const Polynomial along = facts.polynomial(offset).split(steps.variable).first;
    const Polynomial across = facts.polynomial(offset).split(lanes.variable).first;
    const bool is_strided = !across.is_constant() || std::abs(across.constant()) >= 4;
    const std::string name = schedule_name(buffer->name);
    if ((along == Polynomial(1) || along == Polynomial(-1)) && is_strided && std::ranges::count(names, name) == 0)
      names.push_back(name);
  };
  for_each_node(steps.body, [&](Expr node) {
    if (node->op == Op::Load) examine(node->buffer, node->operand(0));
  });
  for_each_stmt(steps.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) examine(store->buffer, store->offset);
  });
  return names;
}

std::optional<Block> tiled(Scheduler& scheduler, const For& rows, const Location& location) {
  Facts& facts = scheduler.facts;
  if (runs_in_order(rows) || !involves_order(rows.body) || scheduler.given("scalar", rows) != nullptr)
    return std::nullopt;
  const int lanes = scheduler.lanes(rows);
  if (2 * typical_trips(facts, rows) < lanes) return std::nullopt;
  LaneShapes shapes(facts, rows);
  Trial trial{.result = {{rows, location}}};
  for_each_stmt(rows.body, [&](const Stmt& stmt) {
    const auto* steps = stmt.as<For>();
    if (steps == nullptr || contains<For>(steps->body) || as_lane_transpose(shapes, *steps)) return;
    const std::vector<std::string> names = strided_rows(facts, rows, *steps);
    if (names.empty() || typical_trips(facts, *steps) < kLeastTrips) return;
    if (auto next =
            scheduler.attempt(trial, {Step{"tile", {label_of(*steps)}}.with("by", kTileLength).with("of", names)}))
      trial = std::move(*next);
  });
  if (trial.steps.empty()) return std::nullopt;
  const For& after = *sole_loop(trial.result);
  if (!obstacle_to_vectors(scheduler.workspace, after).empty()) return std::nullopt;
  const double cost =
      estimate_loop(facts, after, lanes, estimate_iteration(facts, after, lanes, scheduler.target.prices));
  constexpr double kRequiredGain = 0.8;
  if (cost > kRequiredGain * scheduler.cost({{rows, location}})) return std::nullopt;
  return scheduler.accept(
      std::move(trial), location,
      "the rows pass through transposed tiles, so that lanes can run across " + rows.variable->name);
}

}  // namespace

Block tile_recurrences(Scheduler& scheduler, const Block& body) {
  if (scheduler.settings.vectorize == Vectorize::Never ||
      !is_enabled(scheduler.settings, technique::kOuterDimensions) || !involves_order(body))
    return body;
  return rewrite_loops_upward(scheduler.workspace, body, [&](const For& rows, const Location& location) {
    return tiled(scheduler, rows, location);
  });
}

}  // namespace lanewise::heuristics
