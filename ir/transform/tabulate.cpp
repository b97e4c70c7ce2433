#include <fmt/format.h>

#include "ir/transform/tables.h"

namespace lanewise::ir {
namespace {

/// Below this many uses of each entry, filling a table costs more than it saves.
constexpr double kLeastReuse = 3;

/// Reading an entry must be clearly cheaper than computing it, the more so when the table spills from the first cache.
double least_cost(Facts& facts, const std::vector<For>& dimensions) {
  constexpr double kFirstCacheEntries = 2048;
  double entries = 1;
  for (const For& dimension : dimensions) entries *= typical_trips(facts, dimension);
  return entries <= kFirstCacheEntries && dimensions.size() == 1 ? 4 : 10;
}

/// Rewrites `inner` with tables over the last `rank` of the `nest` that leads to it, and gives what fills them.
Block tabulate_over(Workspace& workspace, const std::vector<For>& nest, std::size_t rank, const InnerLoop& inner,
                    const For& outer) {
  Facts& facts = workspace.facts;
  const std::vector<For> dimensions(nest.end() - static_cast<std::ptrdiff_t>(rank), nest.end());
  double reuse = typical_trips(facts, outer);
  for (std::size_t level = 0; level + rank < nest.size(); ++level) reuse *= typical_trips(facts, nest[level]);
  if (reuse < kLeastReuse || !can_tabulate(workspace, dimensions)) return {};
  TableMaker maker(workspace, outer, inner.loop, dimensions, least_cost(facts, dimensions));
  Block body = maker.rewrite(inner.loop.body, inner.after_check);
  if (!maker.is_worthwhile()) return {};
  inner.loop.body = std::move(body);
  Expr runs = workspace.context.make(Op::Lt, {outer.begin, outer.end});
  for (const For& level : nest)
    runs = workspace.algebra.both(runs, workspace.context.make(Op::Lt, {level.begin, level.end}));
  workspace.remark(inner.place,
                   fmt::format("what does not depend on {} is computed ahead of that loop", outer.variable->name));
  return maker.filling(runs, inner.place);
}

/// First what depends on the inner loop alone, then what depends on the loops between too.
Block tabulate_inner(Workspace& workspace, const For& outer, const InnerLoop& inner) {
  const Facts::Scope scope(workspace.facts, inner.loop);
  std::vector<For> nest = inner.between;
  nest.push_back({inner.loop.variable, inner.loop.begin, inner.loop.end, {}});
  Block fillings = tabulate_over(workspace, nest, 1, inner, outer);
  if (nest.size() > 1) append(fillings, tabulate_over(workspace, nest, nest.size(), inner, outer));
  return fillings;
}

}  // namespace

Block tabulate(Workspace& workspace, const Block& body) {
  bool changed = false;
  const Block result = rewrite_loops_downward(workspace, body, [&](const For& outer, const Place& place) {
    auto block = with_tables(workspace, outer, place,
                             [&](const InnerLoop& inner) { return tabulate_inner(workspace, outer, inner); });
    changed = changed || block.has_value();
    return block;
  });
  return changed ? simplify(workspace, result) : body;
}

}  // namespace lanewise::ir
