#include "tests/differential/random_overrides.h"

#include "codegen/generate.h"
#include "heuristics/nests.h"
#include "ir/parser.h"

namespace lanewise::testing {

api::Recipe with_random_overrides(api::Recipe recipe, const RandomKernel& kernel, std::uint64_t seed) {
  using enum heuristics::Dimension;
  // The nests must be those that the trial will see.
  recipe.settings.deterministic |= kernel.needs_deterministic;
  const ir::Kernel optimized =
      codegen::optimize_through(ir::parse(kernel.source, "random.loop")[0], recipe.settings, pass_names().back());
  Choices choose(seed);
  for (const heuristics::Nest& nest : heuristics::find_nests(optimized.body)) {
    heuristics::NestOverrides& requested = recipe.settings.nests[nest.name];
    if (choose.chance(75))
      requested.dimension = choose.pick({Scalar, Inner, Outer, Outer, Outer, SecondOuter, SecondOuter});
    if (choose.chance(50)) requested.lanes = choose.pick({2, 4, 8, 16, 32, heuristics::kMaxLanes});
    if (choose.chance(50)) requested.unroll = choose.pick({1, 2, 4, heuristics::kMaxUnroll});
    if (choose.chance(50))
      requested.grain = choose.pick({1 / heuristics::kMaxGrainFactor, 0.01, heuristics::kMaxGrainFactor});
  }
  return recipe;
}

}  // namespace lanewise::testing
