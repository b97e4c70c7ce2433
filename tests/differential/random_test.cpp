// Random kernels against the interpreter. scripts/differential makes a long run. To repeat a finding, set:
//   LANEWISE_TEST_SEED     the first seed
//   LANEWISE_TEST_COUNT    how many kernels
//   LANEWISE_TEST_SHRINK   how many trials may go into shrinking each finding
//   LANEWISE_TEST_BYTES    the most C++ for the usual compiled kernel
//   LANEWISE_TEST_ORDER    of 19 seeds, how many may have ordered loops, variables, scans and bounds from data

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>

#include "api/compile.h"
#include "ir/parser.h"
#include "ir/transform/verb.h"
#include "tests/differential/random_overrides.h"
#include "tests/differential/random_schedule.h"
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
  /// A kernel with more bytes of C++ is drawn again.
  std::optional<std::size_t> cpp_bytes;
  bool has_motif = false;
  bool is_formulas = false;
  bool has_memory_motif = false;
  bool has_schedule = false;
  bool has_order = false;
  bool has_rounding_sums = false;
};

bool has_order(std::uint64_t seed) { return seed % 19 < setting("LANEWISE_TEST_ORDER", 8); }

/// What one seed stands for.
struct Case {
  Trial trial;
  std::uint64_t seed;
  Scale scale;
  api::Recipe recipe = random_recipe(seed);

  static constexpr std::string_view kTooLarge = "too large";

  Choices choices(std::uint64_t draw) const { return Choices(seed + (draw << 40U)); }

  RandomKernel generate(Choices& choose) const {
    if (scale.is_formulas) return random_formulas(choose, recipe.settings.contract);
    const RandomKernel kernel = random_kernel(choose, scale.iterations,
                                              {scale.statements, recipe.settings.contract, scale.has_motif,
                                               scale.has_memory_motif, scale.has_order, scale.has_rounding_sums});
    return !scale.has_schedule && seed % 13 < 3 ? with_hints(kernel, seed) : kernel;
  }

  std::optional<Finding> attempt(const RandomKernel& kernel) const {
    if (scale.cpp_bytes && api::generate(parse(kernel.source)[0], recipe).cpp.size() > *scale.cpp_bytes)
      return Finding{std::string(kTooLarge), ""};
    if (scale.has_schedule) return attempt_scheduled(kernel);
    if (trial != try_compiled || seed % 7 != 2) return trial(kernel, recipe);
    const api::Recipe tuned = with_random_overrides(recipe, kernel, seed);
    std::optional<Finding> finding = trial(kernel, tuned);
    if (finding) finding->detail += "\nwith the plan " + describe(heuristics::Overrides{.nests = tuned.settings.nests});
    return finding;
  }

  std::optional<Finding> attempt_scheduled(const RandomKernel& kernel) const {
    // The trial must meet the loops that the steps were drawn for.
    api::Recipe settled = recipe;
    settled.settings.trust_bounds &= !kernel.may_fail;
    const RandomKernel scheduled = with_random_schedule(kernel, settled, seed);
    constexpr std::size_t kMostGrowth = 5;
    settled.settings.deterministic |= kernel.needs_deterministic;
    if (scale.cpp_bytes &&
        api::generate(parse(scheduled.source)[0], settled).cpp.size() > kMostGrowth * *scale.cpp_bytes)
      return Finding{std::string(kTooLarge), ""};
    std::optional<Finding> finding = trial(scheduled, settled);
    if (finding) finding->detail = scheduled.source.substr(kernel.source.size()) + finding->detail;
    return finding;
  }

  std::optional<Finding> attempt_isolated(const RandomKernel& kernel) const {
    return isolated([&] { return attempt(kernel); });
  }

  /// The first draw that is small enough, and how it fared.
  std::pair<Choices, std::optional<Finding>> run(bool isolates) const {
    for (std::uint64_t draw = 0;; ++draw) {
      Choices choose = choices(draw);
      const RandomKernel kernel = generate(choose);
      const std::optional<Finding> finding = isolates ? attempt_isolated(kernel) : attempt(kernel);
      if (!finding || finding->kind != kTooLarge) return {choose, finding};
    }
  }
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
  Case case_of(std::uint64_t seed) const { return {trial_, seed, scale_of_(seed)}; }

  void try_batch(std::uint64_t first, std::uint64_t end) {
    const auto first_finding = [&]() -> std::optional<Finding> {
      for (std::uint64_t seed = first; seed < end; ++seed) {
        if (auto finding = case_of(seed).run(false).second) return finding;
      }
      return std::nullopt;
    };
    const std::optional<Finding> finding = isolated(first_finding, kBatchCpuSeconds);
    if (!finding) return;
    const int before = findings_;
    for (std::uint64_t seed = first; seed < end; ++seed) try_alone(case_of(seed));
    if (findings_ == before) report(fmt::format("seeds {} to {}, but none alone\n", first, end - 1), *finding);
  }

