#pragma once

#include "api/recipe.h"
#include "tests/support/random_kernel.h"

namespace lanewise::testing {

/// `recipe` with choices for each nest of `kernel`, drawn from all that a tuning record can hold.
api::Recipe with_random_overrides(api::Recipe recipe, const RandomKernel& kernel, std::uint64_t seed);

}  // namespace lanewise::testing
