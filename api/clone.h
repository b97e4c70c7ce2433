#pragma once

#include "ir/kernel.h"

namespace lanewise::api {

/// `kernel` in a `Context` of its own. Passes that start from a clone disturb no other thread, and give the same
/// result however often the kernel has been compiled before.
ir::Kernel clone(const ir::Kernel& kernel);

}  // namespace lanewise::api
