// stage t at i window 3
//
//   local t: f32[n + 2, m]                         local t: f32[3, m]
//   for r < n + 2, j < m { t[r, j] = ... }         for i < n {
//   for i < n, j < m {                       =>      for select(i == 0, i, i + 2) <= r < i + 3, j < m { t[r % 3, j] =
//   ... }
//     ... t[i, j] + t[i + 2, j]                      for j < m { ... t[i % 3, j] + t[(i + 2) % 3, j] }
//   }                                              }
//
// The iterations of i then run in order. Without `window`, each has its own t, and computes all the rows that it reads.
// If i holds the stores too, they stay where they are, and t shrinks to the row of one iteration.

#include <fmt/core.h>

#include "ir/transform/footprint.h"
#include "ir/transform/locals.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

void erase_statements(Block& block, const std::function<bool(const Stmt&)>& test) {
  std::erase_if(block, test);
  for (Stmt& stmt : block) {
    for (Block* inner : blocks_of(stmt)) erase_statements(*inner, test);
  }
}

/// Gives the declaration of the smaller local that the accesses then use.
Stmt move_accesses(Workspace& workspace, const Footprint& footprint, const Footprint::Rows& local,
                   std::optional<std::int64_t> window) {
  Algebra& algebra = workspace.algebra;
  Context& context = workspace.context;
  const Buffer& old = *local.buffer;
  const Buffer* rows =
      context.buffer({.name = old.name,
                      .type = old.type,
                      .kind = BufferKind::Local,
                      .extents = {context.integer(window.value_or(footprint.rows())), algebra.expr(local.width)},
                      .is_window = window.has_value()});
  for (const auto& [stmt, at] : local.accesses) {
    const Polynomial row = window ? algebra.polynomial(algebra.apply(Op::FloorMod, at.row, *window))
                                  : at.row - footprint.anchor - footprint.reach.low;
    redirect(context, *stmt, {rows, algebra.expr(algebra.multiply(row, local.width) + at.column)});
  }
  return {Local{rows}, footprint.producer->location};
}

/// Whether the loop holds every access to the local, but not its declaration.
bool confines(const For& loop, const Block& region, const Buffer* local) {
  const auto count = [&](const Block& block) {
    std::size_t uses = 0;
    for_each_stmt(block,
                  [&](const Stmt& stmt) { uses += element_of(stmt) && element_of(stmt)->buffer == local ? 1 : 0; });
    return uses;
  };
  const auto declares = [&](const Stmt& stmt) {
    return stmt.as<Local>() != nullptr && stmt.as<Local>()->buffer == local;
  };
  return count(loop.body) == count(region) && !any_stmt(loop.body, declares);
}

void keep_one_row(Workspace& workspace, Block& region, const Buffer* local, const For& user) {
  rewrite_loops(workspace, region, {&user}, [&](For loop, const Location& location) {
    const Facts::Scope scope(workspace.facts, loop);
    if (contract_to_rows(workspace, loop, location, {local}, 1).empty())
      throw IllegalStep(fmt::format("an iteration of {} may not keep to one row of {}", label_of(loop), local->name));
    return Block{{std::move(loop), location}};
  });
  retire_locals(workspace, region, {local});
}

}  // namespace

void stage_local_at(Workspace& workspace, Block& region, const Step& step) {
  Algebra& algebra = workspace.algebra;
  Context& context = workspace.context;
  const Buffer* local = local_named(region, step.subjects[0]);
  const For& reader = loop_named(workspace, region, step.values("at")[0]);
  const std::optional<std::int64_t> window = step.number("window");
  if (!window && confines(reader, region, local)) return keep_one_row(workspace, region, local, reader);
  const Footprint footprint = find_footprint(workspace.facts, region, local, reader);
  if (window && *window < footprint.rows())
    throw IllegalStep(
        fmt::format("an iteration of {} reads {} rows of {}", label_of(reader), footprint.rows(), local->name));
  if (window && !footprint.never_moves_back)
    throw IllegalStep(
        fmt::format("a window slides forward, but {} may read earlier rows of {}", label_of(reader), local->name));

  BufferSet staged;
  for (const Footprint::Rows& rows : footprint.locals) staged.insert(rows.buffer);
  // Every row is still checked, also one that is never read.
  For& producer = *footprint.producer->as<For>();
  Block checks = contains<Check>(producer.body) ? producer.body : Block();
  erase_statements(checks, [&](const Stmt& stmt) {
    return stmt.as<Store>() != nullptr && staged.contains(stmt.as<Store>()->buffer);
  });

  Block declarations;
  for (const Footprint::Rows& rows : footprint.locals)
    declarations.push_back(move_accesses(workspace, footprint, rows, window));
  Expr first = algebra.expr(footprint.anchor + footprint.reach.low);
  if (window) {
    Expr first_new = algebra.expr(previous_anchor(algebra, footprint.anchor, reader) + footprint.reach.high + 1);
    first = context.make(Op::Select, {context.make(Op::Eq, {reader.variable, reader.begin}), first,
                                      context.make(Op::Max, {first, first_new})});
  }
  Expr end = algebra.expr(footprint.anchor + footprint.reach.high + 1);
  erase_statements(producer.body, [](const Stmt& stmt) { return stmt.as<Check>() != nullptr; });
  const Stmt computing = copy_loop(context, producer, context.make(Op::Max, {first, producer.begin}),
                                   context.make(Op::Min, {end, producer.end}), footprint.producer->location);
  producer.body = std::move(checks);

  rewrite_loops(workspace, region, {&reader}, [&](For loop, const Location& location) {
    loop.body.insert(loop.body.begin(), computing);
    if (!window) loop.body.insert(loop.body.begin(), declarations.begin(), declarations.end());
    Block result = window ? declarations : Block();
    result.push_back({std::move(loop), location});
    return result;
  });
  retire_locals(workspace, region, staged);
}

}  // namespace lanewise::ir
