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
    target.exposed_overhead = 0.4;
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
  const bool may_group = is_enabled(settings, technique::kDotInstructions);
  target.multiplies_pairs = may_group && settings.isa != Isa::Neon;
  target.dots_bytes = may_group && settings.dots_bytes && settings.isa != Isa::Sse42;
  target.dots_bf16 = may_group && settings.dots_bf16 && settings.isa == Isa::Avx512;
  return target;
}

GroupMethod group_method(const Target& target, ir::Type a, ir::Type b) {
  if (a == ir::Type::BF16) return target.dots_bf16 ? GroupMethod::Instruction : GroupMethod::None;
  const bool dots = target.dots_bytes && size_of(a) == 1;
  // NEON's instructions take bytes of one sign, and x86's of opposite signs.
  if (!target.multiplies_pairs) return dots && a == b ? GroupMethod::Instruction : GroupMethod::None;
  if (dots && a != b) return GroupMethod::Instruction;
  return dots && a == ir::Type::I8 ? GroupMethod::Offset : GroupMethod::Pairs;
}

bool is_enabled(const Settings& settings, std::string_view name) {
  return std::ranges::find(settings.disabled_passes, name) == settings.disabled_passes.end();
}

}  // namespace lanewise::heuristics
