#include "ir/analysis/transposition.h"

#include "ir/analysis/trips.h"
#include "ir/analysis/walk.h"

namespace lanewise::ir {
namespace {

constexpr std::int64_t kLeastSide = 8;

/// `offset` as `{stride, start}`, if it is `start + stride * across + along`.
std::optional<std::pair<Polynomial, Polynomial>> as_grid(Facts& facts, Expr offset, Expr along, Expr across) {
  Dependence moves(along);
  moves.add(across);
  const auto [step, rest] = facts.polynomial(offset).split(along);
  auto grid = rest.split(across);
  const bool is_grid = step == Polynomial(1) && grid.first.partition(moves).first.is_zero() &&
                       grid.second.partition(moves).first.is_zero();
  return is_grid ? std::optional(std::move(grid)) : std::nullopt;
}

}  // namespace

std::optional<Polynomial> transposed_stride(Facts& facts, Expr load, const For& rows, const For& columns) {
  if (load->op != Op::Load || load->type == Type::Bool || !is_index_like(load->operand(0))) return std::nullopt;
  if (typical_trips(facts, rows) < kLeastSide || typical_trips(facts, columns) < kLeastSide) return std::nullopt;
  const auto grid = as_grid(facts, load->operand(0), rows.variable, columns.variable);
  if (!grid || (grid->first.is_constant() && grid->first.constant() < kLeastSide)) return std::nullopt;
  return grid->first;
}

std::optional<TransposingCopy> as_transposing_copy(Facts& facts, const For& rows) {
  const For* columns = sole_loop(rows.body);
  if (columns == nullptr || columns->body.empty() || columns->body.size() > 2) return std::nullopt;
  const auto* store = columns->body.back().as<Store>();
  if (store == nullptr || store->adds || as_integer(rows.begin) != 0 || as_integer(columns->begin) != 0)
    return std::nullopt;
  const auto* let = columns->body.front().as<Let>();
  if (columns->body.size() == 2 && (let == nullptr || let->variable != store->value)) return std::nullopt;
  Expr load = let != nullptr ? let->value : store->value;
  if (Dependence(rows.variable)(columns->end) || !transposed_stride(facts, load, rows, *columns) ||
      load->buffer == store->buffer)
    return std::nullopt;
  if (!is_index_like(store->offset)) return std::nullopt;
  const auto source = as_grid(facts, load->operand(0), rows.variable, columns->variable);
  const auto target = as_grid(facts, store->offset, columns->variable, rows.variable);
  if (!source || !target || !facts.proves_at_most(columns->end, facts.algebra().expr(target->first)))
    return std::nullopt;
  return TransposingCopy{columns, store, load, source->second, source->first, target->second, target->first};
}

}  // namespace lanewise::ir
