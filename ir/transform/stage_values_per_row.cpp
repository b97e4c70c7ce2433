// stage values_in j before i per row
//
//                                                    for row < 8, j < 64 { table[row, j] = x[row, j // 3] }
//   for i < 32, j < 64 { ... x[i // 4, j // 3] }  => for i < 32, j < 64 { ... table[i // 4, j] }

#include <fmt/core.h>

#include "ir/transform/locals.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/row_uses.h"
#include "ir/transform/speculation.h"
#include "ir/transform/stage.h"

namespace lanewise::ir {
namespace {

/// The tables also hold rows that the loop would have passed over.
bool can_read_all(Facts& facts, const RowUses& found, const For& all_rows, const For& inner) {
  const Facts::Scope in_rows(facts, all_rows);
  const Facts::Scope in_inner(facts, inner);
  Speculation speculation(facts);
  return std::ranges::all_of(found.uses, [&](const RowUses::Use& use) { return speculation.is_safe(use.shape); });
}

Block tabulated(Workspace& workspace, const For& outer, const For& inner, const Location& location) {
  Context& context = workspace.context;
  Algebra& algebra = workspace.algebra;
  if (as_integer(inner.begin) != 0 || (inner.end->sources & ~kFromSizes) != 0)
    throw IllegalStep(label_of(inner) + " must run from 0 to a bound that depends on sizes alone");
  const RowUses found = find_row_uses(workspace.facts, outer, inner);
  if (found.uses.empty()) throw IllegalStep(label_of(inner) + " loads from no row irregularly");
  if (!found.last_row) throw IllegalStep("found no bound on the rows");
  const std::vector<Expr> extents{algebra.expr(*found.last_row + 1 - found.first_row), inner.end};
  require_small(workspace, extents, "a table");
  const For all_rows{found.any_row, context.integer(found.first_row), algebra.expr(*found.last_row + 1), {}};
  if (!can_read_all(workspace.facts, found, all_rows, inner))
    throw IllegalStep("found no proof that every row can be read");
  const auto position = [&](Expr row) {
    return algebra.expr(algebra.multiply(Polynomial::of_atom(row) - found.first_row, algebra.polynomial(inner.end)) +
                        Polynomial::of_atom(inner.variable));
  };

  Block result;
  Block fill;
  Block body;
  Substitution from_tables(context);
  std::unordered_map<Expr, const Buffer*> tables;
  for (const RowUses::Use& use : found.uses) {
    const Buffer*& table = tables[use.shape];
    if (table == nullptr) {
      table = context.buffer({.name = "rows_table",
                              .type = use.value->type,
                              .kind = BufferKind::Local,
                              .extents = extents,
                              .is_small = true});
      result.push_back({Local{table}, location});
      fill.push_back({Store{table, position(found.any_row), use.shape}, location});
    }
    Expr entry = context.variable(use.value->name.empty() ? "entry" : use.value->name, use.value->type, Role::Value);
    body.push_back({Let{entry, inherit(context.load(table, position(use.row)), use.value)}, location});
    from_tables.replace(use.value, entry);
  }
  append(body, from_tables(inner.body));
  fill = Substitution(context)(nested_in({&all_rows, &inner}, std::move(fill), location));
  // The schedule's later steps on the inner loop are not meant for this copy of it.
  sole_loop(sole_loop(fill)->body)->variable->label = workspace.labels.derive(context, inner.variable, "table")->label;
  append(result, std::move(fill));
  append(result, nested_in({&outer, &inner}, std::move(body), location));
  return result;
}

}  // namespace

void stage_values_per_row(Workspace& workspace, Block& region, const Step& step) {
  const std::string& label = step.values("values_in")[0];
  require_loops(workspace, region, label);
  rewrite_loop(workspace, region, step.values("before")[0], [&](const For& outer, const Location& location) {
    const For* inner = sole_loop(outer.body);
    if (inner == nullptr || !names(label, label_of(*inner)) || contains<For>(inner->body))
      throw IllegalStep(fmt::format("{} must be an innermost loop, and all that {} holds", label, label_of(outer)));
    return simplify(workspace, tabulated(workspace, outer, *inner, location));
  });
}

}  // namespace lanewise::ir
