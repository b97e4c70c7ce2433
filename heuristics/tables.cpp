// Computes in advance, in tables, the costly values that a nest would compute again and again.

#include <fmt/core.h>

#include "heuristics/scheduler.h"
#include "ir/analysis/trips.h"
#include "ir/transform/row_uses.h"
#include "ir/transform/tables.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// Each attempt goes over the whole outer loop, so only this many of its inner ones are tried.
constexpr int kMaxInnerLoops = 64;

struct Proposal {
  Step step;
  Location location;
  std::string reason;
};
using Proposals = std::vector<Proposal>;

Step values_in(const For& inner, const For& outer) {
  return Step{"stage"}.with("values_in", {label_of(inner)}).with("before", {label_of(outer)});
}

/// Accepts each legal step that `propose` has for the innermost loops of `outer`.
std::optional<Block> stage_inner_loops(Scheduler& scheduler, const For& outer, const Location& location,
                                       const std::function<void(const InnerLoop&, Proposals&)>& propose) {
  if (!contains<For>(outer.body)) return std::nullopt;
  Block block{{outer, location}};
  Proposals proposals;
  int offered = 0;
  for_each_inner_loop(scheduler.facts, *block[0].as<For>(), [&](const InnerLoop& inner) {
    // A table is priced for lanes along its innermost loop.
    const auto has_lanes = [&](const For& loop) { return scheduler.given("vectorize", loop) != nullptr; };
    if (++offered <= kMaxInnerLoops && std::ranges::none_of(scheduler.facts.loops(), has_lanes))
      propose(inner, proposals);
  });
  bool changed = false;
  for (Proposal& proposal : proposals) {
    auto trial = scheduler.attempt(block, {std::move(proposal.step)});
    if (!trial) continue;
    block = scheduler.accept(std::move(*trial), proposal.location, std::move(proposal.reason));
    changed = true;
  }
  return changed ? std::optional(std::move(block)) : std::nullopt;
}

/// Proposes tables over the last `rank` loops of the nest.
void propose_invariants(Facts& facts, const For& outer, const InnerLoop& inner, std::size_t rank,
                        Proposals& proposals) {
  // Below this many uses of each entry, filling a table costs more than it saves.
  constexpr double kLeastReuse = 3;
  constexpr double kFirstCacheEntries = 2048;
  double reuse = typical_trips(facts, outer);
  std::vector<std::string> over;
  for (std::size_t level = 0; level < inner.between.size(); ++level) {
    if (level + rank > inner.between.size()) {
      over.push_back(label_of(inner.between[level]));
    } else {
      reuse *= typical_trips(facts, inner.between[level]);
    }
  }
  if (reuse < kLeastReuse) return;
  over.push_back(label_of(inner.loop));
  // Reading an entry must be clearly cheaper than computing it, the more so when the table spills from the first cache.
  const int least_cost = rank == 1 && typical_trips(facts, inner.loop) <= kFirstCacheEntries ? 4 : 10;
  proposals.push_back({values_in(inner.loop, outer).with("over", over).with("cost", least_cost), inner.location,
                       fmt::format("what does not depend on {} is computed ahead of that loop", outer.variable->name)});
}

/// 1 if some operation takes `inner + outer`, -1 if it takes `inner - outer`, or else 0.
std::int64_t diagonal_direction(Facts& facts, const For& outer, const For& inner) {
  std::int64_t direction = 0;
  for_each_node(inner.body, [&](Expr node) {
    const bool is_opaque = node->op == Op::Cast || node->op == Op::Abs || node->op == Op::Min || node->op == Op::Max ||
                           is_integer_division(node->op);
    if (!is_opaque || node->operand(0)->type != Type::I64) return;
    const Polynomial along = facts.polynomial(node->operand(0)).split(inner.variable).first;
    const Polynomial across = facts.polynomial(node->operand(0)).split(outer.variable).first;
    if (!along.is_zero() && (along == across || along == -across)) direction = along == across ? 1 : -1;
  });
  return direction;
}

