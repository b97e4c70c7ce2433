#include "heuristics/target.h"

#include <algorithm>

namespace lanewise::heuristics {

Target describe_target(const Settings& settings) {
  Target target{"AVX2", {.rules = {.register_bytes = 32}, .masked_store = 8}, 96};
  if (settings.isa == Isa::Sse42) target = {"SSE4.2", {.rules = {.register_bytes = 16}, .masked_store = 10}, 48};
  if (settings.isa == Isa::Avx512)
    target = {"AVX-512", {.rules = {.register_bytes = 64}, .has_wide_integer_instructions = true}, 96};
  target.prices.gathered_lane = settings.fast_gather && settings.isa != Isa::Sse42 ? 1.25 : 2;
  target.prices.rules.shuffles = is_enabled(settings, technique::kShuffles);
  target.prices.rules.windows = is_enabled(settings, technique::kPermutes);
  return target;
}

bool is_enabled(const Settings& settings, std::string_view name) {
  return std::ranges::find(settings.disabled_passes, name) == settings.disabled_passes.end();
}

}  // namespace lanewise::heuristics
