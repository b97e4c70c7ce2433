#pragma once

#include <string>

#include "api/recipe.h"
#include "tests/support/random_kernel.h"

namespace lanewise::testing {

/// `kernel` with a `schedule` block of steps that were drawn from `ir::all_verbs()`, and not refused. A refusal that
/// is no source error at its step is thrown.
RandomKernel with_random_schedule(RandomKernel kernel, api::Recipe recipe, std::uint64_t seed);

}  // namespace lanewise::testing
