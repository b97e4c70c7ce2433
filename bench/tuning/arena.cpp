#include "bench/tuning/arena.h"

#include <algorithm>
#include <cstring>

namespace lanewise::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Nanoseconds kTurn = std::chrono::microseconds(500);
constexpr int kSessions = 6;

/// Another process that takes the CPU spoils one sample, which the median of three ignores and that of two does not.
std::vector<double> three_or_more(const Turn& turn) {
  return sample_in_a_loop({std::max(turn.samples, 3), turn.runs_per_sample, turn.time_sample});
}

void copy_into(const Tensor& tensor, const Argument& array) {
  if (tensor.byte_count() > 0) std::memcpy(tensor.data(), std::get<Array>(array).data, tensor.byte_count());
}

std::shared_ptr<const Workspace> new_workspace(const Kernel& kernel, const Arguments& arguments) {
  // This refuses what `CompiledKernel::run` would, before anything is read.
  const api::BoundArguments checked(kernel, arguments);
  Inputs inputs;
  for (const auto& [name, argument] : arguments) {
    if (const auto* array = std::get_if<Array>(&argument)) {
      copy_into(inputs.arrays.try_emplace(name, array->type, array->shape).first->second, argument);
    } else {
      inputs.numbers.emplace(name, argument);
    }
  }
  return std::make_shared<const Workspace>(kernel, std::move(inputs));
}

}  // namespace

bool Confirmation::holds() const {
  // A smaller gain may come from where code and data lie, and be a loss in the next process.
  constexpr double kWorthwhile = 0.93;
  return std::ranges::max(ratios) < 1 && summarize(ratios).median_ns <= kWorthwhile;
}

Arena::Arena(const Kernel& kernel, const Arguments& arguments, Variant standard, bool contract)
    : kernel_(kernel),
      arguments_(arguments),
      standard_(std::move(standard)),
      workspace_(new_workspace(kernel, arguments)),
      expected_(kernel, results_of(standard_), contract),
      sampler_(three_or_more) {
  Race race({{standard_, workspace_}}, three_or_more);
  race.run_round(kTurn);
  default_ns_ = race.timing(0).median_ns;
  // A run that outlasts a time slice cannot dodge other processes.
  if (Nanoseconds(default_ns_) > 4 * kTurn) sampler_ = sample_in_a_loop;
}

Nanoseconds Arena::shortest_confirmation() const {
  const Nanoseconds turn_with_warm_up = 8 * kTurn + 2 * Nanoseconds(default_ns_);
  // A session is two rounds of two turns, after copying that takes about as long as one more.
  return kSessions * 5 * turn_with_warm_up;
}

const Inputs& Arena::results_of(const Variant& variant) const {
  const Inputs& inputs = workspace_->inputs();
  // Also the `out` buffers, where an earlier run's results would hide a missing store.
  for (const Parameter& parameter : kernel_.parameters()) {
    if (parameter.is_written()) copy_into(inputs.arrays.at(parameter.name), arguments_.at(parameter.name));
  }
  variant(workspace_->arguments());
  return inputs;
}

bool Arena::is_right(const Variant& candidate) const { return expected_.match(results_of(candidate)); }

std::optional<double> Arena::duel(const Variant& candidate, const Variant& incumbent) const {
  // The most that the ratio may be after each round.
  constexpr std::array kLimits{1.3, 1.05, 1.02, 0.99, 0.99, 0.99, 0.98, 0.98};
  Race race({{candidate, workspace_}, {incumbent, workspace_}}, sampler_);
  for (const double limit : kLimits) {
    race.run_round(kTurn);
    if (race.ratio(0, 1).value > limit) return std::nullopt;
  }
  const auto [value, uncertainty] = race.ratio(0, 1);
  return value * (1 + (2 * uncertainty)) < 1 ? std::optional(value) : std::nullopt;
}

Confirmation Arena::confirm(const Variant& winner, Nanoseconds time) const {
  std::vector<double> default_times;
  std::vector<double> ratios;
  for (int session = 0; session < kSessions; ++session) {
    const auto end = Clock::now() + time / kSessions;
    const auto workspace = new_workspace(kernel_, arguments_);
    Race race({{winner, workspace}, {standard_, workspace}}, sampler_);
    // In pairs, so that each goes first equally often.
    for (Nanoseconds pair{}; pair == Nanoseconds() || Clock::now() + pair < end;) {
      const auto start = Clock::now();
      race.run_round(kTurn);
      race.run_round(kTurn);
      pair = Clock::now() - start;
    }
    default_times.push_back(race.timing(1).median_ns);
    ratios.push_back(race.ratio(0, 1).value);
  }
  return {summarize(default_times).median_ns, ratios};
}

}  // namespace lanewise::bench
