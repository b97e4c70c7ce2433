#pragma once

#include <string>

#include "api/recipe.h"
#include "tests/support/random_kernel.h"

namespace lanewise::testing {

/// `kernel` with a `schedule` block of steps that were drawn from `ir::all_verbs()`, and not refused. A refusal that
/// is no source error at its step is thrown.
RandomKernel with_random_schedule(RandomKernel kernel, api::Recipe recipe, std::uint64_t seed);

/// `kernel` with a hint for each size that has an `# input` comment. Most hints are true.
RandomKernel with_hints(RandomKernel kernel, std::uint64_t seed);

}  // namespace lanewise::testing
