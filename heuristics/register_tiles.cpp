// Keeps a tile of a contraction's results in registers, so that each load serves several of them.
//
//   for i < 96, j < n {                              jam i by 6
//     for p < k {                                    split j by 16
//       s = reduce_sum(a[i, p] * b[p, j])     =>     reorder j.block, i, j
//     }                                              stage b before i over p, j
//     c[i, j] = s                                    split_sum p by 256
//   }                                                vectorize j lanes 8 unroll 2

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <unordered_set>

#include "heuristics/nests.h"
#include "heuristics/prepare_contraction.h"
#include "heuristics/scheduler.h"
#include "heuristics/threads.h"
#include "heuristics/tile_shapes.h"
#include "ir/analysis/trips.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {
namespace {

using ir::Block;
using ir::For;
using ir::Step;

/// Whether the operand is stored in panels, which a loop of its own counts.
bool has_panels(const Contraction& nest, const TileShape& shape, int rows) {
  for (int loop = nest.first_free(); loop < nest.first_sum; ++loop) {
    if (loop != rows && loop != shape.vectors.loop && nest.rereads_across(loop)) return true;
  }
  return false;
}

/// Whether the rows that each stored panel passes over would not stay in the caches.
bool is_tall(const Contraction& nest, const TileShape& shape, int rows) {
  constexpr double kCachedElements = 1 << 20;
  return has_panels(nest, shape, rows) && nest.loops[rows].trips > kRowsPerPanel &&
         nest.loops[rows].trips * nest.terms() > kCachedElements;
}

/// Whether all stored panels stay in L2, and are smaller than the rows. These and their results then pass just once.
bool keeps_all_panels(const Contraction& nest, const TileShape& shape, int rows, const Target& target) {
  if (shape.packs || !has_panels(nest, shape, rows) || rows != nest.first_free()) return false;
  const double bytes = nest.bytes_reread_across(rows);
  return bytes <= static_cast<double>(target.l2_bytes) &&
         bytes < nest.loops[rows].trips * nest.terms() * size_of(nest.reductions[0]->results[0]->type);
}

/// The elements in one panel of an operand that is larger than L2, if the loops read it straight through. Otherwise 0.
std::int64_t streamed_panel_length(const Contraction& nest, const Contraction::Value& load, const Target& target) {
  const auto cache = static_cast<double>(target.l2_bytes) / size_of(load.expr->type);
  double length = 1;
  const auto follows_on = [&](int loop) {
    const bool is_dense = static_cast<double>(load.strides[loop].elements.value_or(0)) == length;
    length *= nest.loops[loop].trips;
    return is_dense && nest.loops[loop].is_constant;
  };
  if (!follows_on(nest.first_sum - 1)) return 0;
  for (int sum = nest.innermost(); sum >= nest.first_sum; --sum) {
    if (!follows_on(sum)) return 0;
  }
  const double panel = length;
  for (int outer = nest.first_sum - 2; outer >= 0; --outer) {
    if ((load.loops & only(outer)) != 0 && !follows_on(outer)) return 0;
  }
  return length > cache && length > panel && panel <= cache ? static_cast<std::int64_t>(panel) : 0;
}

/// Whether threads can take the nest's outer loops, and not only a loop around it or around its other work.
bool is_shared_by_threads(ir::Facts& facts, const Contraction& nest) {
  return nest.first_free() == 0 && std::ranges::all_of(facts.loops(), [&](const For& outer) {
           return outer.variable->is_ordered || typical_trips(facts, outer) < kFewIterations;
         });
}

bool transposes_rows(const Contraction& nest, const TileShape& shape) {
  return std::ranges::any_of(nest.values, [&](const Contraction::Value& load) {
    return !load.is_guarded() && copies_rows(nest, shape, load);
  });
}

/// How many rows run over one panel. Fewer give more threads a task, but each block makes its own copy.
double rows_per_block(const Scheduler& scheduler, const Contraction& nest, const TileShape& shape, int rows) {
  constexpr double kRowsOverAllPanels = 48;
  const double tasks = shape.packs ? 32 : 128;
  const double least = shape.packs ? 256 : 24;
  if (!nest.loops[rows].is_known) return kRowsPerPanel;
  if (transposes_rows(nest, shape)) {
    // Threads share the panels of a few large blocks, or else the blocks themselves.
    constexpr double kLargeBlock = 384;
    const double count = nest.loops[rows].trips;
    return count <= (kFewIterations - 1) * kLargeBlock ? kLargeBlock : std::min(count / tasks, kLargeBlock);
  }
  if (keeps_all_panels(nest, shape, rows, scheduler.target))
    return is_shared_by_threads(scheduler.facts, nest) ? kRowsOverAllPanels : 3 * kRowsOverAllPanels;
  if (is_tall(nest, shape, rows)) return kRowsPerPanel / 2;
  if (!is_shared_by_threads(scheduler.facts, nest)) return kRowsPerPanel;
  double results = 1;
  for (int loop = nest.first_free(); loop < nest.first_sum; ++loop) results *= nest.loops[loop].trips;
  return std::clamp(results / shape.lanes / shape.vectors.copies / tasks, least, 2 * kRowsPerPanel);
}

/// Whether the rows that fill no tile should follow the others over each panel, which spares them a pass of their own
/// over the operand. Where the rows may be very few, they do better without panels.
bool ends_within_panel(const Contraction& nest, const TileShape& shape) {
  const std::vector<int> sharing = loops_sharing_panel(nest, shape);
  if ((!sharing.empty() && shape.vectors.loop < nest.first_free()) || transposes_rows(nest, shape)) return true;
  if (sharing.size() != 1 || sharing[0] != shape.jammed[0].loop || sharing[0] < nest.first_free()) return false;
  const Contraction::Loop& rows = nest.loops[sharing[0]];
  return rows.is_known &&
         (!rows.is_constant || (rows.trips <= kRowsPerPanel && rows.most_trips % shape.jammed[0].copies != 0));
}

/// Writes the steps that give a contraction one shape, and carries them out on a copy of it.
class Tiler {
 public:
  Tiler(Scheduler& scheduler, const Contraction& nest, const TileShape& shape, const ir::Stmt& source)
      : scheduler_(scheduler),
        nest_(nest),
        shape_(shape),
        across_(shape.vectors.loop),
        ends_within_panel_(ends_within_panel(nest, shape)),
        trial_(Trial{.result = {source}}) {}

