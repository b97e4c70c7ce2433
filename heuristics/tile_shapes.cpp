// The model is of a core that starts two loads and two arithmetic instructions in a cycle. A tile of M by N registers
// makes M + N loads for M * N terms, so the squarest one that fits wins, unless it divides a known length badly.

#include "heuristics/tile_shapes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "heuristics/overrides.h"

namespace lanewise::heuristics {
namespace {

using Value = Contraction::Value;
using Side = TileShape::Side;

/// Each row takes a general register for its address.
constexpr int kMaxRows = 8;
constexpr int kMaxVectors = 8;
/// Instructions in a tile, which bounds the time to compile.
constexpr double kMaxOperations = 160;
constexpr std::int64_t kShortLoop = 8;
constexpr std::int64_t kMaxShuffledStride = 4;
/// Rows this far apart compete for a few sets of the cache.
constexpr std::int64_t kConflictingBytes = 1024;
/// No prefetcher of the CPU follows a stride this long.
constexpr double kScatteredBytes = 512;

/// A row that fills no tile makes a pass of its own over the other operand, and so takes this much longer.
constexpr double kSingleRow = 1.3;

/// In plain loads.
constexpr double kGuardedLoad = 4;
constexpr double kLoadFromFarCache = 3;

// In cycles.
/// A little over the real 4, since accumulators that only just cover the latency stall on every late load.
constexpr double kAccumulatorLatency = 4.5;
constexpr double kLoadPressure = 0.15;
constexpr double kStepOverhead = 0.5;
constexpr double kConflictStall = 0.4;
constexpr double kStallForL2 = 0.15;
constexpr double kVectorFromL2 = 2;
/// Scalars that are read down a column take a new line, and often a new page, in each step.
constexpr double kColumnStall = 6;
constexpr double kHorizontalReduction = 6;
constexpr double kScatteredLane = 1.5;
/// Results that are stored down a column mostly miss the cache.
constexpr double kScatteredStore = 8;
constexpr double kPackedVector = 4;
constexpr double kTransposedElement = 0.5;

bool is_load(const Value& value) { return value.buffer != nullptr; }

bool is_near(const Contraction::Stride& stride) {
  return stride.repeats ||
         (stride.elements && *stride.elements >= -kMaxShuffledStride && *stride.elements <= kMaxShuffledStride);
}

/// What one iteration of the innermost loop takes.
struct Demand {
  double loads = 0;
  double operations = 0;
  double accumulators = 0;
  double registers = 0;
  double stalls = 0;
  double vectors_from_l2 = 0;

  double cycles(const Target& target) const {
    const double overhead = (kLoadPressure * loads) + kStepOverhead;
    return std::max({operations / 2, loads / 2, kVectorFromL2 * vectors_from_l2, kAccumulatorLatency}) +
           (target.exposed_overhead * overhead) + stalls;
  }
};

class Pricer {
 public:
  Pricer(const Contraction& nest, const TileShape& shape, const Target& target, bool contracts)
      : nest_(nest),
        shape_(shape),
        target_(target),
        contracts_(contracts),
        across_(shape.vectors.loop),
        panel_(panel_of(nest, shape)) {}

  /// Whether vectors can be loaded without gathers. Plain sums of columns are left to `memory_order`.
  bool suits_memory() const {
    bool streams = false;
    for (const Value& value : nest_.values) {
      if (value.needs_packing && !is_packed(value)) return false;
      if (!is_load(value) || !is_vector(value) || !is_hot(value)) continue;
      if (nest_.group != nullptr && !is_packed(value) && value.strides[across_].elements != 1) return false;
      if (!(is_packed(value) ? value.strides[across_].is_affine : is_near(value.strides[across_]))) return false;
      streams = streams || !is_near(value.strides.back());
    }
    const bool is_narrow = nest_.loops[across_].most_trips <= kMaxLanes;
    return !streams || is_narrow || across_ >= nest_.first_sum || !panel_.empty() ||
           nest_.first_sum < nest_.innermost();
  }

  bool fits() const {
    const Demand whole = demand(sides());
    // LLVM unrolls a short loop, and then loads ahead.
    const int spare = nest_.loops.back().most_trips < kShortLoop ? 2 : 0;
    return whole.registers + spare <= target_.registers && whole.operations <= kMaxOperations;
  }

