#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ir/kernel.h"
#include "tests/support/guarded_memory.h"

namespace lanewise::testing {

/// The arguments of one call, each in guarded memory. The same seed gives the same values under either guard.
///
/// They follow the `# input` comments of `source`, which must give every size. A float in a range with whole bounds is
/// a multiple of 1/4, so that sums are exact in any order. What has no comment, `out` buffers too, is filled with a mix
/// of ordinary numbers and the awkward ones of its type.
class Arguments {
 public:
  Arguments(const ir::Kernel& kernel, std::string_view source, std::uint64_t seed = 0, Guard guard = Guard::AfterLast);

  /// As `ir::interpret` and a compiled kernel take them.
  std::span<void* const> pointers() const { return pointers_; }
  /// Of the parameter at this position.
  const GuardedMemory& memory(std::size_t position) const { return memory_[position]; }

 private:
  std::vector<GuardedMemory> memory_;
  std::vector<void*> pointers_;
};

}  // namespace lanewise::testing
