#include "tune/arena.h"

#include <algorithm>
#include <cstring>

namespace lanewise::tuning {
namespace {

using Clock = std::chrono::steady_clock;

constexpr bench::Nanoseconds kSlice = std::chrono::microseconds(500);
constexpr int kSessions = 6;

/// Another process that takes the CPU spoils one sample, which the median of three ignores and that of two does not.
std::vector<double> three_or_more(const bench::TimeSlice& slice) {
  return bench::sample_in_a_loop({std::max(slice.samples, 3), slice.runs_per_sample, slice.time_sample});
}

void copy_into(const bench::Tensor& tensor, const Argument& array) {
  if (tensor.byte_count() > 0) std::memcpy(tensor.data(), std::get<Array>(array).data, tensor.byte_count());
}

std::shared_ptr<const bench::Workspace> new_workspace(const Kernel& kernel, const Arguments& arguments) {
  // This refuses what `CompiledKernel::run` would, before anything is read.
  const api::BoundArguments checked(kernel, arguments);
  bench::Inputs inputs;
  for (const auto& [name, argument] : arguments) {
    if (const auto* array = std::get_if<Array>(&argument)) {
      copy_into(inputs.arrays.try_emplace(name, array->type, array->shape).first->second, argument);
    } else {
      inputs.numbers.emplace(name, argument);
    }
  }
  return std::make_shared<const bench::Workspace>(kernel, std::move(inputs));
}

}  // namespace

bool Confirmation::holds() const {
  // A smaller gain may come from where code and data lie, and be a loss in the next process.
  constexpr double kWorthwhile = 0.93;
  return std::ranges::max(ratios) < 1 && bench::summarize(ratios).median_ns <= kWorthwhile;
}

Arena::Arena(const Kernel& kernel, const Arguments& arguments, bench::Variant standard, bool contract)
    : kernel_(kernel),
      arguments_(arguments),
      standard_(std::move(standard)),
      workspace_(new_workspace(kernel, arguments)),
      expected_(kernel, results_of(standard_), contract),
      sampler_(three_or_more) {
  bench::Race race({{standard_, workspace_}}, three_or_more);
  race.run_round(kSlice);
  default_ns_ = race.timing(0).median_ns;
  // A run that outlasts a time slice cannot dodge other processes.
  if (bench::Nanoseconds(default_ns_) > 4 * kSlice) sampler_ = bench::sample_in_a_loop;
}

bench::Nanoseconds Arena::shortest_confirmation() const {
  const bench::Nanoseconds slice_with_warm_up = 8 * kSlice + 2 * bench::Nanoseconds(default_ns_);
  // A session is two rounds of two slices, after copying that takes about as long as one more.
  return kSessions * 5 * slice_with_warm_up;
}

const bench::Inputs& Arena::results_of(const bench::Variant& variant) const {
  const bench::Inputs& inputs = workspace_->inputs();
  // Also the `out` buffers, where an earlier run's results would hide a missing store.
  for (const Parameter& parameter : kernel_.parameters()) {
    if (parameter.is_written()) copy_into(inputs.arrays.at(parameter.name), arguments_.at(parameter.name));
  }
  variant(workspace_->arguments());
  return inputs;
}

bool Arena::is_right(const bench::Variant& candidate) const { return expected_.match(results_of(candidate)); }

std::optional<double> Arena::duel(const bench::Variant& candidate, const bench::Variant& incumbent) const {
  // The most that the ratio may be after each round.
  constexpr std::array kLimits{1.3, 1.05, 1.02, 0.99, 0.99, 0.99, 0.98, 0.98};
  bench::Race race({{candidate, workspace_}, {incumbent, workspace_}}, sampler_);
  for (const double limit : kLimits) {
    race.run_round(kSlice);
    if (race.ratio(0, 1).value > limit) return std::nullopt;
  }
  const auto [value, uncertainty] = race.ratio(0, 1);
  return value * (1 + (2 * uncertainty)) < 1 ? std::optional(value) : std::nullopt;
}

Confirmation Arena::confirm(const bench::Variant& winner, bench::Nanoseconds time) const {
  std::vector<double> default_times;
  std::vector<double> ratios;
  for (int session = 0; session < kSessions; ++session) {
    const auto end = Clock::now() + time / kSessions;
    const auto workspace = new_workspace(kernel_, arguments_);
    bench::Race race({{winner, workspace}, {standard_, workspace}}, sampler_);
    // In pairs, so that each goes first equally often.
    for (bench::Nanoseconds pair{}; pair == bench::Nanoseconds() || Clock::now() + pair < end;) {
      const auto start = Clock::now();
      race.run_round(kSlice);
      race.run_round(kSlice);
      pair = Clock::now() - start;
    }
    default_times.push_back(race.timing(1).median_ns);
    ratios.push_back(race.ratio(0, 1).value);
  }
  return {bench::summarize(default_times).median_ns, ratios};
}

}  // namespace lanewise::tuning
