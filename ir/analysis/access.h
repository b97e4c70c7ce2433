#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ir/analysis/lane_shape.h"

namespace lanewise::ir {

/// One vector's worth of a loop's iterations.
struct LaneGroup {
  int lanes = 1;
  /// How many lanes, from the first, are in the loop's range; 0 if that is known only at run time.
  int active = 1;
  /// The loop's variable in the first lane is `residue` modulo `modulus`; or just `residue`, if `modulus` is 0.
  std::int64_t modulus = 1;
  std::int64_t residue = 0;

  bool is_whole() const { return active == lanes; }
  bool knows_phase(std::int64_t period) const { return modulus % period == 0; }
};

/// The group of each step of a loop that starts at `begin` and advances by `step`, which may be 0.
LaneGroup group_of_loop(const Polynomial& begin, int lanes, std::int64_t step);

enum class AccessKind : std::uint8_t {
  Uniform,     ///< One element for all lanes.
  Contiguous,  ///< One vector.
  Shuffled,    ///< A few dense pieces, in an order that is known while compiling.
  Window,      ///< Nearby elements, in an order that is known at run time.
  Strided,     ///< An element for each lane, at equal distances.
  Scattered,   ///< An element for each lane.
};

/// A dense load that serves some lanes of a shuffled access.
struct Piece {
  Polynomial start;  ///< From the element of the first lane.
  int width = 1;
  std::vector<int> sources;  ///< For each lane, its place in this piece, or -1.
};

struct Access {
  AccessKind kind = AccessKind::Scattered;
  std::vector<Piece> pieces;
  int window = 0;
  bool descending = false;
  Polynomial stride;
  std::string_view reason;  ///< Why it is nothing cheaper.
};

struct AccessRules {
  int register_bytes = 32;
  bool shuffles = true;
  bool windows = true;
};

/// How to reach `buffer[offset]` in every lane. `masked` says that lanes within the loop's range may be inactive, and
/// their elements out of bounds.
Access classify_load(LaneShapes& shapes, const LaneGroup& group, const AccessRules& rules, Expr load, bool masked);
Access classify_store(LaneShapes& shapes, const LaneGroup& group, const AccessRules& rules, const Store& store,
                      bool masked);

/// Stores of one stride that together fill a run of memory, as the channels of a pixel do, in order of offset.
struct StoreGroup {
  std::vector<const Store*> stores;
  const Store* last = nullptr;  ///< In the block's order. The others can wait for it.
};
/// The groups among a block's own statements, by their buffer.
using StoreGroups = std::unordered_map<const Buffer*, StoreGroup>;
StoreGroups find_store_groups(LaneShapes& shapes, const Block& block);

/// Whether a load needs no mask, since the offset of every iteration is in bounds.
bool is_always_inside(Facts& facts, Expr load);

/// After how many iterations the distances between the lanes' offsets repeat, if they do.
std::optional<std::int64_t> period_of(LaneShapes& shapes, Expr offset);

}  // namespace lanewise::ir
