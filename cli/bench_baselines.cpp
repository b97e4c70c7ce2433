#include "cli/bench_baselines.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/driver/json.h"
#include "bench/driver/measure.h"
#include "cli/files.h"

namespace lanewise::cli {
namespace {

constexpr double kDefaultTolerance = 0.1;

bench::Baseline read_baseline(const std::string& path) { return bench::baseline_from_json(read_stored(path), path); }

/// What saving to `path` must keep. A file that is no baseline is refused, and so is not overwritten.
bench::Baseline read_kept(const std::string& path) {
  if (path == "-") throw UsageError("--save-baseline needs a file; --json prints the figures");
  require_writable(path);
  return has_content(path) ? read_baseline(path) : bench::Baseline{path};
}

bench::Conditions conditions_of(const Pick& pick) { return bench::conditions_of(pick.side->request.options); }

void require_distinct_conditions(const std::vector<Pick>& picks) {
  for (auto pick = picks.begin(); pick != picks.end(); ++pick) {
    const auto same = std::ranges::find(picks.begin(), pick, conditions_of(*pick), conditions_of);
    if (same == pick) continue;
    throw UsageError(
        fmt::format("a baseline has one figure for {}, which both '{}' and '{}' are; with a baseline, --vs "
                    "must change deterministic or threads",
                    bench::describe_variant(conditions_of(*pick)), same->side->label, pick->side->label));
  }
}

}  // namespace

void BaselineOptions::declare(Flags& flags) {
  flags.value({"--save-baseline", "FILE", "Keep the times in FILE, beside those of other kernels and variants"},
              to_save);
  flags.value({"--baseline", "FILE", "Exit with 1 if a kernel is slower than in FILE, beyond the noise"}, to_check);
  flags.value({"--tolerance", "F",
               fmt::format("The slowdown that --baseline allows on top of the noise (default: {})", kDefaultTolerance)},
              tolerance);
}

Baselines::Baselines(BaselineOptions options, const std::vector<Job>& jobs)
    : options_(std::move(options)), tolerance_(options_.tolerance.value_or(kDefaultTolerance)) {
  if (!std::isfinite(tolerance_) || tolerance_ < 0) {
    throw UsageError(fmt::format("--tolerance must be 0 or more, not {}", tolerance_));
  }
  if (options_.tolerance && !options_.to_check) print_note("--tolerance has no effect without --baseline");
  if (in_use()) require_distinct_conditions(jobs.front().picks);
  if (options_.to_save) read_kept(*options_.to_save);
  if (!options_.to_check) return;
  held_ = read_baseline(*options_.to_check);
  bool covers_any = false;
  for (const Job& job : jobs) {
    for (const Pick& pick : job.picks) covers_any |= held_.covers(pick.kernel->name(), conditions_of(pick));
  }
  if (!covers_any) {
    throw UsageError(fmt::format("{} has none of these kernels, such as '{}'", held_.file_name,
                                 jobs.front().picks.front().kernel->name()));
  }
}

bool Baselines::judge(std::vector<bench::Result>& results) const {
  bool passes = true;
  for (bench::Result& result : results) {
    const bench::Figure* then = held_.find(result.figure);
    if (then == nullptr) continue;
    result.verdict = bench::judge(result.figure, *then, tolerance_);
    passes = passes && !result.verdict->regressed();
  }
  return passes;
}

void Baselines::save(const std::vector<bench::Result>& results) const {
  std::vector<bench::Figure> figures;
  for (const bench::Result& result : results) {
    if (!result.verdict || !result.verdict->regressed()) figures.push_back(result.figure);
  }
  if (!options_.to_save || figures.empty()) return;
  const UpdateLock lock(*options_.to_save);
  // Read again, since another run may have saved to it meanwhile.
  bench::Baseline baseline = read_kept(*options_.to_save);
  baseline.update(figures);
  write_whole(*options_.to_save, {bench::to_json(baseline)});
}

std::string describe_regression(const bench::Result& result) {
  const bench::Figure& figure = result.figure;
  return fmt::format(
      "regression: kernel '{}' of {}{}, in {}, takes {} against the baseline's {}: {:.2f}x after allowing for "
      "the machine's drift, where noise explains {:.2f}x",
      figure.name, figure.file, figure.sizes.empty() ? "" : " at " + bench::describe_sizes(figure.sizes),
      bench::describe_variant(figure.conditions), bench::format_time(figure.median_ns),
      bench::format_time(result.verdict->baseline_ns), result.verdict->slowdown, result.verdict->limit);
}

}  // namespace lanewise::cli
