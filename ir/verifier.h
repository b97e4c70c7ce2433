#pragma once

#include "ir/kernel.h"

namespace lanewise::ir {

/// Throws `SourceError` unless types agree, every variable and buffer is used within its scope, no `in` buffer is
/// written, and reductions are well formed. It accepts what passes make too: any `i64` as a loop bound, and a variable
/// or local buffer that is bound again once its scope has ended. Whether iterations are independent is not checked.
void verify(const Kernel& kernel);

}  // namespace lanewise::ir
