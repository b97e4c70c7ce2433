// Random kernels against the interpreter. For a long run, or to repeat a finding, set:
//   LANEWISE_TEST_SEED     the first seed
//   LANEWISE_TEST_COUNT    how many kernels
//   LANEWISE_TEST_SHRINK   how many trials may go into shrinking each finding

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include "api/compile.h"
#include "tests/differential/trial.h"

namespace lanewise::testing {
namespace {

constexpr int kMostFindings = 5;

std::uint64_t setting(const char* variable, std::uint64_t usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : usual;
}

void search(Trial trial, std::uint64_t usual_count, std::int64_t (*most_iterations)(std::uint64_t seed)) {
  const std::uint64_t first = setting("LANEWISE_TEST_SEED", 0);
  const std::uint64_t end = first + setting("LANEWISE_TEST_COUNT", usual_count);
  int findings = 0;
  for (std::uint64_t seed = first; seed < end && findings < kMostFindings; ++seed) {
    const api::Recipe recipe = random_recipe(seed);
    const auto generate = [&](Choices& choices) { return random_kernel(choices, most_iterations(seed)); };
    Choices choices(seed);
    const std::optional<Finding> finding = isolated(trial, generate(choices), recipe);
    if (!finding) continue;

    const auto fails_alike = [&](Choices& simpler) {
      const std::optional<Finding> other = isolated(trial, generate(simpler), recipe);
      return other && other->kind == finding->kind;
    };
    Choices simplest(shrink(choices, fails_alike, static_cast<int>(setting("LANEWISE_TEST_SHRINK", 300))));
    const RandomKernel kernel = generate(simplest);
    ADD_FAILURE() << "seed " << seed << ", " << describe(recipe) << "\n"
                  << kernel.source << finding->kind << ": "
                  << isolated(trial, kernel, recipe).value_or(*finding).detail;
    std::fflush(stdout);
    ++findings;
  }
}

TEST(RandomKernels, EveryPassKeepsTheirMeaning) {
  search(try_passes, 100, [](std::uint64_t) -> std::int64_t { return 600; });
}

TEST(RandomKernels, OptimizingKeepsTheirMeaning) {
  search(try_last_pass, 600, [](std::uint64_t seed) -> std::int64_t { return seed % 16 == 15 ? 20'000 : 1'500; });
}

TEST(RandomKernels, CompileToWhatTheInterpreterComputes) {
  // The children inherit a compiler that has been started.
  const api::Recipe recipe = random_recipe(0);
  jit::compile(api::generate(parse("kernel empty() {}")[0], recipe).cpp, recipe.machine, jit::Output::Object);
  // A few are large enough to be shared among threads.
  search(try_compiled, 120, [](std::uint64_t seed) -> std::int64_t { return seed % 14 == 13 ? 100'000 : 3'000; });
}

}  // namespace
}  // namespace lanewise::testing
