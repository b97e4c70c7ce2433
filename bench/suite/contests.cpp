#include "bench/suite/contests.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/suite/baseline.h"

namespace lanewise::bench {
namespace {

constexpr auto kTimeForEach = std::chrono::milliseconds(150);
constexpr int kCompiles = 3;

struct Runner {
  std::string name;
  std::function<Variant(const Kernel&)> prepare;
};

Runner lanewise_with(std::string name, const Options& options) {
  return {std::move(name), [options](const Kernel& kernel) { return variant_of(compile(kernel, options)); }};
}

Times time_runs(const std::vector<Runner>& runners, const Source& source, const Kernel& kernel) {
  Inputs inputs = draw_inputs(source, kernel);
  std::vector<Variant> variants = {runners[0].prepare(kernel)};
  const Inputs expected = results_of(variants[0], kernel, inputs);
  for (const Runner& runner : std::span(runners).subspan(1)) {
    variants.push_back(runner.prepare(kernel));
    if (const auto difference = first_difference(results_of(variants.back(), kernel, inputs), expected)) {
      throw Error(fmt::format("{} differs from {}: {}", runner.name, runners[0].name, *difference));
    }
  }
  return time_interleaved(kernel, std::move(inputs), variants);
}

Contest running(std::string name, std::string description, const std::vector<Runner>& runners,
                decltype(Contest::judge) judge = {}) {
  Contest contest{.name = std::move(name), .description = std::move(description), .judge = std::move(judge)};
  for (const Runner& runner : runners) contest.contenders.push_back(runner.name);
  contest.measure = [runners](const Source& source, const Kernel& kernel) {
    return time_runs(runners, source, kernel);
  };
  return contest;
}

Variant deterministic_on(int threads, const Kernel& kernel) {
  return variant_of(compile(kernel, {.threads = threads, .deterministic = true}));
}

/// The two are not held against each other: where stores collide, the default may keep another one.
Times time_determinism(const Source& source, const Kernel& kernel) {
  Inputs inputs = draw_inputs(source, kernel);
  require_same_bytes(kernel, inputs, [&](int threads) { return deterministic_on(threads, kernel); });
  return time_interleaved(kernel, std::move(inputs), {variant_of(compile(kernel)), deterministic_on(0, kernel)});
}

/// Compiles in a child process, so that the code is in the cache on disk but not in this process's memory.
void put_on_disk(const Kernel& kernel, const Options& options) {
  const pid_t child = fork();
  if (child < 0) throw Error("cannot start a process");
  if (child > 0) {
    waitpid(child, nullptr, 0);
    return;
  }
  try {
    compile(kernel, options);
  } catch (const std::exception&) {
    _exit(1);  // The parent's own compile reports it.
  }
  _exit(0);
}

double median_compile_ns(const Kernel& kernel, const Options& options) {
  std::vector<double> samples(kCompiles);
  for (double& sample : samples) sample = timed_compile(kernel, options).milliseconds * 1e6;
  return summarize(samples).median_ns;
}

Times time_compiles(const Source& /*source*/, const Kernel& kernel) {
  const Options cached = {.threads = 1};
  put_on_disk(kernel, cached);
  const double uncached = median_compile_ns(kernel, {.threads = 1, .cache = false});
  const auto start = std::chrono::steady_clock::now();
  const CompiledKernel compiled = compile(kernel, cached);
  const Nanoseconds from_disk = std::chrono::steady_clock::now() - start;
  if (!compiled.from_cache()) throw Error("the cache on disk did not keep the kernel; set LANEWISE_CACHE_DIR");
  return {median_compile_ns(kernel, cached), from_disk.count(), uncached};
}

}  // namespace

void require_same_bytes(const Kernel& kernel, const Inputs& inputs, const std::function<Variant(int)>& on_threads) {
  constexpr int kRuns = 3;
  const Inputs expected = results_of(on_threads(1), kernel, inputs);
  for (const int threads : {1, 2, 3, 8}) {
    const Variant variant = on_threads(threads);
    for (int run = 0; run < kRuns; ++run) {
      if (const auto name = first_unequal_array(results_of(variant, kernel, inputs), expected)) {
        throw Error(fmt::format("'{}' has other bytes on {} threads than in the first run on one", *name, threads));
      }
    }
  }
}

Times time_interleaved(const Kernel& kernel, Inputs inputs, const std::vector<Variant>& variants) {
  const auto workspace = std::make_shared<const Workspace>(kernel, std::move(inputs));
  std::vector<Contender> contenders;
  contenders.reserve(variants.size());
  for (const Variant& variant : variants) contenders.push_back({variant, workspace});
  Race race(std::move(contenders));
  race.run_for(kTimeForEach, variants.size());
  const double first = race.timing(0).median_ns;
  Times times;
  for (std::size_t i = 0; i < variants.size(); ++i) times.push_back(first * race.ratio(i, 0).value);
  return times;
}

std::vector<Contest> all_contests() {
  const Options usual = {.threads = 1};
  return {
      running("baseline", "lanewise and its scalar C++ under g++ -O3 -march=native",
              {lanewise_with("lanewise", usual), {"g++", build_baseline}}),
      running("vectorize", "--vectorize auto, always and never",
              {lanewise_with("auto", usual), lanewise_with("always", {.threads = 1, .vectorize = Vectorize::Always}),
               lanewise_with("never", {.threads = 1, .vectorize = Vectorize::Never})},
              judge_vectorize),
      running("bounds", "--bounds trusted and checked",
              {lanewise_with("trusted", {.threads = 1, .bounds = Bounds::Trusted}), lanewise_with("checked", usual)},
              judge_bounds),
      running("threads", "two threads and one", {lanewise_with("two", {.threads = 2}), lanewise_with("one", usual)},
              judge_threads),
      {"deterministic",
       "the default and --deterministic on all CPUs, whose bytes must be equal on 1, 2, 3 and 8 threads",
       {"default", "deterministic"},
       time_determinism,
       judge_deterministic},
      {"compile",
       "compile times, from the cache in memory, from the cache on disk and uncached",
       {"memory", "disk", "uncached"},
       time_compiles,
       judge_compiles},
  };
}

}  // namespace lanewise::bench
