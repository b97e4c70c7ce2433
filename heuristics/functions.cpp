#include "heuristics/functions.h"

#include <algorithm>
#include <vector>

#include "ir/analysis/order.h"
#include "ir/analysis/walk.h"

namespace lanewise::heuristics {
namespace {

using Statements = std::unordered_set<const ir::Stmt*>;

/// Whether it changes a variable, or a scan's total, from outside it. A function gets only copies of those.
bool changes_registers(const ir::Stmt& stmt) {
  const ir::Block block{stmt};
  ir::BufferSet own;
  return !own_scans(block).empty() || any_stmt(block, [&](const ir::Stmt& each) {
    if (const auto* local = each.as<ir::Local>()) own.insert(local->buffer);
    const auto* store = each.as<ir::Store>();
    return store != nullptr && store->buffer->is_variable && !own.contains(store->buffer);
  });
}

/// Adds the block's choices to `chosen`, and returns how many loops stay in the function around it.
int divide(const ir::Block& block, int most_loops, Statements& chosen) {
  std::vector<const ir::Stmt*> nests;
  int loops = 0;
  for (const ir::Stmt& stmt : block) {
    // An accumulator belongs in a register, so a `Fold` stays in one piece.
    int inside = stmt.as<ir::For>() != nullptr || stmt.as<ir::Fold>() != nullptr ? 1 : 0;
    if (stmt.as<ir::Fold>() == nullptr) {
      for (const ir::Block* inner : blocks_of(stmt)) inside += divide(*inner, most_loops, chosen);
    }
    if (inside > 0) nests.push_back(&stmt);
    loops += inside;
  }
  if (loops <= most_loops || nests.size() == 1) return loops;
  std::ranges::copy_if(nests, std::inserter(chosen, chosen.end()),
                       [](const ir::Stmt* nest) { return !changes_registers(*nest); });
  return 0;
}

}  // namespace

Statements choose_functions(const ir::Block& body, const Settings& settings) {
  Statements chosen;
  divide(body, settings.most_loops_in_function, chosen);
  return chosen;
}

}  // namespace lanewise::heuristics
