#include "ir/analysis/independence.h"
#include "ir/analysis/transposition.h"
#include "ir/transform/blocked.h"

namespace lanewise::ir {
namespace {

/// Prefetchers follow about this many rows at once.
constexpr std::int64_t kStreams = 16;
constexpr std::int64_t kMaxBlockColumns = 1280;
/// Below these, whole columns stay in the cache or share their lines, and are summed in registers.
constexpr std::int64_t kLeastColumns = 256;
constexpr std::int64_t kLeastRows = 32;
constexpr double kLeastElements = 1 << 18;
/// An `f64` total has no wider type to keep its error down, so it takes few rows only.
constexpr std::int64_t kMaxRowsOfDoubles = 1024;

/// How many loads walk down a column; 0 if the nest is not worth rearranging.
std::int64_t column_loads(Facts& facts, const For& columns, const Fold& fold, const For& rows) {
  for (const For* loop : {&columns, &rows}) {
    if (as_integer(loop->begin) != 0 || !can_be_blocked(facts, *loop)) return 0;
  }
  const std::int64_t width = facts.range(columns.end).high;
  const std::int64_t height = facts.range(rows.end).high;
  if (width < kLeastColumns || height < kLeastRows ||
      static_cast<double>(width) * static_cast<double>(height) < kLeastElements)
    return 0;
  for (const Reduction& reduction : fold.reductions) {
    if (reduction.kind != ReduceKind::Sum || (reduction.results[0]->type == Type::F64 && height > kMaxRowsOfDoubles))
      return 0;
  }
  std::int64_t down = 0;
  bool any_across = false;
  for_each_node(rows.body, [&](Expr node) {
    down += transposed_stride(facts, node, columns, rows) ? 1 : 0;
    any_across = any_across || transposed_stride(facts, node, rows, columns);
  });
  return any_across ? 0 : down;
}

Block rearranged(Workspace& workspace, const For& columns, const For& rows, std::int64_t block_rows,
                 const Place& place) {
  Context& context = workspace.context;
  // Two blocks at least, for two threads.
  const std::int64_t width =
      even_block_size(columns, std::min(kMaxBlockColumns, ceil_div(as_integer(columns.end).value_or(kMaxSize), 2)));
  const Blocked column(workspace, columns, width, place);
  const Blocked row(workspace, rows, block_rows, place);

  const std::vector<Reduction>& sums = columns.body[0].as<Fold>()->reductions;
  Block each_block;
  Block clear;
  Block add{{Fold{sums, row.over_places(rows.body)}, place}};
  Block finish;
  Substitution from_totals(context);
  for (const Reduction& reduction : sums) {
    Expr sum = reduction.results[0];
    const Type wide = is_float(sum->type) ? Type::F64 : sum->type;
    const Buffer* totals = context.buffer({sum->name + "_totals", wide, BufferKind::Local, {context.integer(width)}});
    each_block.push_back({Local{totals}, place});
    clear.push_back({Store{totals, column.place(), context.constant(wide, 0)}, place});
    add.push_back({Store{totals, column.place(), context.cast(wide, sum), true}, place});
    Expr total = context.variable(sum->name, wide, Role::Value);
    finish.push_back({Let{total, context.load(totals, column.place())}, place});
    from_totals.replace(sum, context.cast(sum->type, total));
  }
  append(finish, from_totals(Block(columns.body.begin() + 1, columns.body.end())));
  append(each_block, column.over_places(clear));
  append(each_block, row.over_blocks(column.over_places(add)));
  append(each_block, column.over_places(finish));
  return simplify(workspace, column.over_blocks(std::move(each_block)));
}

}  // namespace

Block sum_in_memory_order(Workspace& workspace, const Block& body) {
  Facts& facts = workspace.facts;
  return rewrite_loops_upward(workspace, body, [&](const For& columns, const Place& place) -> std::optional<Block> {
    const Fold* fold = columns.body.empty() ? nullptr : columns.body[0].as<Fold>();
    const For* rows = fold != nullptr ? sole_loop(fold->body) : nullptr;
    if (rows == nullptr || contains<For>(rows->body) || feeds_outer_fold({columns.body[0]})) return std::nullopt;
    const std::int64_t loads = column_loads(facts, columns, *fold, *rows);
    if (loads == 0 || workspace.must_keep_order(columns)) return std::nullopt;
    workspace.remark(place,
                     "the sums over " + rows->variable->name + " take a few rows at a time, in the order of memory");
    return rearranged(workspace, columns, *rows, std::clamp<std::int64_t>(kStreams / loads, 4, 8), place);
  });
}

}  // namespace lanewise::ir
