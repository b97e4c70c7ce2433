// Cuts a contraction's loops where its operands, its instructions or the threads need that, ahead of any tile.

#include "heuristics/prepare_contraction.h"

#include <algorithm>
#include <cmath>

#include "heuristics/tile_shapes.h"

namespace lanewise::heuristics {
namespace {

using ir::Block;
using ir::Step;

struct Proposal {
  std::vector<Step> steps;
  std::string reason;
};

const std::string& label_at(const Contraction& nest, int loop) { return label_of(*nest.loops[loop].source); }

/// An operand that is stored in panels, as `w[j // 64, p, j % 64]` is, has plain strides within each.
std::optional<Proposal> follow_panels(const Contraction& nest) {
  constexpr std::int64_t kNarrowestPanel = 8;
  for (int loop = nest.first_free(); loop < nest.first_sum; ++loop) {
    if (nest.loops[loop].stores_apart) continue;
    for (const Contraction::Value& value : nest.values) {
      const std::int64_t width = value.strides.empty() ? 0 : value.strides[loop].block;
      if (width < kNarrowestPanel || nest.loops[loop].most_trips <= width || (value.loops & nest.sum_loops()) == 0)
        continue;
      Step reorder{"reorder", {label_at(nest, loop) + ".block"}};
      for (int outer = nest.first_free(); outer < loop; ++outer) reorder.subjects.push_back(label_at(nest, outer));
      Proposal proposal{{Step{"split", {label_at(nest, loop)}}.with("by", width)},
                        value.buffer->name + " is stored in panels"};
      if (reorder.subjects.size() > 1) proposal.steps.push_back(std::move(reorder));
      return proposal;
    }
  }
  return std::nullopt;
}

/// A sum too short for a tile is unrolled, and each row would then pick the same strided elements apart again.
std::optional<Proposal> transpose_short_rows(const Contraction& nest) {
  constexpr double kManyRows = 8;
  constexpr double kManyColumns = 32;
  if (nest.is_long() || nest.first_sum != 2 || nest.innermost() != 2 || nest.first_free() != 0 ||
      nest.loops[1].stores_apart || !std::ranges::all_of(nest.loops, &Contraction::Loop::is_known) ||
      nest.loops[0].trips < kManyRows || nest.loops[1].trips < kManyColumns)
    return std::nullopt;
  for (const Contraction::Value& load : nest.values) {
    if (load.buffer == nullptr || load.loops != (only(1) | only(2)) || load.strides[1].elements < 2 ||
        load.strides[2].elements != 1)
      continue;
    return Proposal{{Step{"stage", {ir::schedule_name(load.buffer->name)}}
                         .with("before", {label_at(nest, 0)})
                         .with("over", {label_at(nest, 2), label_at(nest, 1)})},
                    "each row would read " + load.buffer->name + " with a stride"};
  }
  return std::nullopt;
}

/// A long sum with few results would keep few threads busy, and the panel of a very long one would leave the cache.
std::optional<Proposal> cut_the_sum(const Scheduler& scheduler, const Contraction& nest) {
  constexpr double kTasks = 64;
  constexpr double kColumnsInTask = 64;
  constexpr double kRowsInTask = 96;
  constexpr double kLeastTerms = 1024;
  constexpr double kLeastWork = 1 << 22;
  constexpr double kMostCachedTerms = 3000;
  if (!scheduler.facts.loops().empty() || nest.first_free() != 0 || nest.first_sum != nest.innermost() ||
      !std::ranges::all_of(nest.loops, &Contraction::Loop::is_known))
    return std::nullopt;
  double rows = 1;
  for (int loop = 0; loop < nest.first_sum - 1; ++loop) rows *= nest.loops[loop].trips;
  const double columns = nest.loops[nest.first_sum - 1].trips;
  const double terms = nest.loops.back().trips;
  const double tasks = std::ceil(rows / kRowsInTask) * std::ceil(columns / kColumnsInTask);
  double parts = rows * columns * terms >= kLeastWork ? std::floor(std::min(kTasks / tasks, terms / kLeastTerms)) : 1;
  if (rows >= kRowsInTask && terms > 2 * kMostCachedTerms) parts = std::max(parts, std::ceil(terms / kMostCachedTerms));
  if (parts < 2 || (tasks > kTasks / 4 && terms <= 2 * kMostCachedTerms)) return std::nullopt;
  constexpr std::int64_t kWholeVectors = 64;
  const std::int64_t size = static_cast<std::int64_t>(std::ceil(terms / parts / kWholeVectors)) * kWholeVectors;
  return Proposal{
      {Step{"split_sum", {label_at(nest, nest.first_sum)}}.with("by", size).with("outside", {label_at(nest, 0)})},
      "the long sum is taken in parts"};
}

double cycles_of(Scheduler& scheduler, const ir::For& loop, bool in_groups) {
  const auto nest = as_contraction(scheduler.facts, loop, scheduler.target);
  if (!nest || (in_groups && nest->group == nullptr)) return HUGE_VAL;
  const auto shapes = tile_shapes(*nest, scheduler.lanes(loop), scheduler.target, scheduler.settings);
  return shapes.empty() ? HUGE_VAL : shapes[0].cycles;
}

/// Whether the loop and the one around it both count the rows of a product, as the pixels of a convolution do.
bool continues_rows(const Contraction& nest, int loop) {
  constexpr double kTermsToHideDivisions = 32;
  const LoopSet both = only(loop - 1) | only(loop);
  const auto takes_both_alike = [&](const Contraction::Value& value) {
    return !value.is_guarded() && ((value.loops & both) == 0 || (value.loops & both) == both);
  };
  return nest.loops[loop - 1].is_known && nest.loops[loop].is_known && nest.loops[loop].stores_apart &&
         nest.rereads_across(loop) && nest.rereads_across(nest.first_sum - 1) &&
         nest.terms() >= kTermsToHideDivisions && std::ranges::all_of(nest.values, takes_both_alike);
}

/// Tiles that run on from one row of an image into the next leave only one rest, and so one pass over each panel.
std::optional<Trial> collapse_rows(Scheduler& scheduler, const Contraction& nest, const Block& source) {
  constexpr double kMostLoss = 1.02;
  for (int loop = nest.first_sum - 2; loop > nest.first_free(); --loop) {
    if (!continues_rows(nest, loop)) continue;
    Step step{"collapse", {label_at(nest, loop - 1), label_at(nest, loop)}};
    auto trial = scheduler.attempt(source, {step});
    if (!trial) trial = scheduler.attempt(source, {step.with("using", {"division"})});
    const ir::For* collapsed = trial ? sole_loop(trial->result) : nullptr;
    if (collapsed != nullptr &&
        cycles_of(scheduler, *collapsed, false) < kMostLoss * cycles_of(scheduler, *nest.loops[0].source, false))
      return trial;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Block> prepare_contraction(Scheduler& scheduler, const Contraction& nest, const ir::Location& location) {
  const ir::For& outermost = *nest.loops[0].source;
  const Block source{{outermost, location}};
  for (const auto& proposal : {follow_panels(nest), transpose_short_rows(nest), cut_the_sum(scheduler, nest)}) {
    if (auto trial = proposal ? scheduler.attempt(source, proposal->steps) : std::nullopt)
      return scheduler.accept(std::move(*trial), location, proposal->reason);
  }
  if (auto trial = collapse_rows(scheduler, nest, source))
    return scheduler.accept(std::move(*trial), location, "a tile's rows may span both loops");
  const int group = group_size(scheduler.facts, nest, scheduler.target);
  if (group == 1) return std::nullopt;
  auto trial = scheduler.attempt(source, {Step{"split", {label_at(nest, nest.innermost())}}.with("by", group)});
  const ir::For* grouped = trial ? sole_loop(trial->result) : nullptr;
  if (grouped == nullptr || !(cycles_of(scheduler, *grouped, true) < cycles_of(scheduler, outermost, false)))
    return std::nullopt;
  return scheduler.accept(std::move(*trial), location, "one step takes a group of terms in each lane");
}

}  // namespace lanewise::heuristics
