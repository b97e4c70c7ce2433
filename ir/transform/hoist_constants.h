#pragma once

#include "ir/analysis/walk.h"
#include "ir/kernel.h"

namespace lanewise::ir {

/// Moves to a new kernel, which it gives, the outermost loops that fill locals from `constants` alone. Those locals
/// become its outputs, and the last inputs of `kernel`, which loses the constants that it no longer reads. `kernel` is
/// normalized, and the two share its context.
Kernel hoist_constants(Kernel& kernel, const BufferSet& constants);

/// On the sizes that the extents of `constants` do not hold, and on the scalars.
Dependence dependence_on_the_call(const Kernel& kernel, const BufferSet& constants);

}  // namespace lanewise::ir
