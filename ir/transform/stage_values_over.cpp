// stage values_in j before i over j cost 4
//
//                                                 for j < m { table[j] = sin(j) }
//   for i < n, j < m { ... x[i, j] * sin(j) }  => for i < n, j < m { ... x[i, j] * table[j] }
//
// It takes the largest values that depend on no loop within i but those of `over`, and cost at least so much.

#include <fmt/core.h>

#include "ir/transform/tables.h"

namespace lanewise::ir {

void stage_values_over(Workspace& workspace, Block& region, const Step& step) {
  Context& context = workspace.context;
  stage_in_tables(workspace, region, step, [&](const For& outer, const InnerLoop& inner) {
    const Facts::Scope scope(workspace.facts, inner.loop);
    std::vector<For> nest = inner.between;
    nest.push_back({inner.loop.variable, inner.loop.begin, inner.loop.end, {}});
    std::vector<For> dimensions;
    auto next = nest.begin();
    for (const std::string& label : step.values("over")) {
      next = std::find_if(next, nest.end(), [&](const For& loop) { return names(label, label_of(loop)); });
      if (next == nest.end()) break;
      dimensions.push_back(*next++);
    }
    if (dimensions.size() != step.values("over").size() || next != nest.end())
      throw IllegalStep(fmt::format("'over' takes loops inside {}, in their order, and ends with {}", label_of(outer),
                                    label_of(inner.loop)));
    if (!can_tabulate(workspace, dimensions)) throw IllegalStep("the tables may be too large");

    TableMaker maker(workspace, outer, inner.loop, dimensions, static_cast<double>(step.number("cost").value_or(1)));
    Block body = maker.rewrite(inner.loop.body, inner.after_check);
    if (!maker.is_worthwhile()) return Block();
    inner.loop.body = std::move(body);
    Expr runs = context.make(Op::Lt, {outer.begin, outer.end});
    for (const For& level : nest) runs = workspace.algebra.both(runs, context.make(Op::Lt, {level.begin, level.end}));
    return maker.filling(runs, inner.location);
  });
}

}  // namespace lanewise::ir
