#include "bench/suite/calibration.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/compile.h"
#include "bench/suite/contests.h"
#include "bench/suite/probes.h"
#include "heuristics/target.h"
#include "jit/cpu.h"

namespace lanewise::bench {
namespace {

using MakeProbe = std::function<Source(int count)>;

heuristics::Prices prices_of(const api::Recipe& recipe) { return heuristics::describe_target(recipe.settings).prices; }

int f32_lanes() { return prices_of(api::resolve({})).rules.register_bytes / size_of(Type::F32); }

/// What one more access of a probe's kind adds to an iteration of the vector loop. The difference between two probes
/// leaves out the call, the loop and all else that they share.
class Slope {
 public:
  Slope(const MakeProbe& make, const api::Recipe& recipe)
      : few_(race_of(make(kFew), recipe)), many_(race_of(make(kMany), recipe)) {}

  void run_round() {
    few_.run_round(kSlice);
    many_.run_round(kSlice);
  }

  double nanoseconds() const {
    return (many_.timing(0).median_ns - few_.timing(0).median_ns) / (kMany - kFew) * f32_lanes() / kProbeTrips;
  }

 private:
  static constexpr int kFew = 2;
  static constexpr int kMany = 6;
  static constexpr auto kSlice = std::chrono::milliseconds(1);

  static Race race_of(const Source& source, const api::Recipe& recipe) {
    const Kernel& kernel = source.kernels[0];
    const auto workspace = std::make_shared<const Workspace>(kernel, draw_inputs(source, kernel));
    return Race({{variant_of(api::compile(kernel, recipe)), workspace}});
  }

  Race few_;
  Race many_;
};

/// In simple vector operations, which are timed interleaved with the probe so that drift affects both.
/// `companions` are the simple operations that come with each of the probe's accesses.
double price(const MakeProbe& make, int companions, const api::Recipe& recipe) {
  constexpr int kRounds = 50;
  Slope access(make, recipe);
  Slope step([](int steps) { return gather_probe(0, steps); }, recipe);
  for (int round = 0; round < kRounds; ++round) {
    access.run_round();
    step.run_round();
  }
  return (access.nanoseconds() / step.nanoseconds() * kOperationsPerStep) - companions;
}

void report_prices() {
  const api::Recipe usual = api::resolve({.threads = 1, .vectorize = Vectorize::Always, .bounds = Bounds::Trusted});
  fmt::print("{}, {}, {} lanes of f32\n\n", jit::host_cpu().name, jit::name(usual.machine.isa), f32_lanes());
  fmt::print("{:<48}{:>10}{:>10}\n", "price, in simple vector operations", "measured", "built in");
  const auto print = [](std::string_view what, double measured, double built_in) {
    fmt::print("{:<48}{:>10.2f}{:>10.2f}\n", what, measured, built_in);
  };
  for (const bool instruction : {false, true}) {
    if (instruction && usual.machine.isa == jit::Isa::Sse42) continue;
    api::Recipe recipe = usual;
    recipe.settings.fast_gather = instruction;
    print(fmt::format("gathered lane, by {}{}", instruction ? "the instruction" : "scalar loads",
                      instruction == usual.settings.fast_gather ? " (in use)" : ""),
          price([](int gathers) { return gather_probe(gathers, 0); }, 2, recipe) / f32_lanes(),
          prices_of(recipe).gathered_lane);
  }
  const heuristics::Prices prices = prices_of(usual);
  print("strided lane, loaded", price(strided_load_probe, 1, usual) / f32_lanes(), prices.strided_load_lane);
  print("strided lane, stored", price(strided_store_probe, 0, usual) / f32_lanes(), prices.strided_store_lane);
  print("scattered lane", price(scatter_probe, 2, usual) / f32_lanes(), prices.scattered_lane);
  print("masked store", price(masked_store_probe, 2, usual), prices.masked_store);
}

/// Prints the points of the sweeps, and counts them.
class Sweeps {
 public:
  static void begin(std::string_view title) {
    fmt::print("\n{:<44}{:>10}{:>10}{:>14}  auto chose\n", title, "always", "never", "always/never");
  }

  void add(const std::string& label, const Source& source, const std::vector<std::string>& disabled = {}) {
    const Kernel& kernel = source.kernels[0];
    const auto options = [&](Vectorize mode) { return Options{.threads = 1, .vectorize = mode, .disable = disabled}; };
    const Times times = time_interleaved(kernel, draw_inputs(source, kernel),
                                         {variant_of(compile(kernel, options(Vectorize::Always))),
                                          variant_of(compile(kernel, options(Vectorize::Never)))});
    const codegen::Report report = api::generate(kernel, api::resolve(options(Vectorize::Auto))).report;
    const bool vector = std::ranges::any_of(report.loops, [](const auto& loop) { return loop.lanes > 1; });
    const double loss = times[vector ? 0 : 1] / std::ranges::min(times);
    fmt::print(
        "  {:<42}{:>10}{:>10}{:>13.2f}x  {}, {}\n", label, format_time(times[0]), format_time(times[1]),
        times[0] / times[1], vector ? "vector" : "scalar",
        loss > 1 ? fmt::format("slower by {:.0f}%{}", 100 * (loss - 1), loss > kTolerance ? " *" : "") : "the faster");
    ++points_;
    misses_ += loss > kTolerance ? 1 : 0;
  }

  void end() const {
    fmt::print("\n* auto chose a side that is over {:.0f}% slower at {} of {} points\n", 100 * (kTolerance - 1),
               misses_, points_);
  }

 private:
  static constexpr double kTolerance = 1.1;

  int points_ = 0;
  int misses_ = 0;
};

void report_rules() {
  Sweeps sweeps;
  const auto add_gathers = [&](int gathers, int steps) {
    sweeps.add(fmt::format("{:>3} gathers, {:>3} other operations", gathers, steps * kOperationsPerStep),
               gather_probe(gathers, steps));
  };
  Sweeps::begin("non-contiguous rule, by number");
  for (const int gathers : {1, 2, 4, 8, 16, 32, 64, 96, 128}) add_gathers(gathers, 2);
  Sweeps::begin("non-contiguous rule, by share");
  for (const int steps : {8, 4, 2, 1, 0}) add_gathers(16, steps);
  Sweeps::begin("short-dimension rule");
  // These would take the short loop away before the rule sees it.
  const std::vector<std::string> rescues = {"unroll", "interchange",
                                            std::string(heuristics::technique::kOuterDimensions)};
  for (int length = 1; length <= 2 * f32_lanes(); ++length) {
    sweeps.add(fmt::format("rows of {}", length), row_probe(length), rescues);
  }
  sweeps.end();
}

}  // namespace

void report_calibration() {
  report_prices();
  report_rules();
}

}  // namespace lanewise::bench
