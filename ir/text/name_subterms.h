#pragma once

#include "ir/kernel.h"

namespace lanewise::ir::text {

/// An equivalent kernel, in a new `Context`, whose expressions are small trees: subterms that are large, or shared
/// within a statement, are bound by `Let`s. Each variable and buffer is bound once. A second application changes
/// nothing, and a kernel that is printed and parsed gives the same result. Assumptions are left out.
Kernel name_subterms(const Kernel& kernel);

}  // namespace lanewise::ir::text
