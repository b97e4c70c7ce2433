#pragma once

#include "ir/kernel.h"

namespace lanewise::ir {

/// `kernel` in a `Context` of its own. Passes that start from a clone disturb no other thread, and give the same
/// result however often the kernel has been compiled before.
Kernel clone(const Kernel& kernel);

}  // namespace lanewise::ir
