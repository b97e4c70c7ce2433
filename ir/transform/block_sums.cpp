// block_sums j by 256 rows 8
//
//   for j < m {                                for j_block < m // 256 {
//     for i < n { s = reduce_sum(x[i, j]) }      local s_totals: f64[256]; clear it
//     y[j] = s                             =>    for i_block < n // 8, j < 256 { for i < 8 { s = ... }; s_totals[j] +=
//     s }
//   }                                            for j < 256 { y[256 * j_block + j] = s_totals[j] }
//                                              }

#include <fmt/core.h>

#include <algorithm>

#include "ir/transform/blocked.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

/// An `f64` total has no wider type to keep its error down, so it takes few rows only.
constexpr std::int64_t kMaxRowsOfDoubles = 1024;

Block rearranged(Workspace& workspace, const For& columns, const For& rows, std::int64_t width, std::int64_t block_rows,
                 const Location& location) {
  Context& context = workspace.context;
  const Blocked column(workspace, columns, width, location);
  const Blocked row(workspace, rows, block_rows, location);

  const std::vector<Reduction>& sums = columns.body[0].as<Fold>()->reductions;
  Block each_block;
  Block clear;
  Block add{{Fold{sums, row.over_positions(rows.body)}, location}};
  Block finish;
  Substitution from_totals(context);
  for (const Reduction& reduction : sums) {
    Expr sum = reduction.results[0];
    const Type wide = is_float(sum->type) ? Type::F64 : sum->type;
    const Buffer* totals = context.buffer({sum->name + "_totals", wide, BufferKind::Local, {context.integer(width)}});
    each_block.push_back({Local{totals}, location});
    clear.push_back({Store{totals, column.position(), context.constant(wide, 0)}, location});
    add.push_back({Store{totals, column.position(), context.cast(wide, sum), true}, location});
    Expr total = context.variable(sum->name, wide, Role::Value);
    finish.push_back({Let{total, context.load(totals, column.position())}, location});
    from_totals.replace(sum, context.cast(sum->type, total));
  }
  append(finish, from_totals(Block(columns.body.begin() + 1, columns.body.end())));
  append(each_block, column.over_positions(clear));
  append(each_block, row.over_blocks(column.over_positions(add)));
  append(each_block, column.over_positions(finish));
  return simplify(workspace, column.over_blocks(std::move(each_block)));
}

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& columns, const Location& location) {
    const Fold* fold = columns.body.empty() ? nullptr : columns.body[0].as<Fold>();
    const For* rows = fold != nullptr ? sole_loop(fold->body) : nullptr;
    if (rows == nullptr || feeds_outer_fold({columns.body[0]}))
      throw IllegalStep(label_of(columns) + " must start with a loop of sums");
    for (const For* loop : {&columns, rows}) require_blockable(workspace.facts, *loop);
    for (const Reduction& reduction : fold->reductions) {
      Expr result = reduction.results[0];
      if (!is_sum(reduction.kind) || result->type == Type::Bool)
        throw IllegalStep(result->name + " is not a sum of numbers");
      if (result->type == Type::F64 && reduction.kind == ReduceKind::Sum &&
          trip_range(workspace.facts, *rows).high > kMaxRowsOfDoubles)
        throw IllegalStep(fmt::format("a running f64 total of over {} rows would lose accuracy", kMaxRowsOfDoubles));
    }
    require_any_order(workspace, columns);
    return rearranged(workspace, columns, *rows, step.number("by").value_or(1), step.number("rows").value_or(1),
                      location);
  });
}

}  // namespace

const Verb& block_sums_verb() {
  static const auto& verb =
      *new Verb{"block_sums",
                "block_sums j by 256 rows 8",
                {{""}, {"by", Argument::Number, 1, 1, 2, 1 << 16}, {"rows", Argument::Number, 1, 1, 2, 256}},
                carry_out};
  return verb;
}

}  // namespace lanewise::ir
