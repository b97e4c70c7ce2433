#include "tune/tune.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/compile.h"
#include "api/record.h"
#include "api/targets.h"
#include "runtime/scratch.h"
#include "tune/arena.h"
#include "tune/descent.h"
#include "tune/validate.h"

namespace lanewise {
namespace tuning {
namespace {

using heuristics::Overrides;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Judges plans by the clock, and keeps the best.
class Tuner final : public Referee {
 public:
  Tuner(const Kernel& kernel, const Arguments& arguments, const api::Recipe& recipe, const TuneOptions& options,
        std::size_t scratch_limit)
      : kernel_(kernel),
        recipe_(recipe),
        options_(options),
        scratch_limit_(scratch_limit),
        best_(build({})),
        arena_(kernel, arguments, best_, recipe.settings.contract) {}

  bool has_time() const override {
    const Seconds next_candidate = elapsed() / (candidates_ + 1);
    return elapsed() + next_candidate + time_to_confirm() < Seconds(options_.budget_seconds);
  }

  bool accepts(const Overrides& plan) override {
    const std::optional<bench::Variant> candidate = build_and_check(plan);
    const std::optional<double> ratio = candidate ? arena_.duel(*candidate, best_) : std::nullopt;
    if (candidate && ratio) {
      best_ = *candidate;
      speedup_ /= *ratio;
    }
    if (options_.progress) options_.progress({candidates_, elapsed().count(), speedup_});
    return ratio.has_value();
  }

  /// A recorded plan is accepted without timing here, since the final confirmation times it.
  Overrides resume_from(const Overrides& earlier) {
    const std::optional<bench::Variant> candidate = earlier != Overrides{} ? build_and_check(earlier) : std::nullopt;
    if (!candidate || code_of(kernel_, recipe_, earlier) == code_of(kernel_, recipe_, {})) return {};
    best_ = *candidate;
    return earlier;
  }

  /// Clears `winner` unless it is confirmed. The result has no record yet.
  TuneResult conclude(Overrides& winner) const {
    TuneResult result{.default_ns = arena_.default_ns(), .candidates = candidates_, .rejected = rejected_};
    result.tuned_ns = result.default_ns;
    if (winner == Overrides{}) return result;
    const Confirmation confirmation = arena_.confirm(best_, time_to_confirm());
    if (!confirmation.holds()) winner = {};
    result.choices = describe_change(kernel_, recipe_, winner);
    result.default_ns = confirmation.default_ns;
    result.tuned_ns = confirmation.holds() ? confirmation.tuned_ns() : confirmation.default_ns;
    return result;
  }

 private:
  Seconds elapsed() const { return Clock::now() - start_; }

  Seconds time_to_confirm() const {
    return std::max<Seconds>(Seconds(std::min(options_.budget_seconds / 5, 1.0)), arena_.shortest_confirmation());
  }

  bench::Variant build(const Overrides& plan) const {
    api::Recipe recipe = api::overridden(recipe_, plan);
    // The losers would only crowd the cache.
    recipe.cache = false;
    return [compiled = api::compile(kernel_, recipe), pool = options_.pool,
            limit = scratch_limit_](void* const* arguments) { api::call(compiled, arguments, pool, limit); };
  }

  std::optional<bench::Variant> build_and_check(const Overrides& plan) {
    ++candidates_;
    try {
      bench::Variant candidate = build(plan);
      if (arena_.is_right(candidate)) return candidate;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the default ran, so the fault is this plan's
    }
    ++rejected_;
    return std::nullopt;
  }

  Clock::time_point start_ = Clock::now();
  const Kernel& kernel_;
  const api::Recipe& recipe_;
  const TuneOptions& options_;
  std::size_t scratch_limit_;
  bench::Variant best_;
  Arena arena_;
  double speedup_ = 1;
  int candidates_ = 0;
  int rejected_ = 0;
};

}  // namespace

void validate_budget(double seconds) {
  if (std::isfinite(seconds) && seconds >= 0) return;
  throw UsageError(fmt::format("the budget must be a finite number of seconds, 0 or more, not {}", seconds));
}

void validate(const Options& options, const TuneOptions& tune_options) {
  if (options.deterministic) {
    throw UsageError(
        "deterministic mode cannot be tuned: a plan can change the order of a sum, so none is chosen by timing");
  }
  validate_budget(tune_options.budget_seconds);
  api::require_runnable(api::resolve(options).machine.isa);
}

TuneResult tune(const Kernel& kernel, const Arguments& arguments, const Options& options,
                const TuneOptions& tune_options, std::size_t scratch_limit) {
  validate(options, tune_options);
  const api::Recipe recipe = api::resolve(options);
  api::RecordKey key = api::record_key(kernel, recipe);
  if (tune_options.pool != nullptr) key.threads = std::max(tune_options.pool->threads(), 1);

  Tuner tuner(kernel, arguments, recipe, tune_options, scratch_limit);
  const heuristics::Overrides* earlier = api::find_plan(kernel, recipe);
  const heuristics::Overrides start = earlier != nullptr ? tuner.resume_from(*earlier) : heuristics::Overrides{};
  heuristics::Overrides plan = descend(kernel, recipe, key.threads, start, tuner);
  TuneResult result = tuner.conclude(plan);
  result.record =
      api::record_of(key, plan, {kernel.name(), kernel.infer_sizes(arguments), result.default_ns, result.tuned_ns});
  return result;
}

}  // namespace tuning

TuneResult tune(const Kernel& kernel, const Arguments& arguments, const Options& options,
                const TuneOptions& tune_options) {
  return tuning::tune(kernel, arguments, options, tune_options, runtime::kMaxScratchBytes);
}

}  // namespace lanewise
