#include "heuristics/overrides.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace lanewise::heuristics {
namespace {

std::string describe(const NestOverrides& nest) {
  std::vector<std::string> parts;
  if (nest.dimension) parts.push_back(fmt::format("dimension {}", name_of(*nest.dimension)));
  if (nest.lanes) parts.push_back(fmt::format("lanes {}", *nest.lanes));
  if (nest.unroll) parts.push_back(fmt::format("unroll {}", *nest.unroll));
  if (nest.grain) parts.push_back(fmt::format("grain {}", *nest.grain));
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::string_view name_of(Dimension dimension) {
  constexpr std::array kNames{"scalar", "inner", "outer", "second_outer"};
  return kNames.at(static_cast<std::size_t>(dimension));
}

std::string_view name_of(Gather gather) { return gather == Gather::Hardware ? "hardware" : "lanes"; }

std::string describe(const Overrides& overrides) {
  std::vector<std::string> parts;
  if (!overrides.disabled.empty()) parts.push_back(fmt::format("without {}", fmt::join(overrides.disabled, ", ")));
  if (overrides.gather) parts.push_back(fmt::format("gather by {}", name_of(*overrides.gather)));
  for (const auto& [name, nest] : overrides.nests) {
    if (nest != NestOverrides{}) parts.push_back(fmt::format("nest {}: {}", name, describe(nest)));
  }
  for (const ir::Step& step : overrides.steps) parts.push_back(print(step));
  return fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace lanewise::heuristics
