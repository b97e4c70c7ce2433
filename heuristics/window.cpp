// Computes a large local inside the loop that reads it, so that only a few rows of it exist at a time. Where
// neighbouring iterations share rows, these slide through a window, in strips that threads can share.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "heuristics/contraction.h"
#include "heuristics/locals.h"
#include "ir/analysis/transposition.h"
#include "ir/analysis/trips.h"
#include "ir/transform/footprint.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

constexpr std::size_t kMaxNodes = 3000;
constexpr std::size_t kMaxSteps = 32;
/// Over shorter rows, the loops would spend their time starting and ending.
constexpr std::int64_t kLeastWidth = 64;
constexpr std::int64_t kMostRows = 32;
/// Each strip computes the rows that it shares with the one before again; this many strips' worth keeps that small.
constexpr std::int64_t kStripPerSharedRow = 16;
constexpr std::int64_t kLongestStrip = 128;

/// The loops around the last access to the local, outermost first.
std::vector<const For*> loops_around_last_use(const Block& block, const Buffer* local) {
  for (const Stmt& stmt : block | std::views::reverse) {
    if (!touches(stmt, local)) continue;
    std::vector<const For*> loops;
    for (const Block* inner : blocks_of(stmt)) {
      if (loops.empty()) loops = loops_around_last_use(*inner, local);
    }
    if (const auto* loop = stmt.as<For>()) loops.insert(loops.begin(), loop);
    return loops;
  }
  return {};
}

/// Whether `tabulate` would take work out of the loop, which it cannot once that runs a row at a time.
bool repeats_work_in_each_row(const For& producer) {
  constexpr double kCostly = 3;
  Dependence along_row;
  along_row.add_bound_in(producer.body);
  const Dependence across(producer.variable);
  bool repeats = false;
  for_each_node(producer.body, [&](Expr node) {
    const bool is_costly =
        node->arity > 0 && node->op != Op::Load && !is_index_arithmetic(node) &&
        (info(node->op).cost >= kCostly || (node->op == Op::Cast && is_float(node->operand(0)->type)));
    repeats = repeats || (is_costly && (node->sources & kFromValues) == 0 && along_row(node) && !across(node));
  });
  return repeats;
}

/// Whether the loop runs along the rows of what its inner loop reads, so that `tile` would transpose that in blocks.
bool transposes(Facts& facts, const For& producer) {
  const For* columns = sole_loop(producer.body);
  bool found = false;
  if (columns != nullptr && !contains<For>(columns->body))
    for_each_node(columns->body,
                  [&](Expr node) { found = found || transposed_stride(facts, node, producer, *columns); });
  return found;
}

class WindowChooser {
 public:
  explicit WindowChooser(Scheduler& scheduler) : scheduler_(scheduler), facts_(scheduler.facts) {}

  std::optional<Block> stage(Block& body, const Buffer* local) {
    for (const For* reader : loops_around_last_use(body, local)) {
      if (!contains<For>(reader->body) || std::ranges::count(strips_, label_of(*reader)) > 0) continue;
      std::optional<Footprint> footprint;
      try {
        footprint = find_footprint(facts_, body, local, *reader);
      } catch (const IllegalStep&) {
        continue;
      }
      // Further in, each iteration of this loop would compute the rows anew.
      return pays(*footprint, *reader) ? stage_at(body, local, *reader, *footprint) : std::nullopt;
    }
    return std::nullopt;
  }

 private:
  /// Whether each row of a contraction would fetch an operand anew from beyond L2, for just a few tiles.
  bool rereads_too_much(const For& rows) {
    constexpr double kEnoughUses = 48;
    const auto nest = as_contraction(facts_, rows);
    if (!nest || !nest->is_long()) return false;
    double terms = 1;
    for (const Contraction::Loop& loop : nest->loops | std::views::drop(1)) terms *= loop.trips;
    const double bytes = nest->bytes_reread_across(0);
    return bytes > static_cast<double>(scheduler_.target.l2_bytes) &&
           terms * size_of(nest->reductions[0]->results[0]->type) < kEnoughUses * bytes;
  }

