// specialize d at 3
//
//   kernel(size n, size d, in x: f32[n, d]) { for i < n, k < d { ... } }
//   =>  kernel(size n, size d, in x: f32[n, 3]) { for i < n, k < 3 { ... } }      for calls with d == 3
#pragma once

#include <cstdint>
#include <vector>

#include "ir/kernel.h"

namespace lanewise::ir {

/// The most that a version of a kernel may fix a size at.
constexpr std::int64_t kMaxFixedSize = 16;

/// A source kernel in a `Context` of its own, with constants for the sizes that the `specialize` steps among `steps`
/// name. Its `assumptions` say for which calls it stands. These steps act before all others, and before any pass.
Kernel specialized(const Kernel& kernel, const std::vector<Step>& steps);

}  // namespace lanewise::ir