  /// Nothing if a step is illegal.
  std::optional<Trial> tile() && {
    if (!shape_.jammed.empty() && !ends_within_panel_) jam_rows(shape_.jammed.back());
    if (across_ < nest_.first_sum) {
      share_panel();
      if (ends_within_panel_) jam_with_rest(shape_.jammed[0]);
    } else if (shape_.jammed.size() > 1) {
      keep_rows_in_cache(shape_.jammed[1].loop, shape_.jammed[0].loop);
    }
    shorten_sums();
    const std::string vectors = label(across_);
    if (shape_.jammed.size() > 1) jam(shape_.jammed[0]);
    take(Step{.verb = "vectorize", .subjects = {vectors}, .reason = "it spans a register tile"}
             .with("lanes", shape_.lanes)
             .with("unroll", shape_.vectors.copies));
    if (across_ >= nest_.first_sum && nest_.first_sum > 0)
      prefetch_next_rows(shape_.jammed.empty() ? TileShape::Side{nest_.first_sum - 1, 2} : shape_.jammed[0], vectors);
    if (across_ == nest_.first_sum - 1 && !shape_.jammed.empty()) prefetch_next_panel();
    if (across_ < nest_.first_sum && !shape_.jammed.empty()) prefetch_down_columns();
    return std::move(trial_);
  }

 private:
  /// The first of a few tiles would wait for a stored panel's memory, and the others leave that idle. So each of them
  /// fetches a part of the next panel.
  void prefetch_next_panel() {
    constexpr double kMostTiles = 24;
    constexpr std::int64_t kLeastSteps = 16;
    constexpr std::int64_t kBytesAhead = 2048;
    const TileShape::Side& rows = shape_.jammed[0];
    const double tiles = std::floor(nest_.loops[rows.loop].trips / rows.copies);
    if (!trial_ || shape_.packs || nest_.group != nullptr || !nest_.loops[rows.loop].is_known || tiles > kMostTiles ||
        nest_.loops.back().most_trips < kLeastSteps || loops_sharing_panel(nest_, shape_).size() != 1)
      return;
    if (nest_.loops[across_].trips > shape_.lanes * shape_.vectors.copies) return;
    for (const Contraction::Value* load : panel_of(nest_, shape_)) {
      const auto rereads = [&](const For& outer) { return !ir::Dependence(outer.variable)(load->expr); };
      if (std::ranges::any_of(scheduler_.facts.loops(), rereads)) continue;
      const std::int64_t length = streamed_panel_length(nest_, *load, scheduler_.target);
      if (length == 0 || !packed_.insert(load->buffer).second) continue;
      Step step = Step{"prefetch", {ir::schedule_name(load->buffer->name)}}.with("at", {label(nest_.innermost())});
      const std::vector<const For*> passes = copies_of(rows.loop);
      const double most =
          tiles < 2 || passes.empty() ? 1 : std::min(tiles, typical_trips(scheduler_.facts, *passes[0]));
      if (most < 2) {
        take(step.with("ahead", kBytesAhead / size_of(load->expr->type)));
      } else {
        const auto count = static_cast<std::int64_t>(std::bit_floor(static_cast<unsigned>(most)));
        take(step.with("ahead", length).with("during", {label_of(*passes[0])}).with("passes", count));
      }
    }
  }

