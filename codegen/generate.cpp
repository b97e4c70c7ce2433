#include "codegen/generate.h"

#include <algorithm>

#include "codegen/emitter.h"
#include "ir/error.h"
#include "ir/transform/pass.h"

namespace lanewise::codegen {
namespace {

struct Pass {
  std::string_view name;
  ir::Block (*run)(ir::Workspace&, const ir::Block&);
  bool is_optional = true;
};

constexpr auto kPasses = std::to_array<Pass>({
    {"normalize", ir::normalize, false},
    {"simplify", ir::simplify, false},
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
    {"partition_runs", ir::partition_runs},
    {"tabulate", ir::tabulate},
    {"reuse", ir::reuse_values},
    {"stagger", ir::stagger_rows},
    {"memory_order", ir::sum_in_memory_order},
    {"split_for_threads", ir::split_for_threads},
});

ir::PassOptions pass_options(const heuristics::Settings& settings) {
  return {describe_target(settings).prices, settings.trust_bounds,
          settings.deterministic,           settings.contract,
          settings.assume_usual_sizes,      is_enabled(settings, heuristics::technique::kRanges)};
}

ir::Kernel optimize(ir::Workspace& workspace, ir::Kernel kernel, const heuristics::Settings& settings,
                    std::string_view last, Report& report) {
  for (const Pass& pass : kPasses) {
    if (!pass.is_optional || is_enabled(settings, pass.name)) kernel.body = pass.run(workspace, kernel.body);
    for (auto& [line, text] : std::exchange(workspace.notes, {}))
      report.remarks.push_back({std::string(pass.name), line, std::move(text)});
    if (pass.name == last) break;
  }
  return kernel;
}

}  // namespace

Generated generate(const ir::Kernel& kernel, const heuristics::Settings& settings, std::string_view entry) {
  Generated generated;
  ir::Workspace workspace(*kernel.context, pass_options(settings));
  const ir::Kernel optimized = optimize(workspace, kernel, settings, kPasses.back().name, generated.report);
  const heuristics::Plan plan = choose_plan(workspace.facts, optimized.body, settings);
  generated.cpp = Emitter(workspace.facts, plan, settings, generated.report).emit_file(optimized, entry);
  return generated;
}

ir::Kernel optimize_through(const ir::Kernel& kernel, const heuristics::Settings& settings, std::string_view pass) {
  if (std::ranges::find(kPasses, pass, &Pass::name) == kPasses.end())
    throw ir::InternalError("there is no pass " + std::string(pass));
  Report unused;
  ir::Workspace workspace(*kernel.context, pass_options(settings));
  ir::Kernel optimized = optimize(workspace, kernel, settings, pass, unused);
  optimized.body = ir::guard_speculation(workspace, optimized.body);
  optimized.assumptions = workspace.assumptions.conditions(*kernel.context);
  return optimized;
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names(kPasses.size());
  std::ranges::transform(kPasses, names.begin(), &Pass::name);
  return names;
}

std::vector<std::string_view> switch_names() {
  std::vector<std::string_view> names;
  for (const Pass& pass : kPasses) {
    if (pass.is_optional) names.push_back(pass.name);
  }
  using namespace heuristics::technique;  // NOLINT(google-build-using-namespace)
  names.insert(names.end(), {kRanges, kShuffles, kPermutes, kNarrowing, kMultiplyToDivide, kOuterDimensions, kUnrolling,
                             kOverlappedTails});
  return names;
}

}  // namespace lanewise::codegen