  double cycles() const {
    std::vector<Side> tile = sides();
    double total = cover(tile, 0);
    for (int loop = 0; loop <= nest_.innermost(); ++loop) {
      if (std::ranges::count(tile, loop, &Side::loop) == 0) total *= nest_.loops[loop].trips;
    }
    // Of two shapes that are about as fast, the smaller compiles sooner.
    constexpr double kPerOperation = 2e-4;
    // Inner loops keep their rows closer in memory.
    constexpr double kPerLevel = 1e-3;
    double bias = kPerOperation * demand(tile).operations;
    for (const Side& side : tile) bias += kPerLevel * (nest_.innermost() - side.loop);
    // A long sum has a second set of accumulators for its blocks, and so many of them cost time to spill (AMD Zen 5).
    constexpr double kMostUnhindered = 20;
    const bool has_blocks = across_ < nest_.first_sum && nest_.loops.back().trips > kPlainTerms &&
                            is_float(nest_.reductions[0]->results[0]->type);
    if (has_blocks && nest_.group == nullptr && demand(tile).accumulators > kMostUnhindered) bias += 0.05;
    return (total + packing()) * (1 + bias);
  }

 private:
  bool is_vector(const Value& value) const { return (value.loops & only(across_)) != 0; }
  bool is_hot(const Value& value) const { return (value.loops & nest_.sum_loops()) != 0; }
  bool is_packed(const Value& value) const {
    return shape_.packs && (std::ranges::count(panel_, &value) > 0 || copies_rows(nest_, shape_, value));
  }

  std::vector<Side> sides() const {
    std::vector<Side> all = shape_.jammed;
    all.push_back(shape_.vectors);
    return all;
  }

  double registers_of(ir::Type type) const {
    return std::max(1.0, static_cast<double>(shape_.lanes * size_of(type)) / target_.prices.rules.register_bytes);
  }

  static double copies_of(LoopSet loops, const std::vector<Side>& tile) {
    double copies = 1;
    for (const Side& side : tile) copies *= (loops & only(side.loop)) != 0 ? side.copies : 1;
    return copies;
  }

  /// Whether each row of the tile takes a panel of its own, and these are too large to stay in L1 for the next tile.
  bool is_reread_from_afar(const Value& load) const {
    if (across_ >= nest_.first_sum || shape_.jammed.empty() || (load.loops & only(shape_.jammed[0].loop)) == 0 ||
        load.loops == only(nest_.innermost() + 1) - 1)
      return false;
    const double row_bytes = nest_.terms() * shape_.lanes * shape_.vectors.copies * size_of(load.expr->type);
    return row_bytes * shape_.jammed[0].copies > static_cast<double>(target_.l1_bytes) / 2;
  }

  /// Whether many rows pass over the panel, and it is too large to stay in L1 from one tile to the next.
  bool is_large_panel(const Value& load) const {
    if (across_ >= nest_.first_sum || !is_vector(load)) return false;
    const double bytes = nest_.terms() * group_size() * shape_.lanes * shape_.vectors.copies * size_of(load.expr->type);
    return nest_.rows_sharing(load) > kMaxRows && load.strides.back().elements != 1 &&
           bytes > static_cast<double>(target_.l1_bytes) / 2;
  }

  /// Whether the panel's lines lie far apart in an operand that is larger than L2.
  bool is_scattered(const Value& load) const {
    const double stride = static_cast<double>(load.strides.back().typical) * size_of(load.expr->type);
    return !is_packed(load) && stride >= kScatteredBytes &&
           nest_.loops.back().trips * stride > static_cast<double>(target_.l2_bytes);
  }

  double loads_of(const Value& load) const {
    if (is_packed(load)) return 1;
    if (load.strides[across_].repeats) return 2;
    if (load.is_guarded()) return kGuardedLoad;
    if (!is_vector(load)) return 1;
    if (is_reread_from_afar(load)) return kLoadFromFarCache;
    const std::int64_t stride = load.strides[across_].elements.value_or(1);
    // A filter's window slides by single elements, so its vectors often cross cache lines.
    const bool slides = across_ < nest_.first_sum && load.strides.back().elements == 1;
    return stride == 1 ? (slides ? 1.5 : 1) : 2.0 * static_cast<double>(std::abs(stride));
  }

