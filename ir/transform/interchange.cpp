#include <algorithm>

#include "ir/analysis/independence.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

/// The loops from this one to an innermost one, if nothing stands between them and their ranges are independent.
std::vector<const For*> rectangular_nest(const For& outermost) {
  std::vector<const For*> nest{&outermost};
  const Dependence changes = Dependence::on_loop(outermost);
  while (const For* inner = sole_loop(nest.back()->body)) {
    if (changes(inner->begin) || changes(inner->end)) return {};
    nest.push_back(inner);
  }
  return contains<For>(nest.back()->body) ? std::vector<const For*>{} : nest;
}

Block with_innermost(std::vector<const For*> nest, const For* chosen, const Place& place) {
  Block body = nest.back()->body;
  std::erase(nest, chosen);
  nest.push_back(chosen);
  for (auto level = nest.rbegin(); level != nest.rend(); ++level) {
    body = {{For{(*level)->variable, (*level)->begin, (*level)->end, std::move(body)}, place}};
  }
  return body;
}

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
    if (workspace.options.deterministic && !contended_buffers(workspace.facts, loop, true).empty()) return std::nullopt;
    Block turned = with_innermost(nest, &loop, place);
    if (!is_cheaper(workspace, turned, {{loop, place}}, 0.85)) return std::nullopt;
    workspace.remark(place, "the loop over " + loop.variable->name + " moved to the inside of its nest");
    return turned;
  });
}

}  // namespace lanewise::ir
