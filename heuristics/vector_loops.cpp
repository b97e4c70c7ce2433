#include "heuristics/vector_loops.h"

#include <fmt/format.h>

#include <numeric>

#include "heuristics/target.h"
#include "ir/analysis/transposition.h"

namespace lanewise::heuristics {
namespace {

using ir::Facts;
using ir::For;

/// Copies of it could pass the limit on scratch memory where the scalar loop stays within it.
const ir::Buffer* large_local(Facts& facts, const For& loop, bool may_assume = false) {
  constexpr std::int64_t kMaxElementsPerLane = 1 << 12;
  constexpr std::int64_t kMaxAssumedElements = 1 << 20;
  const ir::Buffer* found = nullptr;
  for_each_stmt(loop.body, [&](const ir::Stmt& stmt) {
    const auto* local = stmt.as<ir::Local>();
    if (local == nullptr) return;
    ir::Expr length = facts.algebra().length(*local->buffer);
    if (facts.range(length).high <= kMaxElementsPerLane) return;
    if (!may_assume || typical_value(facts, length) > kMaxElementsPerLane ||
        !facts.stays_within(length, kMaxAssumedElements))
      found = local->buffer;
  });
  return found;
}

}  // namespace

std::string obstacle_to_vectors(ir::Workspace& workspace, const For& loop) {
  if (loop.variable->is_ordered) return "it runs in order";
  if (const ir::Buffer* window = carried_window(workspace.facts, loop))
    return "it runs in order, since it slides a window over " + window->name;
  if (!ir::contains<For>(loop.body)) {
    const ir::Buffer* local = large_local(workspace.facts, loop);
    return local != nullptr ? fmt::format("each lane would need its own copy of {}", local->name) : "";
  }
  if (runs_in_order(loop)) return "it is an outer loop that holds a scan";
  if (ir::contains<ir::Local>(loop.body)) {
    // Other loops are better off with lanes along their own rows.
    if (!involves_order(loop.body)) return "it is an outer loop that holds a local";
    if (const ir::Buffer* local = large_local(workspace.facts, loop, true))
      return fmt::format("each lane would need its own copy of {}", local->name);
  }
  if (workspace.must_keep_order(loop)) return "it is an outer loop whose iterations must store in order";
  const ir::LaneShapes shapes(workspace.facts, loop);
  std::string obstacle;
  for_each_stmt(loop.body, [&](const ir::Stmt& stmt) {
    const auto* inner = stmt.as<For>();
    if (inner != nullptr && (shapes.varies(inner->begin) || shapes.varies(inner->end)))
      obstacle = fmt::format("the bounds of {} would differ between lanes", label_of(*inner));
  });
  return obstacle;
}

LoopPlan vector_loop(Facts& facts, const For& loop, int lanes, int unroll, const Settings& settings) {
  const int period = loop_period(facts, loop, lanes);
  const ir::Polynomial trips = facts.algebra().trips(loop);
  const ir::Interval lengths = trip_range(facts, loop);
  const auto is_multiple_of = [&](int divisor) {
    return trips.content() % divisor == 0 && trips.constant() % divisor == 0;
  };
  LoopPlan plan{.lanes = lanes, .copies = std::lcm(lanes, period) / lanes, .tail = Tail::Masked};
  if (plan.copies == 1 && is_enabled(settings, technique::kUnrolling))
    plan.unroll = std::min(unroll, kMaxLanes / lanes);
  const bool may_overlap =
      is_enabled(settings, technique::kOverlappedTails) && plan.copies == 1 && is_multiple_of(period);
  if (may_overlap && lengths.high >= lanes && is_repeatable(loop)) plan.tail = Tail::Overlapped;
  if (is_multiple_of(lanes) && (plan.copies == 1 || trips.is_constant())) plan.tail = Tail::None;
  plan.tests_length = settings.vectorize == Vectorize::Auto && plan.tail != Tail::None && !trips.is_constant() &&
                      is_fixed_at_entry(loop.begin) && is_fixed_at_entry(loop.end) && lengths.low < lanes / 2;
  return plan;
}

std::optional<LoopPlan> transposing_loop(Facts& facts, const For& loop, const Settings& settings) {
  const auto copy = as_transposing_copy(facts, loop);
  if (!copy) return std::nullopt;
  const double shorter = std::min(typical_trips(facts, loop), typical_trips(facts, *copy->columns));
  const int lanes = tile_side(copy->load->type, describe_target(settings).prices.rules.register_bytes, shorter);
  return LoopPlan{
      .lanes = lanes, .transposes = true, .reason = fmt::format("a copy in transposed tiles of {0} by {0}", lanes)};
}

}  // namespace lanewise::heuristics
