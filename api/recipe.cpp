#include "api/recipe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/enumerations.h"
#include "api/record.h"
#include "api/targets.h"
#include "codegen/generate.h"
#include "jit/cpu.h"
#include "runtime/threads.h"

namespace lanewise {
namespace api {
namespace {

heuristics::Vectorize planned_mode(Vectorize mode) {
  switch (valid(mode, Vectorize::Never, "vectorize mode")) {
    case Vectorize::Always: return heuristics::Vectorize::Always;
    case Vectorize::Never: return heuristics::Vectorize::Never;
    case Vectorize::Auto: break;
  }
  return heuristics::Vectorize::Auto;
}

void validate(const Options& options) {
  if (options.threads < 0 || options.threads > runtime::kMaxThreads) {
    throw UsageError(
        fmt::format("the number of threads must be from 0 to {}, not {}", runtime::kMaxThreads, options.threads));
  }
  if (const int limit = options.non_contiguous_limit.value_or(0); limit < 0) {
    throw UsageError(fmt::format("the non-contiguous limit must be 0 or more, not {}", limit));
  }
  if (const double share = options.non_contiguous_share.value_or(0); !(share >= 0 && share <= 1)) {
    throw UsageError(fmt::format("the non-contiguous share must be from 0 to 1, not {}", share));
  }
  for (const std::string& name : options.disable) require_known("optimization", name, optimization_names());
}

}  // namespace

Recipe resolve(const Options& options) {
  validate(options);
  const jit::Isa isa = isa_of(options.target);
  heuristics::Settings settings{
      .isa = planned_isa(isa),
      // A named target gives the same C++ on every machine.
      .fast_gather = options.target == Target::Native ? jit::host_cpu().fast_gather : isa == jit::Isa::Avx512,
      .dots_bytes = options.target == Target::Native && jit::host_cpu().dots_bytes,
      .dots_bf16 = options.target == Target::Native && jit::host_cpu().dots_bf16,
      .vectorize = planned_mode(options.vectorize),
      .non_contiguous_limit = options.non_contiguous_limit,
      .non_contiguous_share = options.non_contiguous_share,
      .trust_bounds = valid(options.bounds, Bounds::Trusted, "bounds mode") == Bounds::Trusted,
      .deterministic = options.deterministic,
      .contract = options.contract,
      .disabled_passes = options.disable,
  };
  return {
      std::move(settings), {.isa = isa, .contract = options.contract}, options.cache, options.threads, options.plan};
}

Recipe overridden(Recipe recipe, const heuristics::Overrides& overrides) {
  heuristics::Settings& settings = recipe.settings;
  // A record may name an optimization that has since been removed.
  for (const std::string_view name : optimization_names()) {
    if (std::ranges::count(overrides.disabled, name) > 0) settings.disabled_passes.emplace_back(name);
  }
  if (overrides.gather) settings.fast_gather = overrides.gather == heuristics::Gather::Hardware;
  settings.nests = overrides.nests;
  settings.steps = overrides.steps;
  recipe.plan = {};
  return recipe;
}

Recipe for_kernel(const Recipe& recipe, const Kernel& kernel) {
  const heuristics::Overrides* plan = find_plan(kernel, recipe);
  return plan != nullptr ? overridden(recipe, *plan) : recipe;
}

std::string cache_key(const Recipe& recipe) {
  // These stop compiling when a field is added, so that none can be left out of the key.
  const auto& [isa, fast_gather, dots_bytes, dots_bf16, vectorize, limit, share, trust_bounds, deterministic, contract,
               usual_sizes, most_loops, disabled, nests, steps] = recipe.settings;
  const auto& [machine_isa, machine_contract] = recipe.machine;
  std::string key = fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} [{}] {} {}\n", static_cast<int>(isa), fast_gather,
                                dots_bytes, dots_bf16, static_cast<int>(vectorize), limit.value_or(-1),
                                share.value_or(-1), trust_bounds, deterministic, contract, usual_sizes, most_loops,
                                fmt::join(disabled, ","), jit::name(machine_isa), machine_contract);
  for (const auto& [name, nest] : nests) {
    const auto& [dimension, lanes, unroll, grain] = nest;
    key += fmt::format("nest {}:{} {} {} {} {}\n", name.size(), name, dimension ? name_of(*dimension) : "",
                       lanes.value_or(0), unroll.value_or(0), grain.value_or(0));
  }
  for (const ir::Step& step : steps) key += ir::print(step) + "\n";
  return key;
}

void require_known(std::string_view kind, std::string_view name, const std::vector<std::string_view>& known) {
  if (std::ranges::find(known, name) != known.end()) return;
  throw UsageError(fmt::format("there is no {} '{}'; the choices are: {}", kind, name, fmt::join(known, ", ")));
}

}  // namespace api

std::vector<std::string_view> optimization_names() { return codegen::switch_names(); }

}  // namespace lanewise
