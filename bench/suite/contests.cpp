#include "bench/suite/contests.h"

#include <fmt/core.h>

#include "bench/suite/baseline.h"

namespace lanewise::bench {
namespace {

constexpr int kRounds = 15;
constexpr auto kTurn = std::chrono::milliseconds(5);
constexpr int kCompiles = 3;

struct Runner {
  std::string name;
  std::function<Variant(const Kernel&)> prepare;
};

Runner lanewise_with(std::string name, const Options& options) {
  return {std::move(name), [options](const Kernel& kernel) { return variant_of(compile(kernel, options)); }};
}

Inputs results_of(const Variant& variant, const Kernel& kernel, const Inputs& inputs) {
  Inputs results = inputs.copy();
  variant(api::BoundArguments(kernel, results.arguments()).pointers().data());
  return results;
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

  Race race(kernel, std::move(inputs), variants);
  for (int round = 0; round < kRounds; ++round) race.run_round(kTurn);
  Times times;
  for (std::size_t i = 0; i < variants.size(); ++i) times.push_back(race.timing(i).median_ns);
  return times;
}

Contest running(std::string name, std::string description, const std::vector<Runner>& runners) {
  Contest contest{std::move(name), std::move(description)};
  for (const Runner& runner : runners) contest.contenders.push_back(runner.name);
  contest.measure = [runners](const Source& source, const Kernel& kernel) {
    return time_runs(runners, source, kernel);
  };
  return contest;
}

Times time_compiles(const Source& /*source*/, const Kernel& kernel) {
  Times times;
  for (const bool cache : {true, false}) {
    std::vector<double> samples(kCompiles);
    for (double& sample : samples) sample = timed_compile(kernel, {.cache = cache}).milliseconds * 1e6;
    times.push_back(summarize(samples).median_ns);
  }
  return times;
}

}  // namespace

std::vector<Contest> all_contests() {
  const Options usual = {.threads = 1};
  return {
      running("baseline", "lanewise and its scalar C++ under g++ -O3 -march=native",
              {lanewise_with("lanewise", usual), {"g++", build_baseline}}),
      running("vectorize", "--vectorize auto, always and never",
              {lanewise_with("auto", usual), lanewise_with("always", {.threads = 1, .vectorize = Vectorize::Always}),
               lanewise_with("never", {.threads = 1, .vectorize = Vectorize::Never})}),
      running("bounds", "--bounds trusted and checked",
              {lanewise_with("trusted", {.threads = 1, .bounds = Bounds::Trusted}), lanewise_with("checked", usual)}),
      running("threads", "two threads and one", {lanewise_with("two", {.threads = 2}), lanewise_with("one", usual)}),
      {"compile",
       "compile times, from the cache in memory and without the cache",
       {"cached", "uncached"},
       time_compiles},
  };
}

}  // namespace lanewise::bench
