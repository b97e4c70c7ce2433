#pragma once

#include <cstddef>

namespace lanewise::ir {

/// Bytes of `.loop` text.
constexpr std::size_t kMaxSourceBytes = std::size_t{4} << 20U;
/// Kernels in a file.
constexpr std::size_t kMaxKernels = 10'000;
/// Blocks within blocks, where each range of a `for` counts as one; and, apart from those, brackets within brackets.
constexpr std::size_t kMaxNesting = 200;
/// Operations on the longest path through one expression. A name starts a new path.
constexpr std::size_t kMaxExpressionDepth = 2'000;
/// Distinct operations, constants and variables in a kernel; and, apart from those, statements.
constexpr std::size_t kMaxOperations = 200'000;
/// Operations in an extent, with its named values written out.
constexpr std::size_t kMaxExtentOperations = 1'000;
/// The same for all extents of a kernel together.
constexpr std::size_t kMaxOperationsInAllExtents = 4'000'000;
/// Parameters of a kernel.
constexpr std::size_t kMaxParameters = 10'000;
/// Bytes in a name, a label or a check's message. Every check that a pass makes holds a copy.
constexpr std::size_t kMaxTextBytes = 4'096;
/// Extents of a buffer.
constexpr std::size_t kMaxRank = 64;

}  // namespace lanewise::ir
