#include "codegen/version.h"

#include <algorithm>

#include "codegen/lowering.h"
#include "heuristics/choose.h"
#include "heuristics/short_sizes.h"
#include "ir/transform/specialize.h"

namespace lanewise::codegen {
namespace {

bool is_hint(const ir::Step& step) { return step.verb == "hint"; }
bool is_short_hint(const ir::Step& step) { return is_hint(step) && step.number("near") <= ir::kMaxFixedSize; }
bool fixes_a_size(const ir::Step& step) { return step.verb == "specialize"; }

}  // namespace

Version::Version(ir::Kernel source, heuristics::Settings options)
    : kernel(std::move(source)), settings(std::move(options)) {
  std::vector<ir::Step>& steps = kernel.schedule.steps;
  const bool fixes_sizes =
      std::ranges::any_of(steps, fixes_a_size) || std::ranges::any_of(settings.steps, fixes_a_size);
  if (!fixes_sizes && std::ranges::none_of(steps, is_hint)) return;

  trusts_hints = settings.assume_usual_sizes && is_enabled(settings, heuristics::technique::kSpecializing);
  if (!trusts_hints) {
    // Steps that were chosen for constants, or for the hinted sizes, would serve this version's calls badly.
    if (fixes_sizes || kernel.schedule.is_exact) kernel.schedule = {};
    settings.steps.clear();
    std::erase_if(steps, is_hint);
    // It is built during a call, so an illegal step is skipped and is no error.
    for (ir::Step& step : steps) step.origin = {};
    return;
  }
  // A step other than a hint may name a loop that a constant would remove.
  if (std::ranges::all_of(steps, is_hint) && std::ranges::any_of(steps, is_short_hint) &&
      advice_for(kernel, settings) == Advice::RecordAndHeuristics) {
    const Lowering hinted(kernel, settings, Advice::Record, heuristics::all_heuristics().front().name);
    std::ranges::move(heuristics::fix_short_sizes(hinted.kernel.body), std::back_inserter(steps));
  }
}

}  // namespace lanewise::codegen
