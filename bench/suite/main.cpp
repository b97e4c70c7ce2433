// The project's benchmark suite. Each kernel is one Google benchmark, whose counters are the contenders' times.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>

#include "bench/suite/calibration.h"
#include "bench/suite/contests.h"
#include "bench/suite/scaling.h"

namespace lanewise::bench {
namespace {

struct Scores {
  std::vector<Row> rows;
  int failures = 0;
};

void print_usage() {
  fmt::print(
      "Usage: lanewise-bench [--compare=CONTEST] [FILE or FOLDER]... [Google Benchmark's options]\n\n"
      "Times .loop kernels, by default those of bench/kernels. CONTEST is one of these, by default the first:\n");
  for (const Contest& contest : all_contests()) fmt::print("  {:<14} {}\n", contest.name, contest.description);
  fmt::print(
      "  scale          time and scratch memory at ten times the elements, by default on bench/dynamic\n"
      "  calibrate      the cost model's prices and its two rules, on generated kernels\n\n");
  benchmark::PrintDefaultHelp();
}

Contest contest_named(std::string_view name) {
  for (const Contest& contest : all_contests()) {
    if (contest.name == name) return contest;
  }
  throw UsageError(fmt::format("there is no contest '{}'; --help lists them", name));
}

void enter(const Contest& contest, const Source& source, const Kernel& kernel, Scores& scores) {
  const auto hold = [&](benchmark::State& state) {
    try {
      const Times times = contest.measure(source, kernel);
      while (state.KeepRunning()) state.SetIterationTime(times[0] / 1e9);
      for (std::size_t i = 0; i < times.size(); ++i) state.counters[contest.contenders[i] + "_ns"] = times[i];
      scores.rows.push_back({kernel.name(), times});
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
      ++scores.failures;
    }
  };
  // One iteration, as a contest runs its own rounds: Google Benchmark would time the contenders one after the other.
  benchmark::RegisterBenchmark(kernel.name().c_str(), hold)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

std::string summary(const Contest& contest, const std::vector<Row>& rows) {
  const std::size_t count = contest.contenders.size();
  std::string text = fmt::format("\n{:<32}", "kernel");
  for (const std::string& name : contest.contenders) text += fmt::format("{:>15}", name);
  for (std::size_t i = 1; i < count; ++i)
    text += fmt::format("{:>23}", contest.contenders[i] + "/" + contest.contenders[0]);

  // A column for each time, then one for each ratio.
  std::vector<std::vector<double>> columns(2 * count - 1);
  const auto add_line = [&](std::string_view title, const auto& figure_of) {
    text += fmt::format("\n{:<32}", title);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const double figure = figure_of(columns[i]);
      text += i < count ? fmt::format("{:>15}", format_time(figure)) : fmt::format("{:>22.2f}x", figure);
    }
  };
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < count; ++i) columns[i].push_back(row.times[i]);
    for (std::size_t i = 1; i < count; ++i) columns[count + i - 1].push_back(row.times[i] / row.times[0]);
    add_line(row.kernel, [](const auto& column) { return column.back(); });
  }
  text += "\n";
  add_line("min", [](const auto& column) { return std::ranges::min(column); });
  add_line("max", [](const auto& column) { return std::ranges::max(column); });
  add_line("median", [](const auto& column) { return summarize(column).median_ns; });
  add_line("geometric mean", geometric_mean);
  return text + "\n" + (contest.judge ? "\n" + contest.judge(rows) : "");
}

/// Leaves out the files that a comment marks as meant to fail.
std::vector<Source> read_sources(std::vector<std::filesystem::path> paths, const char* default_path) {
  if (paths.empty()) paths = {default_path};
  std::vector<Source> sources;
  for (const auto& path : paths) {
    for (const auto& file : loop_files(path)) {
      Source source = read_source(file);
      if (("\n" + source.text).find("\n# Fails:") == std::string::npos) {
        sources.push_back(std::move(source));
      } else {
        fmt::print("Skipping {}, which is meant to fail.\n", file.string());
      }
    }
  }
  return sources;
}

/// Gives the number of kernels that failed.
int hold_contest(const Contest& contest, const std::vector<Source>& sources) {
  Scores scores;
  for (const Source& source : sources) {
    for (const Kernel& kernel : source.kernels) enter(contest, source, kernel, scores);
  }
  if (benchmark::RunSpecifiedBenchmarks() == 0) throw UsageError("there is no kernel to time");
  if (!scores.rows.empty()) fmt::print("{}", summary(contest, scores.rows));
  return scores.failures;
}

int run_suite(std::span<char* const> words) {
  constexpr std::string_view kCompare = "--compare=";
  std::string name = all_contests().front().name;
  std::vector<std::filesystem::path> paths;
  for (const std::string_view word : words) {
    if (word.starts_with(kCompare)) {
      name = word.substr(kCompare.size());
    } else if (word.starts_with('-')) {
      throw UsageError(fmt::format("there is no option '{}'; --help lists them", word));
    } else {
      paths.emplace_back(word);
    }
  }

  int failures = 0;
  if (name == "calibrate") {
    if (!paths.empty()) throw UsageError("calibrate generates its own kernels, and takes no file");
    report_calibration();
  } else if (name == "scale") {
    failures = report_scaling(read_sources(paths, LANEWISE_SOURCE_DIR "/bench/dynamic"));
  } else {
    failures = hold_contest(contest_named(name), read_sources(paths, LANEWISE_SOURCE_DIR "/bench/kernels"));
  }
  if (failures > 0) fmt::print(stderr, "{} of the kernels failed, and count in no figure.\n", failures);
  return failures > 0 ? 1 : 0;
}

}  // namespace
}  // namespace lanewise::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, lanewise::bench::print_usage);
  try {
    return lanewise::bench::run_suite({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "lanewise-bench: error: {}\n", error.what());
    return 2;
  }
}
