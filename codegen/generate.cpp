#include "codegen/generate.h"

#include <algorithm>
#include <functional>

#include "codegen/frequencies.h"
#include "codegen/lowering.h"
#include "codegen/print_cpp.h"
#include "codegen/version.h"
#include "heuristics/choose.h"
#include "ir/transform/verb.h"
#include "vectorize/printer.h"
#include "vectorize/vectorize.h"

namespace lanewise::codegen {
namespace {

using heuristics::Settings;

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
  Lowering chosen(kernel, settings, advice);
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
    afresh.emplace(scheduled, settings, Advice::None);
  } catch (const ir::SourceError& error) {
    // A step's proof used an assumption from a discarded trial. The copy is correct, but its schedule cannot reproduce
    // it.
    generated.report.remarks.push_back(
        {"schedule", 0, "the printed schedule does not give this code: " + error.cause()});
  }
  emit(afresh ? *afresh : chosen, settings, print, generated);
  return generated;
}

Generated lower(const ir::Kernel& source, const Settings& options, const Print& print) {
  const auto [kernel, settings, unused] = Version(source, options);
  const Advice advice = advice_for(kernel, settings);
  if (advice == Advice::None) {
    Lowering lowered(kernel, settings, Advice::None);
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
    generated.report.frequencies = estimate_frequencies(function, generated);
  });
}

std::string print_vector_ir(const ir::Kernel& kernel, const Settings& settings) {
  std::string text;
  lower(kernel, settings, [&](const vectorize::Function& function, Generated&) { text = vectorize::print(function); });
  return text;
}

bool trusts_hints(const ir::Kernel& kernel, const Settings& settings) { return Version(kernel, settings).trusts_hints; }

ir::Kernel optimize_through(const ir::Kernel& kernel, const Settings& settings, std::string_view pass) {
  const Version version(kernel, settings);
  Lowering lowered(version.kernel, version.settings, advice_for(version.kernel, version.settings), pass);
  ir::Kernel optimized = lowered.kernel;
  optimized.schedule = {};
  optimized.body = ir::guard_speculation(lowered.workspace, optimized.body);
  std::ranges::copy(lowered.workspace.assumptions.conditions(*optimized.context),
                    std::back_inserter(optimized.assumptions));
  return optimized;
}

std::vector<std::string_view> switch_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(heuristics::all_heuristics(), std::back_inserter(names), &heuristics::NamedHeuristic::name);
  using namespace heuristics::technique;  // NOLINT(google-build-using-namespace)
  names.insert(names.end(), {kRanges, kShuffles, kPermutes, kNarrowing, kMultiplyToDivide, kOuterDimensions, kUnrolling,
                             kOverlappedTails, kDotInstructions, kSpecializing});
  return names;
}

}  // namespace lanewise::codegen
