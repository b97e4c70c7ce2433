// A row's passes wait on each other: each needs the reduction before it, which ends in a long chain of dependent
// instructions. Over a block of rows, one pass at a time, the processor overlaps those chains.

#include <fmt/core.h>

#include <algorithm>

#include "heuristics/scheduler.h"
#include "ir/transform/fuse.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

constexpr std::int64_t kBlockRows = 8;
/// In a longer row the waiting hardly counts, and a block would leave the first cache.
constexpr std::int64_t kLongestRow = 256;
/// With a single reduction, overlapping one row's loads with another's arithmetic is soon worth more.
constexpr std::int64_t kLongestRowOfOneFold = 128;

bool is_fold(const Stmt& stmt) { return stmt.as<Fold>() != nullptr; }

/// Whether the body is a series of short vector passes, with a reduction ahead of another pass.
bool has_short_passes(Scheduler& scheduler, const For& rows) {
  const std::int64_t folds = std::ranges::count_if(rows.body, is_fold);
  const std::int64_t longest = folds == 1 ? kLongestRowOfOneFold : kLongestRow;
  Facts& facts = scheduler.facts;
  const Facts::Scope scope(facts, rows);
  bool after_fold = false;
  bool waits = false;
  for (const Stmt& stmt : rows.body) {
    if (stmt.as<Let>() != nullptr || stmt.as<Store>() != nullptr) continue;
    const For* pass = fusible_loop(stmt);
    if (pass == nullptr || contains<For>(pass->body)) return false;
    const int lanes = scheduler.lanes(*pass);
    const Interval trips = trip_range(facts, *pass);
    if (!trips.is_point() || trips.low < lanes || trips.high > longest ||
        estimate_iteration(facts, *pass, lanes, scheduler.target.prices).non_contiguous > 0)
      return false;
    waits = waits || after_fold;
    after_fold = after_fold || is_fold(stmt);
  }
  return waits;
}

}  // namespace

Block distribute_short_rows(Scheduler& scheduler, const Block& body) {
  return rewrite_loops_upward(
      scheduler.workspace, body, [&](const For& rows, const Location& location) -> std::optional<Block> {
        if (typical_trips(scheduler.facts, rows) < 2 * kBlockRows || !has_short_passes(scheduler, rows))
          return std::nullopt;
        auto trial =
            scheduler.attempt(Block{{rows, location}}, {Step{"distribute", {label_of(rows)}}.with("by", kBlockRows)});
        if (!trial) return std::nullopt;
        return scheduler.accept(
            std::move(*trial), location,
            "the rows over " + rows.variable->name + " are short, so each inner loop runs over a block of rows");
      });
}

}  // namespace lanewise::heuristics
