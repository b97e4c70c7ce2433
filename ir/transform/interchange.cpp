#include <algorithm>

#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

/// Without a contiguous store or reduction to gain, the order that the author chose is better for the cache.
bool would_store_densely(Facts& facts, const For& candidate, const Block& body) {
  bool dense = true;
  for_each_stmt(body, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (store != nullptr)
      dense = dense && facts.polynomial(store->offset).split(candidate.variable).first == Polynomial(1);
  });
  return dense;
}

}  // namespace

Block interchange(Workspace& workspace, const Block& body) {
  return rewrite_loops_upward(workspace, body, [&](const For& loop, const Place& place) -> std::optional<Block> {
    const std::vector<const For*> nest = rectangular_nest(loop);
    if (nest.size() < 2 || !would_store_densely(workspace.facts, loop, nest.back()->body)) return std::nullopt;
    if (workspace.must_keep_order(loop)) return std::nullopt;
    std::vector<const For*> order = nest;
    std::ranges::rotate(order, order.begin() + 1);
    Block turned = nested_in(order, nest.back()->body, place);
    if (!is_cheaper(workspace, turned, {{loop, place}}, 0.85)) return std::nullopt;
    workspace.remark(place, "the loop over " + loop.variable->name + " moved to the inside of its nest");
    return turned;
  });
}

}  // namespace lanewise::ir
