// Replaces inner loops of very few iterations by copies of their bodies.

#include <fmt/core.h>

#include <algorithm>

#include "heuristics/scheduler.h"
#include "ir/analysis/groups.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

constexpr std::int64_t kMaxTrips = 7;
constexpr std::size_t kMaxNodes = 400;

/// How many nodes the block has once unrolled; more than the limit if a loop in it is not short.
std::size_t unrolled_size(const Block& block) {
  std::size_t size = node_count(block);
  for (const Stmt& stmt : block) {
    if (size > kMaxNodes) break;
    std::int64_t copies = 1;
    if (const auto* loop = stmt.as<For>()) {
      const auto begin = as_integer(loop->begin);
      const auto end = as_integer(loop->end);
      if (!begin || !end || *begin < -kMaxTrips || *begin > *end || *end > kMaxSize || *end - *begin > kMaxTrips)
        return kMaxNodes + 1;
      copies = *end - *begin;
    }
    for (const Block* inner : blocks_of(stmt))
      size += (static_cast<std::size_t>(copies) * unrolled_size(*inner)) - node_count(*inner);
  }
  return size;
}

/// Inner loops come first, so that no step copies a loop that a later one names.
void list_loops(const Block& block, std::vector<std::string>& labels) {
  for (const Stmt& stmt : block) {
    for (const Block* inner : blocks_of(stmt)) list_loops(*inner, labels);
    if (const auto* loop = stmt.as<For>()) labels.push_back(label_of(*loop));
  }
}

/// Whether a loop in it is to become one dot-product step of a register tile.
bool holds_a_group(const Scheduler& scheduler, const For& loop) {
  const auto has_lanes = [&](const For& each) { return scheduler.given("vectorize", each) != nullptr; };
  bool is_vectorized = has_lanes(loop) || std::ranges::any_of(scheduler.facts.loops(), has_lanes);
  bool has_group = false;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    const auto* inner = stmt.as<For>();
    is_vectorized = is_vectorized || (inner != nullptr && has_lanes(*inner));
    has_group = has_group || (inner != nullptr && !products_of_group(*inner).empty());
  });
  return is_vectorized && has_group;
}

}  // namespace

Block unroll_short_loops(Scheduler& scheduler, const Block& body) {
  return rewrite_loops_downward(
      scheduler.workspace, body, [&](const For& loop, const Location& location) -> std::optional<Block> {
        if (!contains<For>(loop.body) || unrolled_size(loop.body) > kMaxNodes || holds_a_group(scheduler, loop))
          return std::nullopt;
        Step step{"unroll"};
        list_loops(loop.body, step.subjects);
        return scheduler.accept_if_cheaper(
            {loop, location}, step, 0.9,
            "the short loops inside the loop over " + loop.variable->name + " were unrolled");
      });
}

}  // namespace lanewise::heuristics