/// Whether tables of rows save enough irregular loads, and stay in the second cache.
bool row_tables_pay(Facts& facts, const RowUses& found, double trips, std::int64_t width) {
  constexpr std::int64_t kMaxEntries = 1 << 17;
  constexpr std::size_t kMaxTables = 32;
  constexpr double kReadCost = 0.3;  // Of an entry, in irregular loads.
  constexpr double kRequiredGain = 0.6;
  if (!found.last_row || width > kMaxEntries) return false;
  Expr last_row = facts.algebra().expr(*found.last_row);
  const std::int64_t rows =
      std::clamp<std::int64_t>(typical_value(facts, last_row), 0, 2 * kMaxEntries) - found.first_row + 1;
  if (!is_hinted(last_row)) return false;
  double before = 0;
  double after = 0;
  std::unordered_set<Expr> shapes;
  for (const RowUses::Use& use : found.uses) {
    before += trips * use.irregular_loads;
    after += trips * kReadCost;
    if (shapes.insert(use.shape).second) after += static_cast<double>(rows) * use.irregular_loads;
  }
  return after <= kRequiredGain * before && shapes.size() <= kMaxTables &&
         std::ssize(shapes) * rows * width <= kMaxEntries;
}

}  // namespace

Block tabulate_invariants(Scheduler& scheduler, const Block& body) {
  return rewrite_loops_downward(scheduler.workspace, body, [&](const For& outer, const Location& location) {
    return stage_inner_loops(scheduler, outer, location, [&](const InnerLoop& inner, Proposals& proposals) {
      // First what depends on the inner loop alone, then what depends on the loops between too.
      propose_invariants(scheduler.facts, outer, inner, 1, proposals);
      if (!inner.between.empty())
        propose_invariants(scheduler.facts, outer, inner, inner.between.size() + 1, proposals);
    });
  });
}

Block tabulate_diagonals(Scheduler& scheduler, const Block& body) {
  // Cheaper values are better left to partitioning, which may make them vanish.
  constexpr int kLeastCost = 14;
  constexpr double kLeastTrips = 8;
  Facts& facts = scheduler.facts;
  return rewrite_loops_upward(
      scheduler.workspace, body, [&](const For& outer, const Location& location) -> std::optional<Block> {
        if (typical_trips(facts, outer) < kLeastTrips) return std::nullopt;
        return stage_inner_loops(scheduler, outer, location, [&](const InnerLoop& inner, Proposals& proposals) {
          const std::int64_t direction = inner.between.empty() ? diagonal_direction(facts, outer, inner.loop) : 0;
          if (direction == 0 || typical_trips(facts, inner.loop) < kLeastTrips) return;
          proposals.push_back(
              {values_in(inner.loop, outer)
                   .with("per", {direction > 0 ? "sum" : "difference"})
                   .with("cost", kLeastCost),
               inner.location,
               fmt::format("what depends only on {} {} {} is computed ahead, once for each value",
                           inner.loop.variable->name, direction > 0 ? '+' : '-', outer.variable->name)});
        });
      });
}

/// A resampler reads each source row for several rows of its result, and does the same work along it every time.
Block tabulate_rows(Scheduler& scheduler, const Block& body) {
  // Each use goes over all that it is made of, so the time to compile grows with the square of this.
  constexpr std::size_t kMaxNodes = 2000;
  Facts& facts = scheduler.facts;
  return rewrite_loops_upward(
      scheduler.workspace, body, [&](const For& outer, const Location& location) -> std::optional<Block> {
        const For* inner = sole_loop(outer.body);
        if (inner == nullptr || contains<For>(inner->body) || as_integer(inner->begin) != 0) return std::nullopt;
        const std::int64_t width = typical_value(facts, inner->end);
        if (width < 1 || !is_hinted(inner->end) || node_count(inner->body) > kMaxNodes) return std::nullopt;
        if (!row_tables_pay(facts, find_row_uses(facts, outer, *inner), typical_trips(facts, outer), width))
          return std::nullopt;
        auto trial = scheduler.attempt(Block{{outer, location}}, {values_in(*inner, outer).with("per", {"row"})});
        if (!trial) return std::nullopt;
        return scheduler.accept(std::move(*trial), location,
                                fmt::format("the work along {} is done once for each row that {} reads",
                                            inner->variable->name, outer.variable->name));
      });
}

}  // namespace lanewise::heuristics
