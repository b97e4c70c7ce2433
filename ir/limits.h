#pragma once

#include <cstddef>

namespace lanewise::ir {

/// Bytes of `.loop` text.
constexpr std::size_t kMaxSourceBytes = std::size_t{8} << 20U;
/// Blocks within blocks, where each range of a `for` counts as one; and, apart from those, brackets within brackets.
constexpr std::size_t kMaxNesting = 200;
/// Operations on the longest path through one expression. A name starts a new path.
constexpr std::size_t kMaxExpressionDepth = 2'000;
/// Operations and statements in a kernel.
constexpr std::size_t kMaxOperations = 500'000;
/// Operations in an extent, with its named values written out.
constexpr std::size_t kMaxExtentOperations = 1'000;
/// Extents of a buffer.
constexpr std::size_t kMaxRank = 64;

}  // namespace lanewise::ir
