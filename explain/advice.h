#pragma once

#include "explain/profile.h"

namespace lanewise::explanation {

/// Also finds what would speed up the hot loops. An option or a schedule step is only proposed after a trial compile
/// has shown fewer cycles.
Profile profile_with_advice(const Kernel& kernel, const api::Recipe& recipe);

}  // namespace lanewise::explanation
