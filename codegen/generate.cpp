#include "codegen/generate.h"

#include <algorithm>
#include <span>

#include "codegen/emitter.h"
#include "ir/error.h"
#include "ir/transform/pass.h"

namespace lanewise::codegen {
namespace {

enum class Runs : std::uint8_t {
  Always,
  IfEnabled,
  AfterAChange,  ///< If enabled, and the pass before it changed something.
};

struct NamedPass {
  std::string_view name;
  ir::Pass run;
  Runs runs = Runs::IfEnabled;
};

constexpr auto kPasses = std::to_array<NamedPass>({
    {"normalize", ir::normalize, Runs::Always},
    {"simplify", ir::simplify, Runs::Always},
    {"fuse", ir::fuse_loops},
    {"forward_stores", ir::forward_stores},
    {"inline", ir::inline_temporaries},
    {"hoist", ir::hoist},
    {"collapse", ir::collapse},
    {"interchange", ir::interchange},
    {"unroll", ir::unroll_short_loops},
    {"tabulate_diagonals", ir::tabulate_diagonals},
    {"tabulate_rows", ir::tabulate_rows},
    {"tile", ir::tile_transposes},
    {"partition", ir::partition},
    {"split_quotients", ir::split_quotients},
    // Within a run, `x % d < k` has become a plain condition.
    {"partition_runs", ir::partition, Runs::AfterAChange},
    {"tabulate", ir::tabulate},
    {"reuse", ir::reuse_values},
    {"stagger", ir::stagger_rows},
    {"memory_order", ir::sum_in_memory_order},
    {"split_for_threads", ir::split_for_threads},
    // These bound the memory that a call takes, so neither a user nor the tuner can go without them.
    {"shrink_locals", ir::shrink_locals, Runs::Always},
    {"overwrite_locals", ir::overwrite_locals, Runs::Always},
    {"release_locals", ir::release_locals, Runs::Always},
});

/// Recomputing a temporary often pays only once tables hold the costly part, so `inline` looks that far ahead.
constexpr auto kAfterInlining = std::to_array<std::string_view>({"hoist", "split_quotients", "tabulate_diagonals"});

const NamedPass& find_pass(std::string_view name) {
  for (const NamedPass& pass : kPasses) {
    if (pass.name == name) return pass;
  }
  throw ir::InternalError("there is no pass " + std::string(name));
}

ir::PassOptions pass_options(const heuristics::Settings& settings) {
  ir::PassOptions options{.prices = describe_target(settings).prices,
                          .trust_bounds = settings.trust_bounds,
                          .deterministic = settings.deterministic,
                          .contract = settings.contract,
                          .assume_usual_sizes = settings.assume_usual_sizes,
                          .uses_ranges = is_enabled(settings, heuristics::technique::kRanges)};
  for (const std::string_view name : kAfterInlining) {
    if (is_enabled(settings, name)) options.after_inlining.push_back(find_pass(name).run);
  }
  return options;
}

ir::Kernel optimize(ir::Workspace& workspace, ir::Kernel kernel, const heuristics::Settings& settings,
                    const NamedPass& last, Report& report) {
  bool changed = false;
  for (const NamedPass& pass : std::span(kPasses.data(), &last + 1)) {
    const bool is_due = pass.runs != Runs::AfterAChange || changed;
    if (pass.runs == Runs::Always || (is_due && is_enabled(settings, pass.name))) {
      // What holds after a check must not reach a later pass, which would prove that check by it.
      const ir::Facts::Scope scope(workspace.facts);
      kernel.body = pass.run(workspace, kernel.body);
    }
    changed = !workspace.notes.empty();
    for (auto& [line, text] : std::exchange(workspace.notes, {}))
      report.remarks.push_back({std::string(pass.name), line, std::move(text)});
  }
  return kernel;
}

}  // namespace

Generated generate(const ir::Kernel& kernel, const heuristics::Settings& settings, std::string_view entry) {
  Generated generated;
  ir::Workspace workspace(*kernel.context, pass_options(settings));
  const ir::Kernel optimized = optimize(workspace, kernel, settings, kPasses.back(), generated.report);
  const heuristics::Plan plan = choose_plan(workspace.facts, optimized.body, settings);
  for (const auto& [line, text] : plan.serial_loops) generated.report.remarks.push_back({"threads", line, text});
  generated.cpp = Emitter(workspace.facts, plan, settings, generated.report).emit_file(optimized, entry);
  return generated;
}

ir::Kernel optimize_through(const ir::Kernel& kernel, const heuristics::Settings& settings, std::string_view pass) {
  Report unused;
  ir::Workspace workspace(*kernel.context, pass_options(settings));
  ir::Kernel optimized = optimize(workspace, kernel, settings, find_pass(pass), unused);
  optimized.body = ir::guard_speculation(workspace, optimized.body);
  optimized.assumptions = workspace.assumptions.conditions(*kernel.context);
  return optimized;
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names(kPasses.size());
  std::ranges::transform(kPasses, names.begin(), &NamedPass::name);
  return names;
}

std::vector<std::string_view> switch_names() {
  std::vector<std::string_view> names;
  for (const NamedPass& pass : kPasses) {
    if (pass.runs != Runs::Always) names.push_back(pass.name);
  }
  using namespace heuristics::technique;  // NOLINT(google-build-using-namespace)
  names.insert(names.end(), {kRanges, kShuffles, kPermutes, kNarrowing, kMultiplyToDivide, kOuterDimensions, kUnrolling,
                             kOverlappedTails});
  return names;
}

}  // namespace lanewise::codegen
