// The project's benchmark suite. Each kernel is one Google benchmark, whose counters are the contenders' times.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/suite/contests.h"

namespace lanewise::bench {
namespace {

struct Row {
  std::string kernel;
  Times times;
};

struct Scores {
  std::vector<Row> rows;
  int failures = 0;
};

void print_usage() {
  fmt::print(
      "Usage: lanewise-bench [--compare=CONTEST] [FILE or FOLDER]... [Google Benchmark's options]\n\n"
      "Times .loop kernels, by default those of bench/kernels. CONTEST is one of these, by default the first:\n");
  for (const Contest& contest : all_contests()) fmt::print("  {:<10} {}\n", contest.name, contest.description);
  fmt::print("\n");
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

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / values.size());
}

std::string summary(const Contest& contest, const std::vector<Row>& rows) {
  const std::size_t count = contest.contenders.size();
  std::string text = fmt::format("\n{:<32}", "kernel");
  for (const std::string& name : contest.contenders) text += fmt::format("{:>12}", name);
  for (std::size_t i = 1; i < count; ++i)
    text += fmt::format("{:>18}", contest.contenders[i] + "/" + contest.contenders[0]);

  // A column for each time, then one for each ratio.
  std::vector<std::vector<double>> columns(2 * count - 1);
  const auto add_line = [&](std::string_view title, const auto& figure_of) {
    text += fmt::format("\n{:<32}", title);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const double figure = figure_of(columns[i]);
      text += i < count ? fmt::format("{:>12}", format_time(figure)) : fmt::format("{:>17.2f}x", figure);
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
  return text + "\n";
}

int run_suite(std::span<char* const> words) {
  constexpr std::string_view kCompare = "--compare=";
  Contest contest = all_contests().front();
  std::vector<std::filesystem::path> places;
  for (const std::string_view word : words) {
    if (word.starts_with(kCompare)) {
      contest = contest_named(word.substr(kCompare.size()));
    } else if (word.starts_with('-')) {
      throw UsageError(fmt::format("there is no option '{}'; --help lists them", word));
    } else {
      places.emplace_back(word);
    }
  }
  if (places.empty()) places = {LANEWISE_SOURCE_DIR "/bench/kernels"};

  std::vector<Source> sources;
  for (const auto& place : places) {
    for (const auto& file : loop_files(place)) sources.push_back(read_source(file));
  }
  Scores scores;
  for (const Source& source : sources) {
    for (const Kernel& kernel : source.kernels) enter(contest, source, kernel, scores);
  }
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  if (!scores.rows.empty()) fmt::print("{}", summary(contest, scores.rows));
  if (scores.failures > 0) fmt::print(stderr, "{} of the kernels failed, and count in no figure.\n", scores.failures);
  return matched == 0 || scores.failures > 0 ? 1 : 0;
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
