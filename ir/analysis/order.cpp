#include "ir/analysis/order.h"

#include <algorithm>

#include "ir/analysis/walk.h"

namespace lanewise::ir {
namespace {

void find_scans(const Block& block, std::vector<const Scan*>& scans) {
  for (const Stmt& stmt : block) {
    if (const auto* scan = stmt.as<Scan>()) scans.push_back(scan);
    if (stmt.as<For>() != nullptr) continue;
    for (const Block* inner : blocks_of(stmt)) find_scans(*inner, scans);
  }
}

}  // namespace

std::vector<const Scan*> own_scans(const Block& body) {
  std::vector<const Scan*> scans;
  find_scans(body, scans);
  return scans;
}

bool has_break(const For& loop) {
  return std::ranges::any_of(loop.body, [](const Stmt& stmt) { return stmt.as<Break>() != nullptr; });
}

bool involves_order(const Stmt& stmt) {
  if (const auto* local = stmt.as<Local>()) return local->buffer->is_variable;
  if (const auto* loop = stmt.as<For>(); loop != nullptr && loop->variable->is_ordered) return true;
  return stmt.as<Scan>() != nullptr ||
         std::ranges::any_of(blocks_of(stmt), [](const Block* inner) { return involves_order(*inner); });
}

bool involves_order(const Block& block) {
  return std::ranges::any_of(block, [](const Stmt& stmt) { return involves_order(stmt); });
}

}  // namespace lanewise::ir
