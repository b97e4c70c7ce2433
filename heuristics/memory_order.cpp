// Sums a wide matrix's columns a few rows at a time, so that it is read in the order of its memory.

#include <fmt/core.h>

#include <algorithm>

#include "heuristics/scheduler.h"
#include "ir/analysis/transposition.h"
#include "ir/transform/blocked.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// Prefetchers follow about this many rows at once.
constexpr std::int64_t kStreams = 16;
constexpr std::int64_t kMaxBlockColumns = 1280;
/// Below these, whole columns stay in the cache or share their lines, and are summed in registers.
constexpr std::int64_t kLeastColumns = 256;
constexpr std::int64_t kLeastRows = 32;
constexpr double kLeastElements = 1 << 18;

/// How many loads walk down a column; 0 if the nest is not worth rearranging.
std::int64_t column_loads(Facts& facts, const For& columns, const For& rows) {
  for (const For* loop : {&columns, &rows}) {
    if (as_integer(loop->begin) != 0 || !can_be_blocked(facts, *loop)) return 0;
  }
  const std::int64_t width = facts.range(columns.end).high;
  const std::int64_t height = facts.range(rows.end).high;
  if (width < kLeastColumns || height < kLeastRows ||
      static_cast<double>(width) * static_cast<double>(height) < kLeastElements)
    return 0;
  std::int64_t down = 0;
  bool any_across = false;
  for_each_node(rows.body, [&](Expr node) {
    down += transposed_stride(facts, node, columns, rows) ? 1 : 0;
    any_across = any_across || transposed_stride(facts, node, rows, columns);
  });
  return any_across ? 0 : down;
}

}  // namespace

Block sum_in_memory_order(Scheduler& scheduler, const Block& body) {
  return rewrite_loops_upward(
      scheduler.workspace, body, [&](const For& columns, const Location& location) -> std::optional<Block> {
        const Fold* fold = columns.body.empty() ? nullptr : columns.body[0].as<Fold>();
        const For* rows = fold != nullptr ? sole_loop(fold->body) : nullptr;
        const std::int64_t loads =
            rows != nullptr && !contains<For>(rows->body) ? column_loads(scheduler.facts, columns, *rows) : 0;
        if (loads == 0) return std::nullopt;
        // Two blocks at least, for two threads.
        const std::int64_t width = even_block_size(
            columns, std::min(kMaxBlockColumns, ceil_div(as_integer(columns.end).value_or(kMaxSize), 2)));
        Step step{"block_sums", {label_of(columns)}};
        step.with("by", width).with("rows", std::clamp<std::int64_t>(kStreams / loads, 4, 8));
        auto trial = scheduler.attempt(Block{{columns, location}}, {step});
        if (!trial) return std::nullopt;
        return scheduler.accept(
            std::move(*trial), location,
            "the sums over " + rows->variable->name + " take a few rows at a time, in the order of memory");
      });
}

}  // namespace lanewise::heuristics
