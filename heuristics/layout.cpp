// Lays a local out in the order of the loops that write or read it, where that makes more accesses contiguous.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "heuristics/locals.h"
#include "ir/analysis/coordinates.h"
#include "ir/analysis/trips.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

constexpr std::size_t kMaxNodes = 3000;
constexpr std::size_t kMaxAttempts = 8;
/// A local that is read more often than this is a packed operand, whose layout was chosen for its reader.
constexpr double kMostVisits = 4;
constexpr double kRequiredGain = 0.98;

using Order = std::vector<std::string>;

/// The orders of the nests that run through the whole local, but not contiguously.
std::vector<Order> other_orders(Facts& facts, Block& body, const Buffer* local) {
  std::vector<Order> orders;
  bool is_reused = false;
  for_each_access(facts, body, local, [&](Stmt& /*stmt*/, Element element) {
    double visits = 1;
    for (const For& loop : facts.loops()) visits *= typical_trips(facts, loop);
    is_reused = is_reused || visits > kMostVisits * typical_length(facts, *local);
    const auto axes = axes_of(facts, element, facts.loops());
    if (!axes) return;
    Order order;
    for (const For& loop : facts.loops()) {
      if (std::ranges::count(*axes, loop.variable, &Axis::variable) > 0) order.push_back(label_of(loop));
    }
    if (order.back() != axes->back().variable->label) orders.push_back(std::move(order));
  });
  return is_reused ? std::vector<Order>() : orders;
}

}  // namespace

Block choose_layouts(Scheduler& scheduler, const Block& original) {
  Block body = original;
  std::size_t attempts = 0;
  for (const Buffer* local : locals_of(body, kMaxNodes)) {
    for (const Order& order : other_orders(scheduler.facts, body, local)) {
      if (++attempts > kMaxAttempts) return body;
      auto trial = scheduler.attempt(body, {Step{"stage", {schedule_name(local->name)}}.with("over", order)});
      if (!trial || scheduler.cost(trial->result) > kRequiredGain * scheduler.cost(body)) continue;
      body = scheduler.accept(
          std::move(*trial), location_of_store(body, local),
          fmt::format("{} is laid out in the order of the loops {}", local->name, fmt::join(order, ", ")));
      break;
    }
  }
  return body;
}

}  // namespace lanewise::heuristics