  bool conflicts(const Value& load) const {
    if (is_packed(load) || (is_vector(load) && load.strides[across_].elements != 1)) return false;
    const auto down = load.strides.back().elements;
    return !down || std::abs(static_cast<double>(*down)) * size_of(load.expr->type) >= kConflictingBytes;
  }

  double group_size() const {
    return nest_.group != nullptr ? static_cast<double>(as_integer(nest_.group->end).value_or(1)) : 1;
  }

  /// Bytes that are taken as pairs fill two, and one with an offset has a sum of its own.
  double registers_per_operand() const {
    return nest_.method == GroupMethod::Offset || (nest_.method == GroupMethod::Pairs && group_size() == 4) ? 2 : 1;
  }

  /// With lanes along the sum, the next tile finds one side's rows in L1 only if those of both sides fit there.
  double stall_for_long_rows(const std::vector<Side>& tile) const {
    constexpr double kMostExcess = 2.4;
    int long_sides = 0;
    for (int loop = 0; loop < nest_.first_sum; ++loop)
      long_sides += nest_.loops[loop].trips > kMaxRows && nest_.rereads_across(loop);
    if (across_ < nest_.first_sum || long_sides < 2) return 0;
    double bytes = 0;
    for (const Value& load : nest_.values) {
      if (is_load(load) && is_vector(load))
        bytes += copies_of(load.loops, tile) * nest_.terms() * group_size() * size_of(load.expr->type);
    }
    const double excess = bytes / static_cast<double>(target_.l1_bytes);
    return excess > 1 ? kStallForL2 * std::min(excess, kMostExcess) : 0;
  }

  Demand demand(const std::vector<Side>& tile) const {
    // The copies along this loop are neighbours in the code, so their operands are all live at once.
    const int fastest = across_ < nest_.first_sum || shape_.jammed.empty() ? across_ : shape_.jammed[0].loop;
    Demand total;
    double temporaries = 0;
    for (const Value& value : nest_.values) {
      const double width = is_vector(value) && !is_index_like(value.expr) ? registers_of(value.expr->type) : 1;
      const double copies = copies_of(value.loops, tile) * width;
      if (!is_hot(value)) {
        // Two vectors without rows make few loads, so an invariant may as well be an operand in memory.
        const bool may_spill = shape_.jammed.empty() && shape_.vectors.copies <= 2;
        total.registers += value.expr->type == ir::Type::Bool || may_spill ? 0 : copies;
        continue;
      }
      if (is_load(value)) total.loads += copies * loads_of(value);
      if (is_load(value) && is_large_panel(value)) total.vectors_from_l2 += copies * (is_scattered(value) ? 2 : 1);
      if (is_load(value) && conflicts(value)) total.stalls += is_vector(value) ? copies * kConflictStall : kColumnStall;
      if (!is_load(value) && !value.is_fused) total.operations += copies * std::max(info(value.expr->op).cost, 1);
      const bool spans_registers = !is_vector(value) && is_load(value) && registers_of(value.expr->type) > 1;
      const bool is_shared = spans_registers || copies_of(value.readers, tile) > copies_of(value.loops, tile);
      if (is_shared && value.expr->type != ir::Type::Bool)
        total.registers += ((value.loops & only(fastest)) != 0 ? copies : width) * registers_per_operand();
      // The vectors of an unrolled loop are computed side by side, so each holds its copy of a value with many uses.
      if (!is_shared && !is_load(value) && !value.is_fused)
        temporaries += value.users > 1 && is_vector(value) ? width * tile.back().copies : 0.25;
    }
    total.stalls += total.loads * stall_for_long_rows(tile);
    // One more holds a term on its way to an accumulator, unless it is a fused product.
    const auto is_dot = [](const ir::Reduction* reduction) { return reduction->kind == ir::ReduceKind::Dot; };
    const bool may_fuse = nest_.group != nullptr ? nest_.method != GroupMethod::Pairs
                                                 : contracts_ || std::ranges::all_of(nest_.reductions, is_dot);
    const bool is_fused =
        may_fuse && std::ranges::count(nest_.values, true, &Value::is_fused) == std::ssize(nest_.reductions);
    total.registers += std::floor(temporaries) + (is_fused ? 0 : 1);
    for (const ir::Reduction* reduction : nest_.reductions) {
      const ir::Type type = reduction->results[0]->type;
      const double copies = copies_of(~LoopSet{0}, tile) * registers_of(type);
      // A float extreme notes NaN on the side.
      const bool notes_nan = is_float(type) && !is_sum(reduction->kind) && reduction->kind != ir::ReduceKind::Prod;
      const double state = reduction->results.size() > 1 ? 5 : (notes_nan ? 2 : 1);
      total.accumulators += copies;
      total.operations += copies * (nest_.method == GroupMethod::Pairs ? group_size() : state);
      total.registers += copies * state;
    }
    return total;
  }

