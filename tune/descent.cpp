#include "tune/descent.h"

#include <algorithm>
#include <sstream>
#include <unordered_set>

#include "api/compile.h"
#include "api/errors.h"
#include "api/kernel.h"
#include "heuristics/nests.h"
#include "heuristics/target.h"
#include "ir/clone.h"
#include "ir/transform/workspace.h"

namespace lanewise::tuning {
namespace {

using heuristics::Dimension;
using heuristics::Gather;
using heuristics::NestOverrides;
using heuristics::Overrides;

/// The nests that the passes leave, the costliest first.
std::vector<std::string> nests_by_cost(const Kernel& kernel, const heuristics::Settings& settings) {
  const ir::Kernel optimized = api::with_public_errors(
      [&] { return codegen::optimize_through(ir::clone(kernel.state().ir), settings, pass_names().back()); });
  ir::Workspace workspace(*optimized.context, {describe_target(settings).prices});
  std::multimap<double, std::string, std::greater<>> by_cost;
  for (const auto& [loop, name] : heuristics::find_nests(optimized.body))
    by_cost.emplace(estimate_block(workspace.facts, {{*loop}}, workspace.options.prices), name);
  std::vector<std::string> names;
  for (const auto& [cost, name] : by_cost) names.push_back(name);
  return names;
}

class Descent {
 public:
  Descent(const Kernel& kernel, const api::Recipe& recipe, int threads, Overrides start, Referee& referee)
      : kernel_(kernel), recipe_(recipe), threads_(threads), referee_(referee), best_(std::move(start)) {
    is_new({});
    is_new(best_);
  }

  /// The choices most likely to matter come first, since time may run out.
  Overrides run() {
    for (Overrides before; referee_.has_time();) {
      before = best_;
      if (const std::vector<std::string> names = nests(); !names.empty()) vary_nest(names.front());
      vary_kernel();
      for (const std::string& name : nests()) vary_nest(name);
      if (best_ == before) break;
    }
    return best_;
  }

 private:
  /// Also forgets the choices for nests that the passes no longer leave.
  std::vector<std::string> nests() {
    std::vector<std::string> names = nests_by_cost(kernel_, api::overridden(recipe_, best_).settings);
    std::erase_if(best_.nests, [&](const auto& nest) { return std::ranges::count(names, nest.first) == 0; });
    return names;
  }

  void vary_nest(const std::string& name) {
    const int bytes = describe_target(recipe_.settings).prices.rules.register_bytes;
    vary(name, &NestOverrides::unroll, {2, 4, 1, heuristics::kMaxUnroll});
    vary(name, &NestOverrides::dimension,
         {Dimension::Inner, Dimension::Outer, Dimension::SecondOuter, Dimension::Scalar});
    vary(name, &NestOverrides::lanes, {bytes / 2, bytes / 8, bytes / 4, bytes});
    if (threads_ > 1) vary(name, &NestOverrides::grain, {0.25, 4.0, 0.0625, 16.0, 256.0});
  }

  /// Tries the heuristics' own choice, and then each of `values`.
  template <class Value>
  void vary(const std::string& name, std::optional<Value> NestOverrides::* choice, const std::vector<Value>& values) {
    const auto try_value = [&](std::optional<Value> value) {
      Overrides plan = best_;
      plan.nests[name].*choice = value;
      if (plan.nests[name] == NestOverrides{}) plan.nests.erase(name);
      try_plan(plan);
    };
    try_value(std::nullopt);
    for (const Value value : values) try_value(value);
  }

  void vary_kernel() {
    for (const std::optional<Gather> gather : {std::optional<Gather>(), {Gather::Lanes}, {Gather::Hardware}}) {
      Overrides plan = best_;
      plan.gather = gather;
      try_plan(plan);
    }
    for (const std::string_view name : optimization_names()) {
      if (!is_worth_switching(name)) continue;
      Overrides plan = best_;
      if (std::erase(plan.disabled, name) == 0) plan.disabled.emplace_back(name);
      try_plan(plan);
    }
  }

  bool is_worth_switching(std::string_view name) const {
    namespace technique = heuristics::technique;
    // On one thread the split can only cost, but the plan may later serve more.
    if (name == "split_for_threads") return threads_ > 1;
    // The first trades nothing off, and each nest has its own choice in place of the others.
    return name != technique::kRanges && name != technique::kUnrolling && name != technique::kOuterDimensions;
  }

  void try_plan(const Overrides& plan) {
    if (referee_.has_time() && is_new(plan) && referee_.accepts(plan)) best_ = plan;
  }

  bool is_new(const Overrides& plan) {
    if (!plans_seen_.insert(describe(plan)).second) return false;
    try {
      return code_seen_.insert(code_of(kernel_, recipe_, plan)).second;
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
  std::istringstream lines(api::generate(kernel, api::overridden(recipe, plan)).cpp);
  std::string code;
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (!line.starts_with("//")) code += line + "\n";
  }
  return code;
}

}  // namespace lanewise::tuning