  bool pays(const Footprint& footprint, const For& reader) {
    const For& producer = *footprint.producer->as<For>();
    if (reuse_across(facts_, producer) == Reuse::Sole || reuse_across(facts_, reader) == Reuse::Sole) return false;
    if (rereads_too_much(producer) || rereads_too_much(reader) || transposes(facts_, producer)) return false;
    const bool advances = !footprint.anchor.partition(Dependence(reader.variable)).first.is_zero();
    const auto is_wide = [&](const Footprint::Rows& rows) {
      return typical_value(facts_, facts_.algebra().expr(rows.width)) >= kLeastWidth;
    };
    const auto rows = static_cast<double>(footprint.rows());
    return advances && footprint.never_moves_back && footprint.rows() <= kMostRows &&
           (footprint.rows() == 1 || 4 * rows <= typical_trips(facts_, producer)) &&
           std::ranges::all_of(footprint.locals, is_wide) && !repeats_work_in_each_row(producer);
  }

  std::optional<Block> stage_at(const Block& body, const Buffer* local, const For& reader, const Footprint& footprint) {
    const std::string& label = label_of(reader);
    const Polynomial advance = footprint.anchor - previous_anchor(facts_.algebra(), footprint.anchor, reader);
    const std::int64_t shared = advance.is_constant() ? footprint.rows() - advance.constant() : footprint.rows();
    std::vector<Step> steps;
    Step step = Step{"stage", {schedule_name(local->name)}}.with("at", {label});
    std::string reason =
        fmt::format("{} is computed in the loop over {}, which reads it", local->name, reader.variable->name);
    const bool starts_strips = shared > 0 && std::ranges::count(strips_, label + ".block") == 0;
    if (starts_strips) steps.push_back(Step{"split", {label}}.with("by", strip_length(reader, shared)));
    if (shared > 0) {
      // An innermost loop should find its row with a mask, not a division.
      const auto rows = static_cast<std::uint64_t>(footprint.rows());
      step.with("window", static_cast<std::int64_t>(footprint.has_rows_in_innermost ? std::bit_ceil(rows) : rows));
      reason += fmt::format(", in a sliding window of {} rows", step.values("window")[0]);
    }
    steps.push_back(std::move(step));
    auto trial = scheduler_.attempt(body, std::move(steps));
    if (!trial) return std::nullopt;
    if (starts_strips) strips_.push_back(label + ".block");
    return scheduler_.accept(std::move(*trial), footprint.producer->location, std::move(reason));
  }

  std::int64_t strip_length(const For& reader, std::int64_t shared) const {
    constexpr std::int64_t kLeastStrips = 4;
    const std::int64_t length = std::min(kStripPerSharedRow * std::max<std::int64_t>(shared, 2), kLongestStrip);
    const auto trips = static_cast<std::int64_t>(typical_trips(facts_, reader));
    if (reader.end->op != Op::Constant && !has_hint(reader.end)) return length;
    return std::max<std::int64_t>(ceil_div(trips, std::max(ceil_div(trips, length), kLeastStrips)), 2);
  }

  Scheduler& scheduler_;
  Facts& facts_;
  std::vector<std::string> strips_;  ///< The labels of the loops over strips.
};

}  // namespace

Block choose_windows(Scheduler& scheduler, const Block& original) {
  Block body = original;
  WindowChooser chooser(scheduler);
  // Once a local has moved, those that it is computed from can follow it.
  for (std::size_t steps = 0; steps < kMaxSteps; ++steps) {
    std::optional<Block> staged;
    for (const auto locals = locals_of(body, kMaxNodes); const Buffer* local : locals | std::views::reverse) {
      if (!staged && !local->is_window && is_large(scheduler, *local)) staged = chooser.stage(body, local);
    }
    if (!staged) break;
    body = std::move(*staged);
  }
  return body;
}

}  // namespace lanewise::heuristics
