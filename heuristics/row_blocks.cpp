// A contraction that stands beside other work in a loop over rows has a single row, and streams its other operand anew
// for each. Over a block of rows, one pass at a time, it is a nest that `register_tiles` takes. Attention is the usual
// case:
//
//   for i < n {
//     local s: f32[n]
//     for j < i + 1 { ...; s[j] = dot }                     distribute i by 32 locals interleaved
//     for j < i + 1 { top = reduce_max(s[j]) }        =>        widen j.1, j.2 peel j.3
//     for c < d { for j < i + 1 { ... s[j] * v[j, c] ... } }
//   }

#include <algorithm>
#include <cmath>

#include "heuristics/contraction.h"
#include "heuristics/locals.h"
#include "heuristics/tile_shapes.h"
#include "ir/analysis/liveness.h"
#include "ir/transform/fuse.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// What the loops in one row are. The facts are those inside the loop over rows.
class Row {
 public:
  Row(Facts& facts, const For& rows) : facts_(facts), rows_(rows), changes_(rows.variable) {
    for (const Stmt& stmt : rows.body) {
      for (Expr variable : variables_bound_by(stmt)) changes_.add(variable);
      if (const auto* local = stmt.as<Local>()) own_.insert(local->buffer);
    }
  }

  /// Whether the contraction reads an operand once for each term, and every row reads the same one.
  bool streams_shared_operand(const Contraction& nest) const {
    const BufferSet written = buffers_changed(rows_.body);
    return nest.is_long() && std::ranges::any_of(nest.values, [&](const Contraction::Value& value) {
             return value.buffer != nullptr && value.loops == only(nest.innermost() + 1) - 1 && !changes_(value.expr) &&
                    !written.contains(value.buffer);
           });
  }

  bool is_ragged(const For& loop) const { return changes_(loop.begin) || changes_(loop.end); }

  /// Whether neighbouring rows share little of their ranges, as those of a sparse matrix or a narrow band do.
  bool drifts(const For& loop) const {
    const BufferSet ends = buffers_behind(loop.end);
    if (std::ranges::any_of(buffers_behind(loop.begin), [&](const Buffer* buffer) { return ends.contains(buffer); }))
      return true;
    Context& context = facts_.algebra().context();
    Expr next_begin = Substitution(context).replace(
        rows_.variable, context.make(Op::Add, {rows_.variable, context.integer(1)}))(loop.begin);
    const double step =
        static_cast<double>(typical_value(facts_, next_begin)) - static_cast<double>(typical_value(facts_, loop.begin));
    constexpr double kLeastOverlap = 8;
    return kLeastOverlap * std::abs(step) > typical_trips(facts_, loop);
  }

  /// The local of the row that the loop walks along, or null.
  const Buffer* local_along(const For& loop) const {
    const Buffer* found = nullptr;
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
      const auto element = element_of(stmt);
      if (element && own_.contains(element->buffer) && is_unit(element->offset, loop.variable)) found = element->buffer;
    });
    return found;
  }

  /// Whether the loop reads or writes a row of its own in another buffer, as it does a mask.
  bool walks_other_rows(const For& loop) const {
    bool found = false;
    const auto examine = [&](const Buffer* buffer, Expr offset) {
      found = found || (!own_.contains(buffer) && changes_(offset) && is_unit(offset, loop.variable) &&
                        !is_unit(offset, rows_.variable));
    };
    for_each_node(loop.body, [&](Expr node) {
      if (node->op == Op::Load) examine(node->buffer, node->operand(0));
    });
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
      if (const auto* store = stmt.as<Store>()) examine(store->buffer, store->offset);
    });
    return found;
  }

  /// A bound from data counts as a few iterations elsewhere. Along a local, it is likely to cover much of that.
  void hint_bounds(const For& loop) const {
    const Buffer* local = local_along(loop);
    if (local == nullptr) return;
    for (Expr bound : {loop.begin, loop.end}) {
      std::unordered_set<Expr> seen;
      for_each_node(bound, seen, [&](Expr node) {
        if (node->role != Role::Value || node->hint > 0) return;
        node->hint = bound == loop.begin ? 1 : static_cast<std::int64_t>(std::min(typical_length(facts_, *local), 1e9));
      });
    }
  }

 private:
  BufferSet buffers_behind(Expr bound) const {
    Block bindings;
    std::ranges::copy_if(rows_.body, std::back_inserter(bindings), [&](const Stmt& stmt) {
      return stmt.as<Let>() != nullptr && Dependence(stmt.as<Let>()->variable)(bound);
    });
    return buffers_read(bindings);
  }

  bool is_unit(Expr offset, Expr variable) const {
    const Polynomial stride = facts_.polynomial(offset).split(variable).first;
    return stride == Polynomial(1) || stride == Polynomial(-1);
  }

  Facts& facts_;
  const For& rows_;
  Dependence changes_;
  BufferSet own_;
};

