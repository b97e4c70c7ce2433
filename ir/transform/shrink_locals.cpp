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

/// A smaller local stays in the cache as it is.
constexpr std::int64_t kLeastBytes = 256 << 10;
/// Over shorter rows the loop itself may be the best vector dimension, which a local in its body would prevent.
constexpr std::int64_t kLeastRow = 64;
/// A row of up to this length does no harm even if the whole local is shorter.
constexpr std::int64_t kHarmlessRow = 1 << 16;

/// The elements from `start` that one iteration keeps to.
struct Row {
  Polynomial start;
  Polynomial length;
  bool holds = true;
  const Buffer* buffer = nullptr;
};

class Shrinker {
 public:
  explicit Shrinker(Workspace& workspace) : workspace_(workspace), facts_(workspace.facts) {}

  void run(Block& block, const Buffers& confined_here) {
    const LiveRanges ranges = live_ranges(block);
    const std::vector<Buffers> confined =
        confined_to_statements(block, ranges, own_locals(facts_, block, ranges, confined_here, kLeastBytes));
    for (std::size_t position = 0; position < block.size(); ++position) {
      Stmt& stmt = block[position];
      auto* loop = stmt.as<For>();
      if (loop == nullptr) {
        for (Block* inner : blocks_of(stmt)) run(*inner, confined[position]);
      } else if (contains<For>(loop->body) && (!confined[position].empty() || contains<Local>(loop->body))) {
        const Facts::Scope scope(facts_, *loop);
        run(loop->body, confined[position]);
        shrink(*loop, stmt.place, confined[position]);
      }
    }
    drop_declarations(facts_, block, shrunk_);
  }

 private:
  using Rows = std::unordered_map<const Buffer*, std::optional<Row>>;

  void shrink(For& loop, const Place& place, const Buffers& confined) {
    if (confined.empty()) return;
    Rows rows;
    for (const Buffer* buffer : confined) rows[buffer];
    measure(loop.body, loop, Dependence::on_loop(loop), rows);
    Block declarations;
    for (const Buffer* buffer : confined) {
      std::optional<Row>& row = rows[buffer];
      if (!row || !row->holds) continue;
      row->buffer = workspace_.context.buffer(
          {buffer->name, buffer->type, BufferKind::Local, {workspace_.algebra.expr(row->length)}, buffer->slope});
      declarations.push_back({Local{row->buffer}, place});
      shrunk_.insert(buffer);
      workspace_.remark(place, buffer->name + " holds only the elements of one iteration of " + loop.variable->name);
    }
    move_to_rows(loop.body, rows);
    loop.body.insert(loop.body.begin(), declarations.begin(), declarations.end());
  }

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
                lengths.high >= kLeastRow &&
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
  BufferSet shrunk_;
};

}  // namespace

Block shrink_locals(Workspace& workspace, const Block& body) {
  Block result = body;
  Shrinker(workspace).run(result, {});
  return result;
}

}  // namespace lanewise::ir
