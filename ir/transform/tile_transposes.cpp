#include "ir/analysis/transposition.h"
#include "ir/transform/blocked.h"
#include "ir/transform/speculation.h"

namespace lanewise::ir {
namespace {

/// A block's rows use whole cache lines of the source, and its copies stay in the first cache.
constexpr std::int64_t kBlockRows = 16;
constexpr std::int64_t kBlockBytes = 16 << 10;
constexpr std::size_t kMaxLoads = 4;

/// The transposed loads that every iteration makes, ahead of any check.
std::vector<Expr> transposed_loads(Workspace& workspace, const For& rows, const For& columns) {
  Facts& facts = workspace.facts;
  const BufferSet written = buffers_changed(columns.body);
  std::vector<Expr> loads;
  std::unordered_set<Expr> seen;
  const std::function<void(Expr)> visit = [&](Expr node) {
    if (node->op == Op::If || (node->sources & kFromLoads) == 0 || !seen.insert(node).second) return;
    if (transposed_stride(facts, node, rows, columns) && !written.contains(node->buffer)) loads.push_back(node);
    for (Expr operand : node->operands()) visit(operand);
  };
  for (const Stmt& stmt : columns.body) {
    if (guards_accesses(stmt)) break;
    if (!blocks_of(stmt).empty()) continue;
    for (Expr expr : exprs_of(stmt)) visit(expr);
  }
  return loads;
}

Block tiled(Workspace& workspace, const For& rows, const For& columns, const std::vector<Expr>& loads,
            const Place& place) {
  Context& context = workspace.context;
  std::int64_t bytes = 0;
  for (Expr load : loads) bytes += size_of(load->type);
  const std::int64_t width = even_block_size(columns, kBlockBytes / kBlockRows / bytes);
  const Blocked row(workspace, rows, kBlockRows, place);
  const Blocked column(workspace, columns, width, place);
  Expr position =
      workspace.algebra.expr((Polynomial::of_atom(row.place()) * width) + Polynomial::of_atom(column.place()));

  Block each_block;
  Block body;
  Substitution from_copies(context);
  for (Expr load : loads) {
    const Buffer* copy = context.buffer(
        {load->buffer->name + "_transposed", load->type, BufferKind::Local, {context.integer(kBlockRows * width)}});
    each_block.push_back({Local{copy}, place});
    Expr element = context.variable("element", load->type, Role::Value);
    const Block fill{{Let{element, load}, place}, {Store{copy, position, element}, place}};
    append(each_block, row.over_places(column.over_places(fill)));
    Expr value = context.variable(load->name, load->type, Role::Value);
    body.push_back({Let{value, inherit(context.load(copy, position), load)}, place});
    from_copies.replace(load, value);
  }
  append(body, from_copies(columns.body));
  append(each_block, row.over_places(column.over_places(body)));
  return row.over_blocks(column.over_blocks(std::move(each_block)));
}

}  // namespace

Block tile_transposes(Workspace& workspace, const Block& body) {
  Facts& facts = workspace.facts;
  return rewrite_loops_upward(workspace, body, [&](const For& rows, const Place& place) -> std::optional<Block> {
    const std::vector<const For*> nest = rectangular_nest(rows);
    if (nest.size() < 2) return std::nullopt;
    const For& columns = *nest.back();
    const std::vector<Expr> loads = transposed_loads(workspace, rows, columns);
    if (loads.empty() || loads.size() > kMaxLoads || as_integer(columns.begin) != 0) return std::nullopt;
    if (!can_be_blocked(facts, rows) || !can_be_blocked(facts, columns)) return std::nullopt;
    if (workspace.must_keep_order(rows)) return std::nullopt;
    workspace.remark(place, loads[0]->buffer->name + " is read down its columns, so it is transposed in blocks first");
    // The loops between the two go around the blocks.
    return simplify(
        workspace, nested_in({nest.begin() + 1, nest.end() - 1}, tiled(workspace, rows, columns, loads, place), place));
  });
}

}  // namespace lanewise::ir
