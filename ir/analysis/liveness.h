#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>

#include "ir/stmt.h"

namespace lanewise::ir {

struct Element {
  const Buffer* buffer;
  Expr offset;
};

/// What a `Store` writes or a `Let` loads. Normalized IR reaches a local, or any buffer that it writes, in no other
/// way.
std::optional<Element> element_of(const Stmt& stmt);

/// The positions in a block of the first and the last statement that touch a buffer, at any depth.
struct LiveRange {
  std::size_t first;
  std::size_t last;
};
using LiveRanges = std::unordered_map<const Buffer*, LiveRange>;

/// Of every local that a normalized block touches.
LiveRanges live_ranges(const Block& block);

}  // namespace lanewise::ir
