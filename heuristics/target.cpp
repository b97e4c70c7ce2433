#include "heuristics/target.h"

#include <algorithm>

namespace lanewise::heuristics {

// `lanewise-bench --compare=calibrate` measures these prices. They are those of AMD Zen 3, except where it lacks the
// instruction or is known to be slow at it.
Target describe_target(const Settings& settings) {
  Target target{.name = "AVX2", .prices = {.rules = {.register_bytes = 32}}, .non_contiguous_limit = 256};
  if (settings.isa == Isa::Sse42) {
    target.name = "SSE4.2";
    target.prices.rules.register_bytes = 16;
  } else if (settings.isa == Isa::Avx512) {
    target.name = "AVX-512";
    target.prices.rules.register_bytes = 64;
    target.registers = 32;
    target.l2_bytes = 1 << 20;
    target.load_pressure = 0.05;
    // A load of a whole register crosses a cache line unless it is aligned.
    target.prices.window_register = 4.5;
    target.prices.masked_store = 2;
    target.prices.has_wide_integer_instructions = true;
  } else if (settings.isa == Isa::Neon) {
    // Not measured. Like SSE4.2, it has no gather, no masked access and no 64-bit multiplication.
    target.name = "NEON";
    target.registers = 32;
    target.prices.rules.register_bytes = 16;
  }
  if (settings.fast_gather && (settings.isa == Isa::Avx2 || settings.isa == Isa::Avx512)) {
    // Code for AVX-512 by name gathers, and must also suit the many CPUs that do so slowly.
    target.prices.gathered_lane = settings.isa == Isa::Avx512 ? 2 : 1.25;
    // The CPUs with slow gathers include all those with slow masked stores.
    target.prices.masked_store = 2;
  }
  target.prices.rules.shuffles = is_enabled(settings, technique::kShuffles);
  target.prices.rules.windows = is_enabled(settings, technique::kPermutes);
  return target;
}

bool is_enabled(const Settings& settings, std::string_view name) {
  return std::ranges::find(settings.disabled_passes, name) == settings.disabled_passes.end();
}

}  // namespace lanewise::heuristics
