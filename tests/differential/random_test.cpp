// Random kernels against the interpreter. scripts/differential makes a long run. To repeat a finding, set:
//   LANEWISE_TEST_SEED     the first seed
//   LANEWISE_TEST_COUNT    how many kernels
//   LANEWISE_TEST_SHRINK   how many trials may go into shrinking each finding

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include "api/compile.h"
#include "tests/differential/trial.h"

namespace lanewise::testing {
namespace {

/// Kernels share a process until one of them fails, since a new process starts slowly.
constexpr std::uint64_t kBatch = 20;
constexpr int kBatchCpuSeconds = 60;
/// Shrinking is slow, so later findings are shown as they are.
constexpr int kMostShrunk = 3;

std::uint64_t setting(const char* variable, std::uint64_t usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : usual;
}

struct Scale {
  std::int64_t iterations;
  int statements = Restraints().most_statements;
};

class Search {
 public:
  Search(Trial trial, Scale (*scale_of)(std::uint64_t seed)) : trial_(trial), scale_of_(scale_of) {}

  void run(std::uint64_t usual_count) {
    const std::uint64_t first = setting("LANEWISE_TEST_SEED", 0);
    const std::uint64_t end = first + setting("LANEWISE_TEST_COUNT", usual_count);
    for (std::uint64_t seed = first; seed < end; seed += kBatch) try_batch(seed, std::min(seed + kBatch, end));
    fmt::print("tried {} kernels, with {} findings\n", end - first, findings_);
  }

 private:
  RandomKernel generate(std::uint64_t seed, Choices& choices) const {
    const Scale scale = scale_of_(seed);
    return random_kernel(choices, scale.iterations, {scale.statements, random_recipe(seed).settings.contract});
  }

  void try_batch(std::uint64_t first, std::uint64_t end) {
    const auto first_finding = [&]() -> std::optional<Finding> {
      for (std::uint64_t seed = first; seed < end; ++seed) {
        Choices choices(seed);
        if (auto finding = trial_(generate(seed, choices), random_recipe(seed))) return finding;
      }
      return std::nullopt;
    };
    const std::optional<Finding> finding = isolated(first_finding, kBatchCpuSeconds);
    if (!finding) return;
    const int before = findings_;
    for (std::uint64_t seed = first; seed < end; ++seed) try_alone(seed);
    if (findings_ == before) report(fmt::format("seeds {} to {}, but none alone\n", first, end - 1), *finding);
  }

  void try_alone(std::uint64_t seed) {
    const api::Recipe recipe = random_recipe(seed);
    Choices choices(seed);
    const std::optional<Finding> finding = isolated(trial_, generate(seed, choices), recipe);
    if (!finding) return;

    Finding simplest_finding = *finding;
    const auto fails_alike = [&](Choices& simpler) {
      const std::optional<Finding> other = isolated(trial_, generate(seed, simpler), recipe);
      const bool is_alike = other && other->kind == finding->kind;
      if (is_alike) simplest_finding = *other;
      return is_alike;
    };
    const int attempts = findings_ < kMostShrunk ? static_cast<int>(setting("LANEWISE_TEST_SHRINK", 300)) : 0;
    Choices simplest(shrink(choices, fails_alike, attempts));
    report(fmt::format("seed {}, {}\n{}", seed, describe(recipe), generate(seed, simplest).source), simplest_finding);
  }

  void report(const std::string& subject, const Finding& finding) {
    ADD_FAILURE() << subject << finding.kind << ": " << finding.detail;
    std::fflush(stdout);
    ++findings_;
  }

  Trial trial_;
  Scale (*scale_of_)(std::uint64_t seed);
  int findings_ = 0;
};

TEST(RandomKernels, EveryPassKeepsTheirMeaning) {
  Search(try_passes, [](std::uint64_t) { return Scale{600}; }).run(100);
}

TEST(RandomKernels, OptimizingKeepsTheirMeaning) {
  Search(try_last_pass, [](std::uint64_t seed) { return Scale{seed % 17 == 16 ? 20'000 : 1'500}; }).run(600);
}

TEST(RandomKernels, CompileToWhatTheInterpreterComputes) {
  // The children inherit a compiler that has been started.
  const api::Recipe recipe = random_recipe(0);
  jit::compile(api::generate(parse("kernel empty() {}")[0], recipe).cpp, recipe.machine, jit::Output::Object);
  // A few run long enough to be shared among threads. Most are short, since compiling is nearly all of the cost.
  Search(try_compiled, [](std::uint64_t seed) {
    return Scale{seed % 13 == 12 ? 100'000 : 3'000, seed % 11 == 10 ? 24 : 3};
  }).run(180);
}

}  // namespace
}  // namespace lanewise::testing