  /// A transposed left operand takes a new line in each step, and no prefetcher of the CPU follows so long a stride.
  void prefetch_down_columns() {
    constexpr std::int64_t kIterations = 8;
    const double elements = nest_.loops[shape_.jammed[0].loop].trips * nest_.terms();
    for (const Contraction::Value& load : nest_.values) {
      if (!trial_ || !is_read_down_columns(nest_, shape_, load) || nest_.loops.back().trips < 8 * kIterations ||
          elements * size_of(load.expr->type) < static_cast<double>(scheduler_.target.l2_bytes) ||
          (copies_rows(nest_, shape_, load) && packed_.contains(load.buffer)))
        continue;
      take(Step{"prefetch", {ir::schedule_name(load.buffer->name)}}
               .with("at", {label(nest_.innermost())})
               .with("iterations", kIterations));
    }
  }

  /// Rows that are read once come from far caches, and each is too short for the CPU's prefetcher to get ahead.
  void prefetch_next_rows(const TileShape::Side& rows, const std::string& sum) {
    const bool is_one_pass =
        shape_.jammed.size() <= 1 || nest_.loops[shape_.jammed[1].loop].trips <= shape_.jammed[1].copies;
    if (!is_one_pass || !trial_) return;
    const std::int64_t group = nest_.group != nullptr ? as_integer(nest_.group->end).value_or(1) : 1;
    for (const Contraction::Value& load : nest_.values) {
      if (load.buffer == nullptr || (load.loops & only(across_)) == 0) continue;
      const std::int64_t stride =
          std::clamp<std::int64_t>(load.strides[rows.loop].elements.value_or(0), 0, 1 << 20) * group;
      const auto row_bytes = static_cast<double>(stride * size_of(load.expr->type));
      const auto cache = static_cast<double>(scheduler_.target.l2_bytes);
      // The CPU does get ahead within a page, unless decoding slows the loads down.
      constexpr double kPageBytes = 4096;
      if (row_bytes >= kPageBytes && size_of(load.expr->type) >= 4) continue;
      if (row_bytes * nest_.loops[rows.loop].trips < 2 * cache || row_bytes * rows.copies > cache / 4 ||
          !packed_.insert(load.buffer).second)
        continue;
      // The loop is one of several by now, if some rows fill no tile.
      const std::string whole_tiles = label_of(*ir::loops_named(trial_->result, sum).at(0));
      take(Step{"prefetch", {ir::schedule_name(load.buffer->name)}}
               .with("at", {whole_tiles})
               .with("ahead", stride * rows.copies));
      if (!trial_) return;
    }
  }

  /// The copies of one of the source's loops. The first is in the whole tiles, if any is left.
  std::vector<const For*> copies_of(int loop) const {
    return trial_ ? ir::loops_named(trial_->result, label_of(*nest_.loops[loop].source)) : std::vector<const For*>{};
  }

  /// Empty once the loop is gone, as one of a single iteration is.
  std::string label(int loop) const {
    const std::vector<const For*> copies = copies_of(loop);
    return copies.empty() ? "" : label_of(*copies[0]);
  }

  /// How many of the source's iterations one iteration of the loop stands for, once the rows are jammed.
  int rows_in(int loop) const {
    const bool is_jammed = !shape_.jammed.empty() && shape_.jammed.back().loop == loop && !ends_within_panel_;
    return is_jammed ? shape_.jammed.back().copies : 1;
  }

  /// Gives the label of the loop that the step derived, if any.
  std::string take(const Step& step) {
    if (!trial_) return "";
    const std::size_t known = trial_->labels.size();
    trial_ = scheduler_.attempt(std::move(*trial_), {step});
    return trial_ && trial_->labels.size() > known ? trial_->labels[known] : "";
  }

