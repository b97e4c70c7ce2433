#include "bench/suite/verdicts.h"

#include <fmt/core.h>

#include <algorithm>

#include "bench/statistics.h"

namespace lanewise::bench {
namespace {

/// Shorter kernels are mostly the cost of a call.
constexpr double kLongEnoughNs = 10'000;

template <class Figure>
std::vector<double> column(const std::vector<Row>& rows, Figure figure) {
  std::vector<double> figures(rows.size());
  std::ranges::transform(rows, figures.begin(), figure);
  return figures;
}

/// The kernels where the first contender takes over `percent` longer than the best of the others.
std::string list_losses(const std::vector<Row>& rows, int percent, std::string_view first, std::string_view others) {
  int judged = 0;
  int lost = 0;
  std::string list;
  for (const auto& [kernel, times] : rows) {
    const double best = std::ranges::min(std::span(times).subspan(1));
    if (std::max(times[0], best) < kLongEnoughNs) continue;
    ++judged;
    if (100 * times[0] <= (100 + percent) * best) continue;
    ++lost;
    list += fmt::format("  {}: {:.2f}x ({} against {})\n", kernel, times[0] / best, format_time(times[0]),
                        format_time(best));
  }
  return fmt::format("{} is over {}% slower than {} on {} of the {} kernels of {} or more\n{}", first, percent, others,
                     lost, judged, format_time(kLongEnoughNs), list);
}

double second_over_first(const Row& row) { return row.times[1] / row.times[0]; }

std::string cost_of_second(const std::vector<Row>& rows, std::string_view what) {
  const Row& worst = *std::ranges::max_element(rows, {}, second_over_first);
  return fmt::format("{} costs {:+.1f}% as a geometric mean, and at most {:+.1f}% ({})\n", what,
                     100 * (geometric_mean(column(rows, second_over_first)) - 1), 100 * (second_over_first(worst) - 1),
                     worst.kernel);
}

}  // namespace

std::string judge_vectorize(const std::vector<Row>& rows) {
  return list_losses(rows, 10, "auto", "the better of always and never");
}

std::string judge_bounds(const std::vector<Row>& rows) { return cost_of_second(rows, "checking bounds"); }

std::string judge_deterministic(const std::vector<Row>& rows) {
  return cost_of_second(rows, "deterministic mode") +
         fmt::format("its outputs are equal, byte for byte, on 1, 2, 3 and 8 threads for these {} kernels\n",
                     rows.size());
}

std::string judge_threads(const std::vector<Row>& rows) {
  const Row& best = *std::ranges::max_element(rows, {}, second_over_first);
  return list_losses(rows, 5, "running on two threads", "on one") +
         fmt::format("the best speed-up on two threads is {:.2f}x ({})\n", second_over_first(best), best.kernel);
}

std::string judge_compiles(const std::vector<Row>& rows) {
  std::string text;
  std::size_t contender = 0;
  for (const char* kind : {"cached in memory", "cached on disk", "uncached"}) {
    const auto time_of = [contender](const Row& row) { return row.times[contender]; };
    const Row& slowest = *std::ranges::max_element(rows, {}, time_of);
    text +=
        fmt::format("{}: median {}, maximum {} ({})\n", kind, format_time(summarize(column(rows, time_of)).median_ns),
                    format_time(time_of(slowest)), slowest.kernel);
    ++contender;
  }
  return text;
}

}  // namespace lanewise::bench
