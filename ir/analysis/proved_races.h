#pragma once

#include <vector>

#include "ir/kernel.h"
#include "ir/races.h"

namespace lanewise::ir {

/// Marks `in order` each loop whose iterations depend on each other for any data, once the loops are long enough.
/// Gives a race for each. They point into the kernel's body.
std::vector<Race> order_racing_loops(const Kernel& kernel);

}  // namespace lanewise::ir
