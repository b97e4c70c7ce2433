#include "tune/descent.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "api/compile.h"
#include "heuristics/target.h"
#include "tune/variations.h"

namespace lanewise::tuning {
namespace {

using heuristics::Gather;
using heuristics::Overrides;

class Descent {
 public:
  Descent(const Kernel& kernel, const api::Recipe& recipe, int threads, Overrides start, Referee& referee)
      : kernel_(kernel), recipe_(recipe), threads_(threads), referee_(referee), best_(std::move(start)) {
    for (Overrides plan : {Overrides{}, best_}) is_new(plan, {});
  }

  /// The switches come first: once a plan has steps, the heuristics that they switch off no longer run.
  Overrides run() {
    for (Overrides before; referee_.has_time();) {
      before = best_;
      vary_switches();
      vary_steps();
      if (best_ == before) break;
    }
    return best_;
  }

 private:
  void vary_steps() {
    std::optional<Variations> space;
    const auto around_best = [&](std::size_t rank) {
      if (!space) space.emplace(kernel_, api::overridden(recipe_, best_), threads_);
      return space->of_step(rank);
    };
    for (std::size_t rank = 0; referee_.has_time() && (!space || rank < space->step_count()); ++rank) {
      std::vector<Variation> variations = around_best(rank);
      for (std::size_t next = 0; next < variations.size(); ++next) {
        const auto& [steps, changed] = variations[next];
        if (!try_plan({.disabled = best_.disabled, .gather = best_.gather, .steps = steps}, changed)) continue;
        space.reset();
        variations = around_best(rank);
      }
    }
  }

  void vary_switches() {
    for (const std::optional<Gather> gather : {std::optional<Gather>(), {Gather::Lanes}, {Gather::Hardware}}) {
      Overrides plan = best_;
      plan.gather = gather;
      try_plan(plan, {});
    }
    for (const std::string_view name : optimization_names()) {
      if (!is_worth_switching(name)) continue;
      Overrides plan = best_;
      if (std::erase(plan.disabled, name) == 0) plan.disabled.emplace_back(name);
      try_plan(plan, {});
    }
  }

  bool is_worth_switching(std::string_view name) const {
    namespace technique = heuristics::technique;
    // On one thread the split can only cost, but the plan may later serve more.
    if (name == "split_for_threads") return threads_ > 1;
    // The first never costs anything, and the others are searched through each loop's own steps.
    return name != technique::kRanges && name != technique::kUnrolling && name != technique::kOuterDimensions;
  }

  bool try_plan(Overrides plan, const Steps& changed) {
    if (!referee_.has_time() || !is_new(plan, changed) || !referee_.accepts(plan)) return false;
    best_ = std::move(plan);
    return true;
  }

  /// Also makes the plan's steps whole: without those that no longer apply, and with what the planner filled in.
  bool is_new(Overrides& plan, const Steps& changed) {
    if (!plans_seen_.insert(describe(plan)).second) return false;
    try {
      const codegen::Generated generated = api::generate(kernel_, api::overridden(recipe_, plan));
      if (std::ranges::any_of(changed, [&](const ir::Step& step) { return leaves_out(generated, step); })) return false;
      if (!plan.steps.empty()) plan.steps = added_steps(generated, plan.steps);
      return code_seen_.insert(api::without_comments(generated.cpp)).second;
    } catch (const SourceError&) {
      // It is at odds with the kernel's own schedule.
      return false;
    } catch (const Error&) {
      // The referee will meet the same failure, and count it.
      return true;
    }
  }

  const Kernel& kernel_;
  const api::Recipe& recipe_;
  int threads_;
  Referee& referee_;
  Overrides best_;
  std::unordered_set<std::string> plans_seen_;
  std::unordered_set<std::string> code_seen_;
};

}  // namespace

Overrides descend(const Kernel& kernel, const api::Recipe& recipe, int threads, Overrides start, Referee& referee) {
  return Descent(kernel, recipe, threads, std::move(start), referee).run();
}

std::string code_of(const Kernel& kernel, const api::Recipe& recipe, const Overrides& plan) {
  return api::without_comments(api::generate(kernel, api::overridden(recipe, plan)).cpp);
}

std::string describe_change(const Kernel& kernel, const api::Recipe& recipe, Overrides plan) {
  if (plan.steps.empty()) return describe(plan);
  const Steps tuned = std::exchange(plan.steps, {});
  const Steps usual = added_steps(api::generate(kernel, api::overridden(recipe, plan)), {});
  std::vector<std::string> parts;
  if (plan != Overrides{}) parts.push_back(describe(plan));
  for (const ir::Step& step : tuned) {
    if (std::ranges::count(usual, step) == 0) parts.push_back(ir::print(step));
  }
  for (const ir::Step& step : usual) {
    const auto stands_for_it = [&](const ir::Step& other) {
      return other.verb == step.verb && other.subjects == step.subjects;
    };
    if (std::ranges::none_of(tuned, stands_for_it)) parts.push_back("without " + ir::print(step));
  }
  return parts.empty() ? "the same steps, in another order" : fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace lanewise::tuning
