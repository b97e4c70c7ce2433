#pragma once

#include <string_view>

#include "heuristics/cost.h"
#include "heuristics/settings.h"

namespace lanewise::heuristics {

/// What the heuristics know of the machine.
struct Target {
  std::string_view name;
  Prices prices;
  /// The default threshold of the non-contiguous rule.
  int non_contiguous_limit = 0;
  int registers = 16;  ///< Vector registers.
  /// The data caches of one core, in the smaller CPUs that run this instruction set.
  std::int64_t l1_bytes = 32 << 10;
  std::int64_t l2_bytes = 256 << 10;
  /// How much of the cost of its loads and its counting a loop of arithmetic fails to hide.
  double exposed_overhead = 1;
  bool multiplies_pairs = false;  ///< x86's `pmaddwd`.
  bool dots_bytes = false;
  bool dots_bf16 = false;
};

/// How a target multiplies and adds a group of narrow numbers in each lane.
enum class GroupMethod : std::uint8_t {
  None,         ///< No faster than one by one.
  Pairs,        ///< As 16-bit pairs, by `pmaddwd`.
  Instruction,  ///< By one dot-product instruction.
  Offset,       ///< The same, after 128 is added to one signed operand; a second sum takes that out again.
};
GroupMethod group_method(const Target& target, ir::Type a, ir::Type b);

Target describe_target(const Settings& settings);

/// The techniques of the simplifier, planner and emitter that `Settings::disabled_passes` can switch off.
namespace technique {
constexpr std::string_view kRanges = "ranges";
constexpr std::string_view kShuffles = "shuffles";
constexpr std::string_view kPermutes = "permutes";
constexpr std::string_view kNarrowing = "narrow";
constexpr std::string_view kMultiplyToDivide = "multiply_to_divide";
constexpr std::string_view kOuterDimensions = "outer_dimensions";
constexpr std::string_view kUnrolling = "unroll_vectors";
constexpr std::string_view kOverlappedTails = "overlap_tails";
constexpr std::string_view kDotInstructions = "dot_instructions";
constexpr std::string_view kSpecializing = "specialize";
}  // namespace technique

bool is_enabled(const Settings& settings, std::string_view name);

}  // namespace lanewise::heuristics
