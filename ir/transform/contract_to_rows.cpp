// Array contraction. No value passes between iterations, so a local that only one loop touches needs room for only
// one iteration's elements.
//
//   local t: f32[n, m]                       for i < n {
//   for i < n {                                local t: f32[m]
//     for j < m { t[i, j] = ... }      =>      for j < m { t[j] = ... }
//     for j < m { ... t[i, j] }                for j < m { ... t[j] }
//   }                                        }

#include "ir/transform/locals.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

/// A row of up to this length does no harm even if the whole local is shorter.
constexpr std::int64_t kHarmlessRow = 1 << 16;

/// The elements from `start` that one iteration keeps to.
struct Row {
  Polynomial start;
  Polynomial length;
  bool holds = true;
  const Buffer* buffer = nullptr;
};

class RowFinder {
 public:
  RowFinder(Workspace& workspace, std::int64_t least_row)
      : workspace_(workspace), facts_(workspace.facts), least_row_(least_row) {}

  Buffers run(For& loop, const Location& location, const Buffers& confined) {
    Rows rows;
    for (const Buffer* buffer : confined) rows[buffer];
    measure(loop.body, loop, Dependence::on_loop(loop), rows);
    Block declarations;
    Buffers contracted;
    for (const Buffer* buffer : confined) {
      std::optional<Row>& row = rows[buffer];
      if (!row || !row->holds) continue;
      row->buffer = workspace_.context.buffer(
          {buffer->name, buffer->type, BufferKind::Local, {workspace_.algebra.expr(row->length)}, buffer->slope});
      declarations.push_back({Local{row->buffer}, location});
      contracted.push_back(buffer);
    }
    move_to_rows(loop.body, rows);
    loop.body.insert(loop.body.begin(), declarations.begin(), declarations.end());
    return contracted;
  }

 private:
  using Rows = std::unordered_map<const Buffer*, std::optional<Row>>;

  void measure(const Block& block, const For& loop, const Dependence& changes, Rows& rows) {
    for (const Stmt& stmt : block) {
      if (const auto element = element_of(stmt); element && rows.contains(element->buffer)) {
        std::optional<Row>& row = rows[element->buffer];
        const Polynomial& offset = facts_.polynomial(element->offset);
        if (!row) row = guess_row(*element->buffer, offset, loop, changes);
        row->holds = row->holds && facts_.is_exact(offset) && facts_.proves_nonnegative(offset - row->start) &&
                     facts_.proves_nonnegative(row->start + row->length - 1 - offset);
      }
      for (const Block* inner : blocks_of(stmt)) {
        const Facts::Scope scope(facts_);
        if (const auto* inner_loop = stmt.as<For>()) facts_.enter(*inner_loop);
        measure(*inner, loop, changes, rows);
      }
    }
  }

  /// The terms of this loop and those around it give the start, and this loop's stride the length.
  Row guess_row(const Buffer& buffer, const Polynomial& offset, const For& loop, const Dependence& changes) {
    const Polynomial steady =
        offset.partition([&](Expr atom) { return atom != loop.variable && changes(atom); }).second;
    Row row{steady.partition([](Expr atom) { return (atom->sources & kFromLoops) != 0; }).first,
            steady.split(loop.variable).first};
    const Interval lengths = facts_.range(row.length);
    row.holds = row.length.partition([](Expr atom) { return atom->role != Role::Size; }).first.is_zero() &&
                lengths.high >= least_row_ &&
                (lengths.high <= kHarmlessRow ||
                 facts_.proves_at_most(workspace_.algebra.expr(row.length), workspace_.algebra.length(buffer)));
    return row;
  }

  void move_to_rows(Block& block, const Rows& rows) {
    for (Stmt& stmt : block) {
      for (Block* inner : blocks_of(stmt)) move_to_rows(*inner, rows);
      const auto element = element_of(stmt);
      if (!element || !rows.contains(element->buffer)) continue;
      const std::optional<Row>& row = rows.at(element->buffer);
      if (!row || !row->holds) continue;
      redirect(workspace_.context, stmt,
               {row->buffer, workspace_.algebra.expr(facts_.polynomial(element->offset) - row->start)});
    }
  }

  Workspace& workspace_;
  Facts& facts_;
  std::int64_t least_row_;
};

}  // namespace

Buffers contract_to_rows(Workspace& workspace, For& loop, const Location& location, const Buffers& confined,
                         std::int64_t least_row) {
  return confined.empty() ? Buffers() : RowFinder(workspace, least_row).run(loop, location, confined);
}

}  // namespace lanewise::ir