  void try_alone(const Case& one) {
    const auto [choices, finding] = one.run(true);
    if (!finding) return;
    const std::string& kind = finding->kind;
    const auto fails_alike = [&](Choices& simpler) {
      const std::optional<Finding> other = one.attempt_isolated(one.generate(simpler));
      return other && other->kind == kind;
    };
    const int attempts = findings_ < kMostShrunk ? static_cast<int>(setting("LANEWISE_TEST_SHRINK", 300)) : 0;
    Choices simplest(shrink(choices, fails_alike, attempts));
    const RandomKernel kernel = one.generate(simplest);
    report(fmt::format("seed {}, {}\n{}", one.seed, describe(one.recipe), kernel.source),
           one.attempt_isolated(kernel).value_or(*finding));
  }

  void report(const std::string& subject, const Finding& finding) {
    ADD_FAILURE() << subject << finding;
    std::fflush(stdout);
    ++findings_;
  }

  Trial trial_;
  Scale (*scale_of_)(std::uint64_t seed);
  int findings_ = 0;
};

TEST(RandomKernels, EveryPassKeepsTheirMeaning) {
  Search(try_passes, [](std::uint64_t seed) {
    return Scale{.iterations = 600, .has_motif = seed % 11 == 10, .has_order = has_order(seed)};
  }).run(100);
}

TEST(RandomKernels, OptimizingKeepsTheirMeaning) {
  const auto scale_of = [](std::uint64_t seed) {
    return Scale{
        .iterations = seed % 17 == 16 ? 20'000 : 1'500, .has_motif = seed % 11 >= 8, .has_order = has_order(seed)};
  };
  Search(try_last_pass, scale_of).run(600);
}

TEST(RandomKernels, SetOffEveryPassThatReshapesLoops) {
  std::map<std::string, int> remarks;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Choices choose(seed);
    const RandomKernel kernel = random_kernel(choose, 3'000, {.most_statements = 3, .has_motif = seed % 2 == 0});
    for (const auto& remark : codegen::generate(ir::parse(kernel.source, "random.loop")[0], {}).report.remarks)
      ++remarks[remark.pass];
  }
  for (const char* pass :
       {"fuse", "inline", "collapse", "register_tiles", "interchange", "unroll", "tabulate_diagonals", "tabulate_rows",
        "tile", "partition", "split_quotients", "tabulate", "reuse", "stagger", "memory_order", "split_for_threads"})
    EXPECT_GE(remarks[pass], 2) << pass;
}

TEST(RandomKernels, HaveEveryOrderedConstructAndSetOffTiles) {
  std::map<std::string, int> counts;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Choices choose(seed);
    const RandomKernel kernel =
        random_kernel(choose, 3'000, {.most_statements = 3, .has_motif = seed % 2 == 0, .has_order = true});
    const ir::Schedule schedule = codegen::generate(ir::parse(kernel.source, "random.loop")[0], {}).schedule;
    const std::string text = kernel.source + print(schedule, "random");
    for (const char* words : {"in order {", "order while", "break if", ":=", "scan_sum", "scan(", "tile i"})
      counts[words] += text.find(words) != std::string::npos ? 1 : 0;
  }
  for (const auto& [words, count] : counts) EXPECT_GE(count, 4) << words;
}

