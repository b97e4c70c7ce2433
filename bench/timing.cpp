#include "bench/timing.h"

#include <algorithm>
#include <cmath>

#include "bench/flush.h"

namespace lanewise::bench {
namespace {

using Clock = std::chrono::steady_clock;

/// Short runs are timed in batches of this length, beside which reading the clock costs nothing.
constexpr Nanoseconds kBatch = std::chrono::microseconds(20);
constexpr Nanoseconds kSlice = std::chrono::milliseconds(2);
constexpr int kFewestRounds = 5;
constexpr double kSettled = 0.01;
/// Data that has left the last-level cache, as it does during a slow contender's slice, takes about ten passes to
/// return. Until then a run is up to twice as slow.
constexpr int kWarmUpRuns = 12;

void flush_memory_of(const Contender& contender) {
  for (const Tensor* tensor : contender.own_memory) flush_from_caches(*tensor);
  if (contender.workspace == nullptr) return;
  for (const auto& [name, tensor] : contender.workspace->inputs().arrays) flush_from_caches(tensor);
}

/// The time that `runs` take together, without the restoring and flushing before each.
Nanoseconds time_runs(const Contender& contender, int runs) {
  const Workspace* workspace = contender.workspace.get();
  void* const* arguments = workspace != nullptr ? workspace->arguments() : nullptr;
  const bool restores = workspace != nullptr && workspace->needs_restoring();
  const int runs_per_span = restores || contender.is_cold ? 1 : runs;
  Nanoseconds total{};
  for (int done = 0; done < runs; done += runs_per_span) {
    if (restores) workspace->restore();
    if (contender.is_cold) flush_memory_of(contender);
    const auto start = Clock::now();
    for (int run = 0; run < runs_per_span; ++run) contender.run(arguments);
    total += Clock::now() - start;
  }
  // A coarse clock may not have moved, and ratios need times above zero.
  return std::max(total, Nanoseconds(1));
}

/// Fills the caches and wakes the threads. Gives the shortest time of a run with its restoring.
Nanoseconds warm_up(const Contender& contender, Nanoseconds slice) {
  Nanoseconds elapsed{};
  Nanoseconds shortest = Nanoseconds::max();
  int runs = 0;
  do {
    const auto start = Clock::now();
    time_runs(contender, 1);
    const Nanoseconds taken = std::max<Nanoseconds>(Clock::now() - start, Nanoseconds(1));
    shortest = std::min(shortest, taken);
    elapsed += taken;
  } while (elapsed < (++runs < kWarmUpRuns ? 5 * slice : slice / 4));
  return shortest;
}

}  // namespace

std::vector<double> sample_in_a_loop(const TimeSlice& slice) {
  std::vector<double> samples(slice.samples);
  for (double& sample : samples) sample = slice.time_sample().count() / slice.runs_per_sample;
  return samples;
}

std::vector<std::size_t> order_of_slices(std::size_t contenders, std::size_t round) {
  std::vector<std::size_t> order(contenders);
  for (std::size_t position = 0; position < contenders; ++position) {
    const std::size_t offset = position % 2 == 1 ? (position + 1) / 2 : contenders - (position / 2);
    order[position] = ((round / 2) + offset) % contenders;
  }
  if (round % 2 == 1) std::ranges::reverse(order);
  return order;
}

Race::Race(std::vector<Contender> contenders, Sampler sampler)
    : contenders_(std::move(contenders)),
      sampler_(std::move(sampler)),
      samples_(contenders_.size()),
      slice_medians_(contenders_.size()) {}

std::vector<double> Race::run_slice(std::size_t which, Nanoseconds slice) {
  const Contender& contender = contenders_[which];
  // Data that other data has displaced takes longer still to return.
  if (contender.workspace != contenders_[last_].workspace) warm_up(contender, slice);
  last_ = which;
  const Nanoseconds one_run = warm_up(contender, slice);
  const int runs = static_cast<int>(std::min(kBatch, slice) / one_run) + 1;
  const int count = static_cast<int>(slice / (runs * one_run)) + 1;
  return sampler_({count, runs, [&] { return time_runs(contender, runs); }});
}

void Race::run_round(Nanoseconds slice) {
  const std::vector<std::size_t> order = order_of_slices(contenders_.size(), rounds_);
  // The order is balanced within rounds only. An untimed slice first keeps the previous round's last contender from
  // affecting this one's first.
  if (order.front() != last_) run_slice(order.front(), slice);
  for (const std::size_t which : order) {
    const std::vector<double> samples = run_slice(which, slice);
    samples_[which].insert(samples_[which].end(), samples.begin(), samples.end());
    slice_medians_[which].push_back(summarize(samples).median_ns);
  }
  ++rounds_;
}

void Race::run_for(Nanoseconds each, std::size_t compared) {
  const auto is_settled = [&] {
    for (std::size_t i = 1; i < compared; ++i) {
      if (ratio(i, 0).uncertainty > kSettled) return false;
    }
    return true;
  };
  const Nanoseconds budget = each * contenders_.size();
  const Nanoseconds slice = std::min(kSlice, each / (2 * kFewestRounds));
  const auto start = Clock::now();
  for (int round = 0; round < kFewestRounds; ++round) run_round(slice);
  while (Clock::now() - start < (is_settled() ? budget : 3 * budget)) run_round(slice);
}

TimedCompile timed_compile(const Kernel& kernel, const Options& options) {
  const auto compile_once = [&] {
    const auto start = Clock::now();
    CompiledKernel compiled = compile(kernel, options);
    return TimedCompile{std::move(compiled), Nanoseconds(Clock::now() - start).count() / 1e6};
  };
  const TimedCompile first = compile_once();
  return options.cache && !first.compiled.from_cache() ? compile_once() : first;
}

}  // namespace lanewise::bench
