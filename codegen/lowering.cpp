#include "codegen/lowering.h"

#include <algorithm>
#include <array>

#include "codegen/generate.h"
#include "heuristics/choose.h"
#include "ir/transform/specialize.h"

namespace lanewise::codegen {
namespace {

using heuristics::Settings;

struct NamedPass {
  std::string_view name;
  ir::Pass run;
};

constexpr auto kOpeningPasses = std::to_array<NamedPass>({{"normalize", ir::normalize}, {"simplify", ir::simplify}});
/// These bound the memory that a call takes, so no schedule can go without them.
constexpr auto kClosingPasses = std::to_array<NamedPass>({
    {"shrink_locals", ir::shrink_locals},
    {"overwrite_locals", ir::overwrite_locals},
    {"release_locals", ir::release_locals},
});

ir::PassOptions pass_options(const Settings& settings) {
  return {.rules = describe_target(settings).prices.rules,
          .trust_bounds = settings.trust_bounds,
          .deterministic = settings.deterministic,
          .contract = settings.contract,
          .assume_usual_sizes = settings.assume_usual_sizes,
          .uses_ranges = is_enabled(settings, heuristics::technique::kRanges)};
}

std::vector<ir::Step> given_steps(const ir::Kernel& kernel, const Settings& settings, Advice advice) {
  std::vector<ir::Step> steps = kernel.schedule.steps;
  if (advice != Advice::None) std::ranges::copy(settings.steps, std::back_inserter(steps));
  return steps;
}

}  // namespace

Advice advice_for(const ir::Kernel& kernel, const Settings& settings) {
  if (!kernel.schedule.is_exact && settings.steps.empty()) return Advice::RecordAndHeuristics;
  return settings.assume_usual_sizes && settings.steps.empty() ? Advice::None : Advice::Record;
}

Lowering::Lowering(const ir::Kernel& source, const Settings& settings, Advice advice, std::string_view last)
    : kernel(ir::specialized(source, given_steps(source, settings, advice))),
      workspace(*kernel.context, pass_options(settings)),
      scheduler(workspace, settings) {
  const auto stage = [&](std::string_view name, const auto& action) {
    // Facts learned from a check must not reach a later pass, which would use them to delete that same check.
    const ir::Facts::Scope scope(workspace.facts);
    action();
    for (auto& [line, text] : std::exchange(workspace.notes, {}))
      remarks.push_back({std::string(name), line, std::move(text)});
  };
  for (ir::Expr guard : kernel.assumptions) workspace.assumptions.guard(guard);
  workspace.params = kernel.params;
  for (const auto& [name, run] : kOpeningPasses) {
    stage(name, [&] { kernel.body = run(workspace, kernel.body); });
    if (name == kOpeningPasses.front().name) workspace.labels.start(kernel.body);
    if (name == last) return;
  }
  workspace.labels.settle(workspace.context, kernel.body);
  stage("schedule", [&] {
    // The version for unusual sizes is built during a call, so an illegal step is skipped and is no error.
    for (const ir::Step& step : kernel.schedule.steps)
      scheduler.follow(kernel.body, {step},
                       advice == Advice::None || (settings.assume_usual_sizes && step.origin.line > 0));
    if (advice != Advice::None) scheduler.follow(kernel.body, settings.steps, false);
  });
  for (const auto& [name, run] : heuristics::all_heuristics()) {
    if (advice == Advice::RecordAndHeuristics && is_enabled(settings, name))
      stage(name, [&] { kernel.body = run(scheduler, kernel.body); });
    if (name == last) return;
  }
  for (const auto& [name, run] : kClosingPasses) {
    stage(name, [&] { kernel.body = run(workspace, kernel.body); });
    if (name == last) return;
  }
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(kOpeningPasses, std::back_inserter(names), &NamedPass::name);
  std::ranges::transform(heuristics::all_heuristics(), std::back_inserter(names), &heuristics::NamedHeuristic::name);
  std::ranges::transform(kClosingPasses, std::back_inserter(names), &NamedPass::name);
  return names;
}

}  // namespace lanewise::codegen