  /// What it takes to finish one accumulator, for each iteration of the innermost loop.
  double finish() const {
    const Contraction::Loop& loop = nest_.loops[across_];
    double cycles = loop.stores_apart ? kScatteredStore * shape_.lanes : 2;
    if (loop.is_reduced) cycles = across_ >= nest_.first_sum ? kHorizontalReduction + 2 : 2 * kHorizontalReduction;
    // With lanes along the sum, an accumulator is one result, and its epilogue is scalar code.
    cycles += nest_.epilogue / 2;
    for (int sum = nest_.first_sum; sum <= nest_.innermost(); ++sum)
      cycles /= sum == across_ ? std::ceil(loop.trips / shape_.lanes / shape_.vectors.copies) : nest_.loops[sum].trips;
    return cycles;
  }

  /// The cycles for all iterations of the tile's loops from `side` on: whole tiles, and then the rest.
  double cover(std::vector<Side>& tile, std::size_t side) const {
    if (side == tile.size()) {
      const Demand step = demand(tile);
      return step.cycles(target_) + (step.accumulators * finish());
    }
    const Contraction::Loop& loop = nest_.loops[tile[side].loop];
    const double unit = tile[side].loop == across_ ? shape_.lanes : 1;
    const int copies = tile[side].copies;
    const double whole = cover(tile, side + 1);
    // Lengths that are not known are often multiples of a power of two.
    const bool is_rows = tile[side].loop != across_;
    const double odds = !is_rows ? 0.25 : (std::has_single_bit(static_cast<unsigned>(copies)) ? 0.5 : 1);
    const double usual_rest = odds * unit * (copies - 1) / 2;
    const double left = loop.is_constant ? std::fmod(loop.trips, unit * copies) : std::min(usual_rest, loop.trips);
    if (!loop.is_constant && loop.trips < unit && copies == 1) return whole;
    double cycles = (loop.trips - left) / unit / copies * whole;
    if (left == 0) return cycles;
    // A known number of rows is jammed too, and all else goes singly.
    const bool is_jammed = loop.is_constant && is_rows;
    tile[side].copies = is_jammed ? static_cast<int>(left) : 1;
    const double singles = loop.is_constant ? std::ceil(left / unit) : (is_rows ? kSingleRow : 1) * left / unit;
    cycles += (is_jammed ? 1 : singles) * cover(tile, side + 1);
    tile[side].copies = copies;
    return cycles;
  }

  double packing() const {
    if (!shape_.packs) return 0;
    double terms = 1;
    for (const Contraction::Loop& loop : nest_.loops) terms *= loop.trips;
    double rows = 1;
    for (const int loop : loops_sharing_panel(nest_, shape_)) rows *= nest_.loops[loop].trips;
    double cycles = 0;
    for (const Value* load : panel_) {
      const double transposed =
          shape_.lanes *
          (load->strides.back().is_affine && nest_.group == nullptr ? kTransposedElement : kScatteredLane);
      cycles += group_size() * (load->strides[across_].elements == 1 ? kPackedVector : transposed);
    }
    cycles /= shape_.lanes * std::min(rows, kRowsPerPanel);
    for (const Value& load : nest_.values) {
      if (is_vector(load) || !is_packed(load)) continue;
      const bool fills_vectors =
          (load.strides.back().elements == 1 || !load.is_guarded()) && nest_.loops.back().trips >= shape_.lanes;
      cycles += kPackedVector / (fills_vectors ? shape_.lanes : 1) / nest_.loops[across_].trips;
    }
    return cycles * terms;
  }