Scale scale_for_memory(std::uint64_t /*seed*/) {
  return {.iterations = 3'000, .statements = 3, .has_memory_motif = true};
}

TEST(RandomKernels, MemoryMotifsKeepTheirMeaning) { Search(try_last_pass, scale_for_memory).run(60); }

TEST(RandomKernels, MemoryMotifsSetOffTheirPassesAndGetTheThreadsThatAreClaimed) {
  std::map<std::string, int> remarks;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Choices choose(seed);
    const RandomKernel kernel = random_kernel(choose, 3'000, {.most_statements = 3, .has_memory_motif = true});
    const codegen::Report report = codegen::generate(ir::parse(kernel.source, "random.loop")[0], {}).report;
    for (const auto& remark : report.remarks) {
      ++remarks[remark.pass];
      if (remark.pass != "split_for_threads" || !remark.text.ends_with("merged in order")) continue;
      const auto is_shared = [&](const codegen::LoopReport& loop) { return loop.parallel && loop.line >= remark.line; };
      EXPECT_TRUE(std::ranges::any_of(report.loops, is_shared)) << kernel.source;
    }
  }
  for (const char* pass :
       {"inline", "window", "shrink_locals", "overwrite_locals", "release_locals", "split_for_threads", "threads"})
    EXPECT_GE(remarks[pass], 2) << pass;
}

std::uint64_t usual_bytes() {
  constexpr std::uint64_t kLeastBytes = 1'000;
  return std::max(setting("LANEWISE_TEST_BYTES", 6'000), kLeastBytes);
}

/// A few run long enough to be shared among threads. Most are short, since a trial's cost goes with its C++.
Scale scale_for_compiling(std::uint64_t seed) {
  const std::int64_t iterations = seed % 13 == 12 ? 100'000 : 3'000;
  if (seed % 23 == 22) return {.iterations = iterations, .has_order = has_order(seed)};
  const std::uint64_t bytes = usual_bytes();
  const bool has_motif = seed % 11 >= (has_order(seed) ? 7 : 10);
  // Masks make much code, and a lower limit would leave only the scalar ones among ordered loops.
  const std::uint64_t shares = 1 + (has_motif ? 1 : 0) + (has_order(seed) ? 1 : 0);
  return {.iterations = iterations,
          .statements = 3,
          .cpp_bytes = shares * bytes,
          .has_motif = has_motif,
          .has_order = has_order(seed)};
}

/// The children then inherit it.
void start_compiler() {
  const api::Recipe recipe = random_recipe(0);
  jit::compile(api::generate(parse("kernel empty() {}")[0], recipe).cpp, recipe.machine, jit::Output::Object);
}

TEST(RandomKernels, CompileToWhatTheInterpreterComputes) {
  start_compiler();
  Search(try_compiled, scale_for_compiling).run(190);
}

TEST(RandomKernels, GiveTheSameBitsOnAnyNumberOfThreads) {
  start_compiler();
  const auto scale_of = [](std::uint64_t seed) {
    return Scale{.iterations = 300'000,
                 .statements = 2,
                 .cpp_bytes = 16'000,
                 .has_motif = seed % 7 < 5,
                 .has_order = true,
                 .has_rounding_sums = true};
  };
  Search(try_thread_counts, scale_of).run(8);
  // No random scan is long enough for the heuristics to share it.
  const std::string shared_scan = R"(# input x in -4.1 4.1
    kernel k(in x: f32[70001], out y: f32[70001]) { for i < 70001 { s = scan_sum(x[i]); y[i] = s } }
    schedule { split_scan i by 100 least 5; parallel i.sums grain 1; parallel i.scans grain 1 })";
  EXPECT_EQ(isolated(try_thread_counts, {shared_scan}, recipe_for(Target::Avx2, Vectorize::Auto, 1)), std::nullopt);
}

TEST(RandomKernels, MemoryMotifsCompileToWhatTheInterpreterComputes) {
  start_compiler();
  Search(try_compiled, scale_for_memory).run(12);
}

Scale scale_for_schedules(std::uint64_t seed) {
  return {.iterations = 1'500,
          .statements = 3,
          .has_motif = seed % 7 < 3,
          .has_memory_motif = seed % 7 == 3,
          .has_schedule = true,
          .has_order = has_order(seed)};
}

TEST(RandomSchedules, AreRefusedOrKeepTheMeaning) { Search(try_last_pass, scale_for_schedules).run(400); }

TEST(RandomSchedules, GiveRightMachineCode) {
  start_compiler();
  const auto scale_of = [](std::uint64_t seed) {
    Scale scale = scale_for_schedules(seed);
    scale.cpp_bytes = usual_bytes();
    return scale;
  };
  Search(try_compiled, scale_of).run(100);
}

TEST(RandomSchedules, UseEveryVerb) {
  std::set<std::string_view> unused;
  for (const ir::Verb* verb : ir::all_verbs()) unused.insert(verb->name);
  for (std::uint64_t seed = 0; seed < 3'000 && !unused.empty(); ++seed) {
    Choices choose(seed);
    const RandomKernel kernel = random_kernel(
        choose, 3'000, {.most_statements = 1, .has_motif = true, .has_order = seed < 150 && seed % 3 == 0});
    const ir::Kernel scheduled = ir::parse(with_random_schedule(kernel, {}, seed).source, "random.loop")[0];
    for (const ir::Step& step : scheduled.schedule.steps) unused.erase(step.verb);
  }
  EXPECT_EQ(unused, std::set<std::string_view>{});
}

TEST(PrintedSchedules, GiveTheSameCodeAgain) {
  const auto scale_of = [](std::uint64_t seed) {
    Scale scale = scale_for_schedules(seed);
    scale.has_schedule = seed % 11 < 3;
    return scale;
  };
  Search(try_printed_schedule, scale_of).run(200);
}

TEST(RandomKernels, FormulasKeepTheirValues) {
  start_compiler();
  Search(try_compiled, [](std::uint64_t /*seed*/) { return Scale{.is_formulas = true}; }).run(120);
}

}  // namespace
}  // namespace lanewise::testing
