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

/// The load and the store of a body that only copies an element; or nulls.
std::pair<Expr, const Store*> as_copy(const Block& body) {
  const auto* store = body.empty() || body.size() > 2 ? nullptr : body.back().as<Store>();
  if (store == nullptr || store->adds) return {};
  const auto* let = body.front().as<Let>();
  if (body.size() == 2 && (let == nullptr || let->variable != store->value)) return {};
  Expr load = let != nullptr ? let->value : store->value;
  if (load->op != Op::Load || load->type == Type::Bool || load->buffer == store->buffer) return {};
  return {load, store};
}

}  // namespace

std::optional<LaneTranspose> as_lane_transpose(LaneShapes& shapes, const For& loop) {
  const auto [load, store] = as_copy(loop.body);
  if (load == nullptr || as_integer(loop.begin) != 0 ||
      shapes.is_private(load->buffer) == shapes.is_private(store->buffer))
    return std::nullopt;
  Facts& facts = shapes.facts();
  LaneTranspose copy{.tile = {store->buffer, store->offset},
                     .rows = {load->buffer, load->operand(0)},
                     .fills_tile = shapes.is_private(store->buffer)};
  if (!copy.fills_tile) std::swap(copy.tile, copy.rows);
  const auto tile = as_grid(facts, copy.tile.offset, loop.variable, shapes.variable());
  const auto rows = as_grid(facts, copy.rows.offset, loop.variable, shapes.variable());
  if (!tile || !rows || shapes.varies(copy.tile.offset) || typical_trips(facts, loop) < kLeastSide) return std::nullopt;
  if (rows->first.is_constant() && rows->first.constant() > -kLeastSide && rows->first.constant() < kLeastSide)
    return std::nullopt;
  const auto varies = [&](Expr atom) { return shapes.varies(atom); };
  if (!rows->first.partition(varies).first.is_zero() || !rows->second.partition(varies).first.is_zero())
    return std::nullopt;
  copy.tile.offset = facts.algebra().expr(tile->second);
  copy.rows.offset = facts.algebra().expr(facts.polynomial(copy.rows.offset).split(loop.variable).second);
  copy.stride = rows->first;
  return copy;
}

std::optional<Polynomial> transposed_stride(Facts& facts, Expr load, const For& rows, const For& columns) {
  if (load->op != Op::Load || load->type == Type::Bool || !is_index_like(load->operand(0))) return std::nullopt;
  if (typical_trips(facts, rows) < kLeastSide || typical_trips(facts, columns) < kLeastSide) return std::nullopt;
  const auto grid = as_grid(facts, load->operand(0), rows.variable, columns.variable);
  if (!grid || (grid->first.is_constant() && grid->first.constant() < kLeastSide)) return std::nullopt;
  return grid->first;
}

std::optional<TransposingCopy> as_transposing_copy(Facts& facts, const For& rows) {
  const For* columns = sole_loop(rows.body);
  if (columns == nullptr || rows.variable->is_ordered || columns->variable->is_ordered) return std::nullopt;
  const auto [load, store] = as_copy(columns->body);
  if (store == nullptr || as_integer(rows.begin) != 0 || as_integer(columns->begin) != 0) return std::nullopt;
  if (Dependence(rows.variable)(columns->end) || !transposed_stride(facts, load, rows, *columns)) return std::nullopt;
  if (!is_index_like(store->offset)) return std::nullopt;
  const auto source = as_grid(facts, load->operand(0), rows.variable, columns->variable);
  const auto target = as_grid(facts, store->offset, columns->variable, rows.variable);
  if (!source || !target || !facts.proves_at_most(columns->end, facts.algebra().expr(target->first)))
    return std::nullopt;
  return TransposingCopy{columns, store, load, source->second, source->first, target->second, target->first};
}

}  // namespace lanewise::ir