  std::string jam(const TileShape::Side& side) { return take(Step{"jam", {label(side.loop)}}.with("by", side.copies)); }

  /// The blocks hold whole tiles, so only the last has a rest. If its length is known, it is one smaller tile.
  void jam_with_rest(const TileShape::Side& rows) {
    const Contraction::Loop& loop = nest_.loops[rows.loop];
    const bool is_in_blocks = trial_ && !copies_of(rows.loop).empty() && !as_integer(copies_of(rows.loop)[0]->end);
    const std::string rest = jam(rows);
    const std::int64_t left = loop.is_constant ? loop.most_trips % rows.copies : 0;
    // Otherwise the rest is a nest that gets its own tile.
    const bool is_ours = is_in_blocks || across_ < nest_.first_free();
    if (is_ours && left > 1 && !rest.empty()) take(Step{"jam", {rest}}.with("by", left));
  }

  /// Cuts the loop into blocks of `size`, unless it is no longer, and gives the loop over them.
  std::string split(int loop, std::int64_t size) {
    if (size < 2 || nest_.loops[loop].most_trips / rows_in(loop) <= size) return "";
    return take(Step{"split", {label(loop)}}.with("by", size));
  }

  /// About `requested` iterations, and a multiple of `unit`. The blocks of a known length are equal, so that none is
  /// short.
  std::int64_t block_size(int loop, double requested, int unit = 1) const {
    const double trips = std::floor(nest_.loops[loop].trips / rows_in(loop));
    const double size = nest_.loops[loop].is_constant ? trips / std::ceil(trips / requested) : requested;
    return static_cast<std::int64_t>(std::ceil(size / unit)) * unit;
  }

  /// Brings those of the loops that exist into this order.
  void reorder(std::vector<std::string> order) {
    if (!trial_) return;
    std::vector<std::string> present;
    for_each_stmt(trial_->result, [&](const ir::Stmt& stmt) {
      const auto* loop = stmt.as<For>();
      if (loop != nullptr && std::ranges::count(order, label_of(*loop)) > 0) present.push_back(label_of(*loop));
    });
    std::erase_if(order, [&](const std::string& each) { return std::ranges::count(present, each) == 0; });
    if (present != order) take(Step{"reorder", order});
  }

  /// The rows that fill no tile get a nest of their own, in the source's order. So a few rows run as they would
  /// untiled.
  void jam_rows(const TileShape::Side& rows) {
    const Contraction::Loop& loop = nest_.loops[rows.loop];
    if (loop.is_constant && loop.most_trips % rows.copies == 0) {
      jam(rows);
      return;
    }
    int first = rows.loop;
    while (nest_.loops[first].is_alone) --first;
    std::vector<std::string> order{label(rows.loop)};
    for (int outer = first; outer < rows.loop; ++outer) order.push_back(label(outer));
    reorder(order);
    const std::string rest = jam(rows);
    for (const bool is_rest : {false, true}) {
      order.clear();
      for (int outer = first; outer < rows.loop; ++outer) {
        const std::vector<const For*> copies = copies_of(outer);
        if (!copies.empty()) order.push_back(label_of(is_rest ? *copies.back() : *copies.front()));
      }
      order.push_back(is_rest ? rest : label(rows.loop));
      reorder(order);
    }
  }

