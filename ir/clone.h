#pragma once

#include <cstdint>
#include <unordered_map>

#include "ir/kernel.h"

namespace lanewise::ir {

/// `kernel` in a `Context` of its own. Passes that start from a clone disturb no other thread, and give the same
/// result however often the kernel has been compiled before. Each use of a size in `values` becomes that constant.
Kernel clone(const Kernel& kernel, const std::unordered_map<Expr, std::int64_t>& values = {});

}  // namespace lanewise::ir