  const Contraction& nest_;
  const TileShape& shape_;
  const Target& target_;
  bool contracts_;
  int across_;
  std::vector<const Value*> panel_;
};

/// The ways to jam at most `most` of the outer loops other than the vector dimension.
std::vector<std::vector<Side>> jams(const Contraction& nest, int across, std::size_t most) {
  std::vector<std::vector<Side>> ways{{}};
  for (int loop = nest.first_sum - 1; loop >= 0; --loop) {
    if (loop == across || !nest.rereads_across(loop)) continue;
    for (std::size_t way = 0, known = ways.size(); way < known; ++way) {
      for (int copies = 2; ways[way].size() < most && copies <= std::min<double>(kMaxRows, nest.loops[loop].trips);
           ++copies) {
        std::vector<Side> more = ways[way];
        more.push_back({loop, copies});
        ways.push_back(std::move(more));
      }
    }
  }
  return ways;
}

/// Whether it widens bytes one by one, and reads each just once.
bool streams_bytes(const Contraction& nest) {
  return nest.group == nullptr && std::ranges::any_of(nest.values, [&](const Value& value) {
           return is_load(value) && size_of(value.expr->type) == 1 && value.loops == only(nest.innermost() + 1) - 1;
         });
}

/// Whether it reads a matrix just once, and that is larger than L2.
bool streams_matrix(const Contraction& nest, const Target& target) {
  double elements = 1;
  for (const Contraction::Loop& loop : nest.loops) elements *= loop.trips;
  return nest.group == nullptr && std::ranges::any_of(nest.values, [&](const Value& value) {
           return is_load(value) && value.loops == only(nest.innermost() + 1) - 1 &&
                  elements * size_of(value.expr->type) > 2 * static_cast<double>(target.l2_bytes);
         });
}

bool may_be_outer_dimension(const Contraction::Loop& loop, const Settings& settings) {
  // The user's thresholds are for the planner to apply.
  const bool limits_scatters = settings.non_contiguous_limit || settings.non_contiguous_share;
  return is_enabled(settings, technique::kOuterDimensions) && !(loop.stores_apart && limits_scatters);
}

}  // namespace

std::vector<const Value*> panel_of(const Contraction& nest, const TileShape& shape) {
  std::vector<const Value*> panel;
  if (shape.vectors.loop >= nest.first_sum || shape.jammed.empty()) return panel;
  for (const Value& value : nest.values) {
    if (is_load(value) && (value.loops & only(shape.vectors.loop)) != 0 && (value.loops & nest.sum_loops()) != 0 &&
        (value.loops & only(shape.jammed[0].loop)) == 0)
      panel.push_back(&value);
  }
  return panel;
}

bool is_read_down_columns(const Contraction& nest, const TileShape& shape, const Value& load) {
  return is_load(load) && !load.is_guarded() && shape.vectors.loop < nest.first_sum && !shape.jammed.empty() &&
         (load.loops & only(shape.vectors.loop)) == 0 && load.strides[shape.jammed[0].loop].elements == 1 &&
         static_cast<double>(load.strides.back().typical) * size_of(load.expr->type) >= kScatteredBytes;
}

bool copies_rows(const Contraction& nest, const TileShape& shape, const Value& load) {
  constexpr double kManyColumns = 256;
  if (!shape.packs || (load.loops & only(shape.vectors.loop)) != 0) return false;
  return load.is_guarded() ||
         (is_read_down_columns(nest, shape, load) && nest.group == nullptr && nest.first_sum == nest.innermost() &&
          shape.vectors.loop >= nest.first_free() && nest.loops[shape.jammed[0].loop].is_known &&
          nest.loops[shape.vectors.loop].is_known && nest.loops[shape.vectors.loop].trips >= kManyColumns &&
          loops_sharing_panel(nest, shape) == std::vector{shape.jammed[0].loop});
}

std::vector<int> loops_sharing_panel(const Contraction& nest, const TileShape& shape) {
  LoopSet changing = 0;
  for (const Value* load : panel_of(nest, shape)) changing |= load->loops;
  std::vector<int> sharing;
  const int across = shape.vectors.loop;
  const bool can_reorder = across >= nest.first_free();
  for (int loop = can_reorder ? nest.first_free() : across + 1; changing != 0 && loop < nest.first_sum; ++loop) {
    if ((changing & only(loop)) == 0) {
      sharing.push_back(loop);
    } else if (!can_reorder) {
      return {};
    }
  }
  // Any more would leave threads too few tasks.
  if (sharing.size() > 2) sharing.erase(sharing.begin(), sharing.end() - 2);
  return sharing;
}

std::vector<TileShape> tile_shapes(const Contraction& nest, int lanes, const Target& target, const Settings& settings) {
  std::vector<TileShape> shapes;
  if (!nest.is_long()) return shapes;
  // Memory delivers one stream faster than four, and vectors this wide keep up with it.
  constexpr double kBeyondCaches = 64 << 20;
  double terms = 1;
  for (const Contraction::Loop& loop : nest.loops) terms *= loop.trips;
  if (streams_bytes(nest) && nest.first_sum > 0 && lanes == 16 && terms >= kBeyondCaches &&
      nest.loops.back().is_constant && nest.loops.back().trips >= 16 * lanes &&
      is_enabled(settings, technique::kUnrolling))
    return {{{nest.innermost(), 4}, lanes, {}, false}};
  double plain = HUGE_VAL;
  const auto consider = [&](TileShape shape) {
    const Pricer pricer(nest, shape, target, settings.contract);
    const bool is_along_sum = shape.vectors.loop >= nest.first_sum;
    if (!pricer.suits_memory() || (shape.packs && loops_sharing_panel(nest, shape).empty())) return;
    if (is_along_sum && shape.jammed.empty()) {
      plain = std::min(plain, pricer.cycles());
    } else if (pricer.fits()) {
      shape.cycles = pricer.cycles();
      shapes.push_back(std::move(shape));
    }
  };
  for (int across = 0; across <= nest.innermost(); ++across) {
    const bool is_outer = across < nest.first_sum;
    const double trips = nest.loops[across].trips;
    if (2 * trips < lanes ||
        !(is_outer ? may_be_outer_dimension(nest.loops[across], settings) : across == nest.innermost()))
      continue;
    for (const std::vector<Side>& jammed : jams(nest, across, is_outer ? 1 : 2)) {
      const int most_vectors = (is_outer || jammed.empty()) && is_enabled(settings, technique::kUnrolling)
                                   ? std::min(kMaxVectors, kMaxLanes / lanes)
                                   : 1;
      // One vector may be a small part of a cache line, and each step of each row prefetches. More than four streams
      // and their prefetches would also evict each other from L1.
      if (!is_outer && jammed.size() == 1 && (streams_bytes(nest) || streams_matrix(nest, target)) &&
          trips >= 8 * lanes && is_enabled(settings, technique::kUnrolling)) {
        if (jammed[0].copies <= 4) consider({{across, 2}, lanes, jammed, false});
        continue;
      }
      for (int vectors = 1; vectors == 1 || (vectors <= most_vectors && vectors * lanes <= trips); vectors *= 2) {
        consider({{across, vectors}, lanes, jammed, false});
        if (is_outer && !jammed.empty()) consider({{across, vectors}, lanes, jammed, true});
      }
      // A short row that ends within a vector does better as one wide, masked vector than as two tiles.
      const auto whole_row =
          static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min<double>(trips, 2 * kMaxLanes))));
      if (is_outer && !jammed.empty() && nest.loops[across].is_constant && whole_row > lanes && whole_row > trips &&
          whole_row <= most_vectors * lanes) {
        for (const bool packs : {false, true}) consider({{across, 1}, whole_row, jammed, packs});
      }
    }
  }
  constexpr double kRequiredGain = 0.9;
  std::erase_if(shapes, [&](const TileShape& shape) { return !(shape.cycles < kRequiredGain * plain); });
  std::ranges::sort(shapes, {}, &TileShape::cycles);
  return shapes;
}

}  // namespace lanewise::heuristics