  /// Runs all the rows over one panel of vectors, while that is in the cache.
  void share_panel() {
    const std::vector<int> sharing = loops_sharing_panel(nest_, shape_);
    if (sharing.empty()) return;
    const std::int64_t width = std::int64_t{shape_.lanes} * shape_.vectors.copies;
    std::vector<std::string> users;
    std::string panels;
    std::string blocks;
    if (across_ < nest_.first_free()) {
      split(across_, width);
    } else {
      std::vector<std::string> order;
      for (int loop = nest_.first_free(); loop < nest_.first_sum; ++loop) {
        if (loop != across_ && std::ranges::count(sharing, loop) == 0) order.push_back(label(loop));
      }
      const double rows = rows_in(sharing[0]) * (sharing.size() > 1 ? nest_.loops[sharing[1]].trips : 1);
      blocks = order.emplace_back(
          split(sharing[0],
                block_size(sharing[0], std::max(rows_per_block(scheduler_, nest_, shape_, sharing[0]) / rows, 2.0),
                           ends_within_panel_ ? shape_.jammed[0].copies : 1)));
      if (is_tall(nest_, shape_, sharing[0]) || keeps_all_panels(nest_, shape_, sharing[0], scheduler_.target))
        std::ranges::rotate(order, order.end() - 1);
      panels = order.emplace_back(split(across_, width));
      for (const int loop : sharing) users.push_back(label(loop));
      order.insert(order.end(), users.begin(), users.end());
      order.push_back(label(across_));
      reorder(order);
    }
    users.push_back(label(across_));
    std::erase(users, "");
    if (!shape_.packs || users.empty()) return;
    std::vector<int> panel_order = with_sums({});
    panel_order.push_back(across_);
    // With two loops of rows, as in a convolution, the blocks are many and the panels few: all are copied just once.
    const bool packs_once = sharing.size() > 1 && !blocks.empty();
    for (const Contraction::Value* load : panel_of(nest_, shape_))
      pack(*load, packs_once ? blocks : users[0], panel_order, packs_once ? panels : "");
    for (const Contraction::Value& value : nest_.values) {
      if (copies_rows(nest_, shape_, value) && (value.loops & only(nest_.innermost())) != 0 && !panels.empty())
        pack(value, panels, with_sums(sharing));
    }
  }

  /// Copies a load ahead of the loop `user`, in the order of the loops `over`, and for each iteration of `panels`.
  void pack(const Contraction::Value& load, const std::string& user, const std::vector<int>& over,
            const std::string& panels = "") {
    // One buffer may be both operands.
    packed_.insert(load.buffer);
    if (!copies_.emplace(load.buffer, over).second) return;
    std::vector<std::string> labels;
    if (!panels.empty()) labels.push_back(panels);
    for (const int loop : over) {
      if ((load.loops & only(loop)) != 0 && !label(loop).empty()) labels.push_back(label(loop));
    }
    if (nest_.group != nullptr && trial_)
      labels.push_back(label_of(*ir::loops_named(trial_->result, label_of(*nest_.group)).at(0)));
    take(Step{"stage", {ir::schedule_name(load.buffer->name)}}.with("before", {user}).with("over", labels));
  }

  std::vector<int> with_sums(std::vector<int> loops) const {
    for (int sum = nest_.first_sum; sum <= nest_.innermost(); ++sum) loops.push_back(sum);
    return loops;
  }

  /// With lanes along the sum, the outer side of the tile passes over a block of the inner side that fills half of L2.
  void keep_rows_in_cache(int outer, int inner) {
    if (outer < nest_.first_free() || nest_.loops[outer].trips < 2 * rows_in(outer)) return;
    double row_bytes = 0;
    for (const Contraction::Value& value : nest_.values) {
      if (value.buffer != nullptr && (value.loops & only(inner)) != 0) row_bytes += size_of(value.expr->type);
    }
    for (int sum = nest_.first_sum; sum <= nest_.innermost(); ++sum) row_bytes *= nest_.loops[sum].trips;
    const double rows = static_cast<double>(scheduler_.target.l2_bytes) / 2 / std::max(row_bytes, 1.0);
    std::vector<std::string> order{split(inner, block_size(inner, rows, shape_.jammed[0].copies))};
    for (int loop = outer; loop < inner; ++loop) order.push_back(label(loop));
    reorder(order);
  }

  /// A long float sum would need two registers for each accumulator to stay accurate. `reduce_dot` needs no blocks, but
  /// they keep its error near a matrix library's.
  void shorten_sums() {
    const auto is_float_sum = [](const ir::Reduction* reduction) {
      return is_sum(reduction->kind) && is_float(reduction->results[0]->type);
    };
    if (std::ranges::none_of(nest_.reductions, is_float_sum)) return;
    const auto is_dot = [](const ir::Reduction* reduction) { return reduction->kind == ir::ReduceKind::Dot; };
    const bool are_dots = std::ranges::all_of(nest_.reductions, is_dot);
    if (are_dots && across_ >= nest_.first_sum) return;
    // With lanes along the sum, a tail may add a term to each.
    std::int64_t room = across_ < nest_.first_sum ? kPlainTerms : kPlainTerms / 2 * shape_.lanes;
    for (int sum = nest_.innermost(); sum >= nest_.first_sum; --sum) {
      const std::int64_t trips = nest_.loops[sum].most_trips;
      if (trips > room) {
        take(Step{"split_sum", {label(sum)}}.with("by", block_size(sum, static_cast<double>(room))));
        return;
      }
      room /= sum == across_ ? (trips / shape_.lanes + 2) * shape_.lanes : std::max<std::int64_t>(trips, 1);
      if (room == 0) return;
    }
  }

