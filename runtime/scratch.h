#pragma once

// Kernels' scratch memory. Each thread keeps what it has released for its next call, because touching fresh pages
// would cost a small kernel more than its work.

#include <cstddef>

namespace lanewise::runtime {

/// The most that one call of a kernel may hold at a time, over all its threads.
constexpr std::size_t kMaxScratchBytes = std::size_t{4} << 30;
/// In its place, for a host that sizes its own temporaries. No system has this much, and sums of it do not overflow.
constexpr std::size_t kNoScratchLimit = std::size_t{1} << 52;
/// The most that one thread keeps between calls.
constexpr std::size_t kMaxKeptScratchBytes = std::size_t{64} << 20;

/// Memory aligned to 64 bytes, or null if the system has none.
void* acquire_scratch(std::size_t bytes) noexcept;
/// May be called on any thread. Gives the `bytes` that were asked for.
std::size_t release_scratch(void* memory) noexcept;

}  // namespace lanewise::runtime