std::optional<Step> choose_block(Scheduler& scheduler, const For& rows) {
  std::vector<const For*> passes;
  for (const Stmt& stmt : rows.body) {
    if (const For* pass = fusible_loop(stmt)) passes.push_back(pass);
  }
  Facts& facts = scheduler.facts;
  const double count = typical_trips(facts, rows);
  if (passes.empty() || count < 2 ||
      std::ranges::none_of(
          passes, [](const For* pass) { return contains<For>(pass->body); }) ||
      as_contraction(facts, rows))
    return std::nullopt;
  const int lanes = scheduler.lanes(rows);
  const std::int64_t most_rows = trip_range(facts, rows).high;
  const Facts::Scope scope(facts, rows);
  const Row row(facts, rows);
  std::vector<const For*> tiled;
  std::vector<std::string> peeled;
  for (const For* pass : passes) {
    const auto nest = as_contraction(facts, *pass);
    if (!nest || !row.streams_shared_operand(*nest)) continue;
    if (std::ranges::any_of(nest->loops, [&](const Contraction::Loop& loop) { return row.drifts(*loop.source); }))
      return std::nullopt;
    tiled.push_back(pass);
    if (const For& terms = *nest->loops[nest->first_sum].source; row.is_ragged(terms))
      peeled.push_back(label_of(terms));
  }
  if (tiled.empty()) return std::nullopt;
  for_each_stmt(rows.body, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) row.hint_bounds(*loop);
  });

  // With lanes across the rows, no operand but the rows' own is packed, and no reduction ends in a horizontal step.
  const auto is_along_local = [&](const For* pass) { return row.local_along(*pass) != nullptr; };
  const bool interleaves = count >= lanes && std::ranges::any_of(tiled, is_along_local) &&
                           std::ranges::none_of(passes, [&](const For* pass) {
                             return is_along_local(pass) && row.walks_other_rows(*pass);
                           });
  std::vector<std::string> widened;
  for (const For* pass : interleaves ? passes : tiled) {
    if (row.is_ragged(*pass)) widened.push_back(label_of(*pass));
  }
  // Interleaved rows are one register tile wide, so that their locals stay in L1. Half a block's length is wasted at
  // each ragged end.
  const bool has_wide_tiles = scheduler.target.registers >= 32 && widened.empty() && peeled.empty();
  const int size = interleaves && !has_wide_tiles ? std::max(2 * lanes, 16) : std::max(4 * lanes, 32);
  Step step = Step{"distribute", {label_of(rows)}}.with("by", std::clamp<std::int64_t>(most_rows, 2, size));
  if (interleaves) step.with("locals", std::vector<std::string>{"interleaved"});
  if (!widened.empty()) step.with("widen", widened);
  if (!peeled.empty()) step.with("peel", peeled);
  return step;
}

/// Each tile passes over all the terms of a sum. Where their operands outgrow L2, all tiles take a part of them in
/// turn.
std::vector<Step> shorten_passes(Scheduler& scheduler, const For& blocks) {
  Facts& facts = scheduler.facts;
  const Facts::Scope scope(facts, blocks);
  std::vector<Step> steps;
  for (const Stmt& stmt : blocks.body) {
    facts.learn(stmt);
    const auto nest = stmt.as<For>() != nullptr ? as_contraction(facts, *stmt.as<For>()) : std::nullopt;
    if (!nest || nest->first_free() != 0 || nest->first_sum != nest->innermost()) continue;
    const Contraction::Loop& terms = nest->loops.back();
    if (terms.trips >= 2 * kPlainTerms &&
        2 * nest->bytes_reread_across(0) > static_cast<double>(scheduler.target.l2_bytes)) {
      steps.push_back(Step{"split_sum", {label_of(*terms.source)}}
                          .with("by", kPlainTerms)
                          .with("outside", {label_of(*stmt.as<For>())}));
    }
  }
  return steps;
}

}  // namespace

Block row_blocks(Scheduler& scheduler, const Block& body) {
  if (scheduler.settings.vectorize == Vectorize::Never || !is_enabled(scheduler.settings, "register_tiles"))
    return body;
  return rewrite_loops_upward(
      scheduler.workspace, body, [&](const For& rows, const Location& location) -> std::optional<Block> {
        const auto step = choose_block(scheduler, rows);
        auto trial = step ? scheduler.attempt(Block{{rows, location}}, {*step}) : std::nullopt;
        if (!trial) return std::nullopt;
        if (const For* blocks = sole_loop(trial->result)) {
          for (const Step& part : shorten_passes(scheduler, *blocks)) {
            if (auto shorter = scheduler.attempt(*trial, {part})) trial = std::move(shorter);
          }
        }
        return scheduler.accept(std::move(*trial), location,
                                "a block of " + rows.variable->name + " shares the operands of its contractions");
      });
}

}  // namespace lanewise::heuristics
