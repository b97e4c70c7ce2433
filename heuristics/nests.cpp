#include "heuristics/nests.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_set>

#include "ir/analysis/walk.h"

namespace lanewise::heuristics {
namespace {

std::string variables_of(const ir::For& loop) {
  std::vector<std::string_view> names{loop.variable->name};
  std::unordered_set<std::string_view> seen{loop.variable->name};
  for_each_stmt(loop.body, [&](const ir::Stmt& stmt) {
    const auto* inner = stmt.as<ir::For>();
    if (inner != nullptr && seen.insert(inner->variable->name).second) names.emplace_back(inner->variable->name);
  });
  return fmt::to_string(fmt::join(names, ","));
}

void collect(const ir::Block& block, std::vector<Nest>& nests) {
  for (const ir::Stmt& stmt : block) {
    if (const auto* loop = stmt.as<ir::For>()) {
      nests.push_back({loop, variables_of(*loop)});
    } else {
      for (const ir::Block* inner : blocks_of(stmt)) collect(*inner, nests);
    }
  }
}

}  // namespace

std::vector<Nest> find_nests(const ir::Block& body) {
  std::vector<Nest> nests;
  collect(body, nests);
  std::unordered_map<std::string, int> seen;
  for (Nest& nest : nests) {
    if (const int count = ++seen[nest.name]; count > 1) nest.name += fmt::format("#{}", count);
  }
  return nests;
}

}  // namespace lanewise::heuristics