  Scheduler& scheduler_;
  const Contraction& nest_;
  const TileShape& shape_;
  int across_;
  bool ends_within_panel_;
  std::optional<Trial> trial_;
  std::set<std::pair<const ir::Buffer*, std::vector<int>>> copies_;
  ir::BufferSet packed_;  ///< Or prefetched.
};

std::string describe(const Contraction& nest, const TileShape& shape) {
  const auto name = [&](const TileShape::Side& side) { return nest.loops[side.loop].source->variable->name; };
  std::string sides;
  for (const TileShape::Side& side : shape.jammed)
    sides.insert(0, fmt::format("{} of {} by ", side.copies, name(side)));
  return fmt::format("a tile of {}{} of {} stays in registers", sides, shape.lanes * shape.vectors.copies,
                     name(shape.vectors));
}

class RegisterTiles {
 public:
  explicit RegisterTiles(Scheduler& scheduler) : scheduler_(scheduler) {}

  Block run(const Block& body) {
    // A record that names a nest was tuned for its loops as they stand.
    const auto& tuned = scheduler_.settings.nests;
    for (const Nest& nest : tuned.empty() ? std::vector<Nest>{} : find_nests(body)) {
      if (tuned.contains(nest.name)) settle({{*nest.loop, {}}});
    }
    return tile_all(body, true);
  }

 private:
  Block tile_all(const Block& block, bool may_jam) {
    return rewrite_loops_downward(scheduler_.workspace, block, std::bind_front(&RegisterTiles::tile, this, may_jam));
  }

  std::optional<Block> tile(bool may_jam, const For& loop, const ir::Location& location) {
    const auto nest =
        settled_.contains(loop.variable) ? std::nullopt : as_contraction(scheduler_.facts, loop, scheduler_.target);
    if (!nest || !is_free(*nest)) return std::nullopt;
    // Threads can share a reduction only while it is one loop.
    if (scheduler_.facts.loops().empty() && feeds_outer_fold(loop.body)) return std::nullopt;
    if (const auto prepared = prepare_contraction(scheduler_, *nest, location)) return tile_all(*prepared, may_jam);
    bool may_pack = true;
    for (const TileShape& shape : tile_shapes(*nest, scheduler_.lanes(loop), scheduler_.target, scheduler_.settings)) {
      if ((shape.packs && !may_pack) || (!shape.jammed.empty() && !may_jam)) continue;
      if (auto trial = Tiler(scheduler_, *nest, shape, {loop, location}).tile()) {
        // The rows that are left over get a smaller tile if their number is known, and otherwise go singly.
        const bool knows_rest = !shape.jammed.empty() && nest->loops[shape.jammed.back().loop].is_constant;
        Block result = tile_all(scheduler_.accept(std::move(*trial), location, describe(*nest, shape)), knows_rest);
        settle(result);
        return result;
      }
      // What stops one shape stops them all, unless it is the copy.
      if (!shape.packs) break;
      may_pack = false;
    }
    return std::nullopt;
  }

  /// Whether the schedule so far leaves the nest to us, and its iterations may run in any order.
  bool is_free(const Contraction& nest) {
    if (std::ranges::any_of(scheduler_.facts.loops(),
                            [&](const For& outer) { return scheduler_.given("vectorize", outer) != nullptr; }))
      return false;
    const ir::Facts::Scope scope(scheduler_.facts);
    for (const Contraction::Loop& loop : nest.loops) {
      for (const char* verb : {"vectorize", "scalar", "jam", "split", "split_sum", "reorder", "unroll", "parallel"}) {
        if (scheduler_.given(verb, *loop.source) != nullptr) return false;
      }
      if (scheduler_.workspace.must_keep_order(*loop.source)) return false;
      scheduler_.facts.enter(*loop.source);
    }
    return true;
  }

  void settle(const Block& block) {
    for_each_stmt(block, [&](const ir::Stmt& stmt) {
      if (const auto* loop = stmt.as<For>()) settled_.insert(loop->variable);
    });
  }

  Scheduler& scheduler_;
  std::unordered_set<ir::Expr> settled_;  ///< The variables of the loops to leave alone.
};

}  // namespace

Block register_tiles(Scheduler& scheduler, const Block& body) {
  return scheduler.settings.vectorize == Vectorize::Never ? body : RegisterTiles(scheduler).run(body);
}

}  // namespace lanewise::heuristics
