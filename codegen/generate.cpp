#include "codegen/generate.h"

#include <algorithm>
#include <array>
#include <functional>

#include "codegen/print_cpp.h"
#include "heuristics/choose.h"
#include "ir/clone.h"
#include "ir/transform/verb.h"
#include "vectorize/printer.h"
#include "vectorize/vectorize.h"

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
  const ir::Prices prices = describe_target(settings).prices;
  ir::PassOptions options{.prices = prices,
                          .rules = prices.rules,
                          .trust_bounds = settings.trust_bounds,
                          .deterministic = settings.deterministic,
                          .contract = settings.contract,
                          .assume_usual_sizes = settings.assume_usual_sizes,
                          .uses_ranges = is_enabled(settings, heuristics::technique::kRanges)};
  if (is_enabled(settings, "hoist")) options.after_inlining.push_back(ir::hoist);
  if (is_enabled(settings, "split_quotients")) options.after_inlining.push_back(ir::split_quotients);
  if (is_enabled(settings, "tabulate_diagonals")) options.after_inlining.push_back(ir::tabulate_diagonals);
  return options;
}

/// Who has a say in a kernel's loops, besides its own schedule.
enum class Advice : std::uint8_t { None, Record, RecordAndHeuristics };

/// A kernel on its way through the passes and a schedule's steps, up to the stage called `last`.
struct Lowering {
  Lowering(ir::Kernel source, const Settings& settings, Advice advice, std::string_view last)
      : kernel(std::move(source)), workspace(*kernel.context, pass_options(settings)), scheduler(workspace, settings) {
    workspace.params = kernel.params;
    for (const auto& [name, run] : kOpeningPasses) {
      stage(name, [&] { kernel.body = run(workspace, kernel.body); });
      if (name == kOpeningPasses.front().name) workspace.labels.start(kernel.body);
      if (name == last) return;
    }
    workspace.labels.settle(workspace.context, kernel.body);
    stage("schedule", [&] {
      // The version for unusual sizes is built during a call, which must not fail for a step's sake.
      scheduler.follow(kernel.body, kernel.schedule.steps, settings.assume_usual_sizes || advice == Advice::None);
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

  template <class Action>
  void stage(std::string_view name, const Action& action) {
    // What holds after a check must not reach a later pass, which would prove that check by it.
    const ir::Facts::Scope scope(workspace.facts);
    action();
    for (auto& [line, text] : std::exchange(workspace.notes, {}))
      remarks.push_back({std::string(name), line, std::move(text)});
  }

  ir::Kernel kernel;
  ir::Workspace workspace;
  heuristics::Scheduler scheduler;
  std::vector<Remark> remarks;
};

Advice advice_for(const ir::Kernel& kernel, const Settings& settings) {
  if (!kernel.schedule.is_exact && settings.steps.empty()) return Advice::RecordAndHeuristics;
  return settings.assume_usual_sizes && settings.steps.empty() ? Advice::None : Advice::Record;
}

/// The last stage, which may add to `Generated`.
using Print = std::function<void(const vectorize::Function&, Generated&)>;

void emit(Lowering& lowered, const Settings& settings, const Print& print, Generated& generated) {
  const heuristics::Plan plan =
      follow_annotations(lowered.workspace, lowered.kernel.body, generated.schedule.steps, settings);
  print(vectorize::vectorize(lowered.kernel, plan, settings, lowered.workspace.facts, generated.report), generated);
}

/// Chooses on a copy, and then carries out the chosen steps afresh. So the heuristics' trials leave no trace in the
/// code, which depends on the kernel and the schedule alone.
Generated choose_and_emit(const ir::Kernel& kernel, const Settings& settings, Advice advice, const Print& print) {
  Lowering chosen(ir::clone(kernel), settings, advice, {});
  const std::vector<ir::Step>& steps = chosen.scheduler.steps();
  const heuristics::Annotations annotations = choose_annotations(chosen.workspace, chosen.kernel.body, steps, settings);

  Generated generated{
      .report = {.remarks = chosen.remarks}, .schedule = {.is_exact = true}, .unmatched = chosen.scheduler.unmatched()};
  std::ranges::remove_copy_if(steps, std::back_inserter(generated.schedule.steps), ir::is_annotation);
  std::ranges::copy(annotations.steps, std::back_inserter(generated.schedule.steps));
  std::ranges::copy(annotations.unmatched, std::back_inserter(generated.unmatched));
  for (const auto& [line, text] : annotations.serial_loops) generated.report.remarks.push_back({"threads", line, text});

  ir::Kernel scheduled = kernel;
  scheduled.schedule = generated.schedule;
  std::optional<Lowering> afresh;
  try {
    afresh.emplace(std::move(scheduled), settings, Advice::None, std::string_view{});
  } catch (const ir::SourceError& error) {
    // A proof that rested on a dropped trial's assumption. The copy is as right, and only not reproducible.
    generated.report.remarks.push_back(
        {"schedule", 0, "the printed schedule does not give this code: " + error.cause()});
  }
  emit(afresh ? *afresh : chosen, settings, print, generated);
  return generated;
}

Generated lower(const ir::Kernel& kernel, const Settings& settings, const Print& print) {
  const Advice advice = advice_for(kernel, settings);
  if (advice == Advice::None) {
    Lowering lowered(kernel, settings, Advice::None, {});
    Generated generated{.report = {.remarks = lowered.remarks}, .schedule = kernel.schedule};
    if (!settings.nests.empty()) generated.unmatched.emplace_back("the kernel's schedule is exact");
    emit(lowered, settings, print, generated);
    return generated;
  }
  try {
    return choose_and_emit(kernel, settings, advice, print);
  } catch (const ir::SourceError&) {
    // It may be a heuristic's step that made the user's annotation illegal.
    return choose_and_emit(kernel, settings, Advice::Record, print);
  }
}

}  // namespace

Generated generate(const ir::Kernel& kernel, const Settings& settings, std::string_view entry) {
  return lower(kernel, settings, [&](const vectorize::Function& function, Generated& generated) {
    generated.cpp = print_cpp(function, entry, generated.report.origins);
  });
}

std::string print_vector_ir(const ir::Kernel& kernel, const Settings& settings) {
  std::string text;
  lower(kernel, settings, [&](const vectorize::Function& function, Generated&) { text = vectorize::print(function); });
  return text;
}

ir::Kernel optimize_through(const ir::Kernel& kernel, const Settings& settings, std::string_view pass) {
  Lowering lowered(kernel, settings, advice_for(kernel, settings), pass);
  ir::Kernel optimized = lowered.kernel;
  optimized.schedule = {};
  optimized.body = ir::guard_speculation(lowered.workspace, optimized.body);
  optimized.assumptions = lowered.workspace.assumptions.conditions(*kernel.context);
  return optimized;
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(kOpeningPasses, std::back_inserter(names), &NamedPass::name);
  std::ranges::transform(heuristics::all_heuristics(), std::back_inserter(names), &heuristics::NamedHeuristic::name);
  std::ranges::transform(kClosingPasses, std::back_inserter(names), &NamedPass::name);
  return names;
}

std::vector<std::string_view> switch_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(heuristics::all_heuristics(), std::back_inserter(names), &heuristics::NamedHeuristic::name);
  using namespace heuristics::technique;  // NOLINT(google-build-using-namespace)
  names.insert(names.end(), {kRanges, kShuffles, kPermutes, kNarrowing, kMultiplyToDivide, kOuterDimensions, kUnrolling,
                             kOverlappedTails});
  return names;
}

}  // namespace lanewise::codegen
