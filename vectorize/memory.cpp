// Loads and stores, each of the cheapest kind that its offsets allow:
//
//   x[i] + x[2 * i] + x[ids[i]]    ->    load(x, i) + shuffle(load(x, 2 * i), ...) + gather(x, 0, load(ids, i))

#include "ir/analysis/transposition.h"
#include "ir/error.h"
#include "vectorize/shuffles.h"
#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {
namespace {

using ir::AccessKind;
using ir::Expr;
using ir::Polynomial;

Value sum(Builder& make, Value a, Value b) {
  const ir::Type stored = a->type.element;
  const ir::Type computed = is_half(stored) ? ir::Type::F32 : stored;
  return make.cast(stored, make.apply(ir::Op::Add, {make.cast(computed, a), make.cast(computed, b)}));
}

}  // namespace

Value Vectorizer::active_lanes() {
  if (lanes_ == nullptr) return nullptr;
  if (lanes_->mask != nullptr || lanes_->count == nullptr) return lanes_->mask;
  return make_.prefix_mask(lanes_->count, lane_count());
}

Value Vectorizer::and_active(Value mask) {
  Value active = active_lanes();
  return active != nullptr ? make_.apply(ir::Op::And, {mask, active}) : mask;
}

/// The offset of the first lane's element. A private buffer holds each element once for every lane.
Value Vectorizer::first_offset(const ir::Buffer* buffer, const Polynomial& offset) {
  const bool is_private = lanes_ != nullptr && lanes_->shapes.is_private(buffer);
  return scalar(is_private ? offset * lane_count() : offset);
}

Value Vectorizer::element(const ir::Buffer* buffer, const Polynomial& offset) {
  return make_.load(Op::Load, buffers_.at(buffer), 1, {scalar(offset)});
}

bool Vectorizer::has_32_bit_length(const ir::Buffer& buffer) {
  return is_enabled(settings_, heuristics::technique::kNarrowing) &&
         facts_.fits_32_bits(facts_.algebra().length(buffer));
}

/// A scalar offset, and each lane's distance from it, in 32 bits if possible.
std::pair<Value, Value> Vectorizer::offset_and_distances(const ir::Buffer* buffer, Expr offset) {
  if (lanes_->shapes.is_private(buffer)) {
    Value rows = make_.apply(ir::Op::Mul, {vector(offset), vector(context_.integer(lane_count()))});
    return {make_.index(0), make_.apply(ir::Op::Add, {rows, make_.ramp(make_.index(0), lane_count())})};
  }
  const auto [varying, uniform] = lanes_->shapes.split(offset);
  Expr distances = facts_.algebra().expr(varying);
  // Indices that were loaded in 64 bits, and are then taken lane by lane, gain nothing from being packed.
  if (distances->op == ir::Op::Load && !settings_.fast_gather) return {scalar(uniform), vector(distances)};
  const bool narrows = is_enabled(settings_, heuristics::technique::kNarrowing);
  if (narrows && facts_.fits_32_bits(distances)) return {scalar(uniform), vector(lanes_->narrower.low_bits(distances))};
  // An offset that is in bounds is its own low bits, whatever its parts are.
  if (has_32_bit_length(*buffer)) return {make_.index(0), vector(lanes_->narrower.low_bits(offset))};
  return {scalar(uniform), vector(distances)};
}

Value Vectorizer::load(Expr expr, Form form) {
  const bool is_guarded = expr->op == ir::Op::If;
  Expr access = is_guarded ? expr->operand(1) : expr;
  if (access->buffer->is_variable) {
    Value now = read_variable(*access->buffer, form);
    return is_guarded ? make_.apply(ir::Op::Select, {natural(expr->operand(0)), now, make_.zero(now->type)}) : now;
  }
  Expr uniform_guard = context_.boolean(true);
  Expr varying_guard = uniform_guard;
  for (Expr part : is_guarded ? flatten(ir::Op::And, expr->operand(0)) : std::vector<Expr>{}) {
    Expr& guard = form == Form::Vector && varies(part) ? varying_guard : uniform_guard;
    guard = facts_.algebra().both(guard, part);
  }
  Value loaded = nullptr;
  if (form == Form::Scalar) {
    loaded = element(access->buffer, facts_.polynomial(access->operand(0)));
    report_access(access->line, *access->buffer, "load", {.kind = AccessKind::Uniform}, is_guarded);
  } else {
    loaded = vector_load(access, is_true(varying_guard) ? nullptr : vector(varying_guard));
  }
  if (!is_true(uniform_guard)) loaded = make_.guarded(scalar(uniform_guard), loaded, make_.zero(loaded->type));
  return make_.cast(expr->type, loaded);
}

/// Lanes outside `guard`, which may be null, are 0.
Value Vectorizer::vector_load(Expr load, Value guard) {
  const ir::Buffer* buffer = load->buffer;
  Expr offset = load->operand(0);
  const bool masked = (guard != nullptr || lanes_->mask != nullptr) && !is_always_inside(facts_, load);
  ir::AccessRules rules = target_.prices.rules;
  ir::Access access = classify_load(lanes_->shapes, lanes_->group, rules, load, masked);
  if (access.kind == AccessKind::Window && !has_32_bit_length(*buffer)) {
    rules.windows = false;
    access = classify_load(lanes_->shapes, lanes_->group, rules, load, masked);
  }
  report_access(load->line, *buffer, "load", access, masked);

  Value mask = masked || lanes_->count != nullptr ? active_lanes() : nullptr;
  if (masked && guard != nullptr) mask = and_active(guard);
  const auto read = [&](Op op, std::vector<Value> operands) {
    return make_.load(op, buffers_.at(buffer), lane_count(), std::move(operands));
  };
  const auto zeroed = [&](Value loaded) {
    return guard != nullptr ? make_.apply(ir::Op::Select, {guard, loaded, make_.zero(loaded->type)}) : loaded;
  };
  const auto zeroed_unless_masked = [&](Value loaded) { return masked ? loaded : zeroed(loaded); };
  switch (access.kind) {
    case AccessKind::Uniform: {
      Value same = make_.broadcast(element(buffer, lanes_->shapes.split(offset).second), lane_count());
      return zeroed(masked ? make_.guarded(make_.query(Op::Any, mask), same, make_.zero(same->type)) : same);
    }
    case AccessKind::Contiguous:
      // Where only the tail limits it, a load of the first lanes is cheaper than one under any mask.
      if (!masked && lanes_->count != nullptr) mask = make_.prefix_mask(lanes_->count, lane_count());
      return zeroed_unless_masked(read(Op::Load, {first_offset(buffer, facts_.polynomial(offset)), mask}));
    case AccessKind::Shuffled: return zeroed(shuffled_load(load, access));
    case AccessKind::Strided:
      return zeroed(read(Op::LoadStrided, {first_offset(buffer, facts_.polynomial(offset)), scalar(access.stride)}));
    case AccessKind::Window: {
      const auto [varying, uniform] = lanes_->shapes.split(offset);
      Value distances = vector(lanes_->narrower.low_bits(facts_.algebra().expr(varying)));
      Value window = read(Op::LoadWindow, {scalar(facts_.polynomial(facts_.algebra().length(*buffer))), scalar(uniform),
                                           distances, mask});
      window->immediate = access.window;
      window->descending = access.descending;
      return zeroed(window);
    }
    default: {
      const auto [start, distances] = offset_and_distances(buffer, offset);
      return zeroed_unless_masked(read(settings_.fast_gather ? Op::Gather : Op::LoadLanes, {start, distances, mask}));
    }
  }
}

Value Vectorizer::shuffled_load(Expr load, const ir::Access& access) {
  const Polynomial& first = facts_.polynomial(load->operand(0));
  std::vector<Partial> parts;
  for (const ir::Piece& piece : access.pieces) {
    if (piece.width == 1) {
      parts.push_back(
          {make_.broadcast(element(load->buffer, first + piece.start), lane_count()), in_position(piece.sources)});
    } else {
      Value start = first_offset(load->buffer, first + piece.start);
      parts.push_back({make_.load(Op::Load, buffers_.at(load->buffer), piece.width, {start}), piece.sources});
    }
  }
  return assemble(make_, std::move(parts));
}

void Vectorizer::lower(const ir::Store& store, const ir::Location& location) {
  if (store.buffer->is_variable) return assign_variable(store);
  const std::string_view action = store.adds ? "add" : "store";
  if (lanes_ != nullptr) {
    const bool masked = lanes_->mask != nullptr;
    const ir::Access access = classify_store(lanes_->shapes, lanes_->group, target_.prices.rules, store, masked);
    lower_vector_store(store, access);
    report_access(location.line, *store.buffer, action, access, masked);
    return;
  }
  const Buffer* buffer = buffers_.at(store.buffer);
  Value stored = make_.cast(buffer->element, scalar(store.value));
  Value offset = scalar(facts_.polynomial(store.offset));
  if (store.adds) stored = sum(make_, make_.load(Op::Load, buffer, 1, {offset}), stored);
  scopes_.add({Store{StoreKind::Contiguous, buffer, offset, stored}});
  report_access(location.line, *store.buffer, action, {.kind = AccessKind::Uniform}, false);
}

void Vectorizer::lower_vector_store(const ir::Store& store, const ir::Access& access) {
  const Buffer* buffer = buffers_.at(store.buffer);
  const Polynomial& offset = facts_.polynomial(store.offset);
  Value active = active_lanes();
  Value stored = make_.cast(buffer->element, vector(store.value));
  Store result{StoreKind::Contiguous, buffer, nullptr, stored};
  if (access.kind == AccessKind::Uniform && !store.adds) {
    result.offset = scalar(offset);
    result.value =
        make_.extract(stored, active != nullptr ? make_.query(Op::LastLane, active) : make_.index(lane_count() - 1));
  } else if (access.kind == AccessKind::Contiguous) {
    result.offset = first_offset(store.buffer, offset);
    result.mask = active;
    if (store.adds)
      result.value = sum(make_, make_.load(Op::Load, buffer, lane_count(), {result.offset, active}), stored);
  } else if (access.kind == AccessKind::Shuffled) {
    std::vector<int> reversed;
    for (int lane = lane_count() - 1; lane >= 0; --lane) reversed.push_back(lane);
    result.offset = first_offset(store.buffer, offset - (lane_count() - 1));
    result.value = make_.shuffle(std::move(reversed), {stored});
  } else if (access.kind == AccessKind::Strided) {
    result.kind = StoreKind::Strided;
    result.offset = first_offset(store.buffer, offset);
    result.spacing = scalar(access.stride);
  } else {
    result.kind = store.adds ? StoreKind::ScatterAdd : StoreKind::Scatter;
    std::tie(result.offset, result.spacing) = offset_and_distances(store.buffer, store.offset);
    result.mask = active;
  }
  scopes_.add({result});
}

void Vectorizer::lower_interleaved(const std::vector<const ir::Store*>& stores, const ir::Location& location) {
  const ir::Buffer* source = stores[0]->buffer;
  const Buffer* buffer = buffers_.at(source);
  const int lanes = lane_count();
  const int stride = static_cast<int>(stores.size());
  std::vector<Value> values;
  for (const ir::Store* store : stores) {
    values.push_back(define(buffer->name + "_channel", make_.cast(buffer->element, vector(store->value))));
    report_access(location.line, *source, "store", {.kind = AccessKind::Shuffled}, false);
  }
  for (int start = 0; start < stride * lanes; start += lanes) {
    std::vector<Partial> parts;
    parts.reserve(values.size());
    for (Value value : values) parts.push_back({value, std::vector<int>(lanes, -1)});
    for (int lane = 0; lane < lanes; ++lane) parts[(start + lane) % stride].sources[lane] = (start + lane) / stride;
    Value offset = first_offset(source, facts_.polynomial(stores[0]->offset) + start);
    scopes_.add({Store{StoreKind::Contiguous, buffer, offset, assemble(make_, std::move(parts))}});
  }
}

void Vectorizer::lower_transposing_copy(const ir::For& rows, const heuristics::LoopPlan& plan,
                                        const ir::Location& location) {
  const auto found = as_transposing_copy(facts_, rows);
  if (!found) throw ir::InternalError("a loop that was planned as a transposing copy is none");
  const ir::TransposingCopy& copy = *found;
  start_loop_report(*copy.columns, location);
  scopes_.add({Transpose{plan.lanes, buffers_.at(copy.load->buffer), scalar(copy.source), scalar(copy.source_stride),
                         buffers_.at(copy.store->buffer), scalar(copy.target), scalar(copy.target_stride),
                         scalar(facts_.polynomial(rows.end)), scalar(facts_.polynomial(copy.columns->end))}});
  if (reporting_) {
    report_.loops.back().accesses = {{location.line, copy.load->buffer->name, "load", "shuffled"},
                                     {location.line, copy.store->buffer->name, "store", "contiguous"}};
  }
  in_innermost_loop_ = false;
}

bool Vectorizer::lower_as_transpose(const ir::For& loop, const ir::Location& location) {
  const auto copy =
      lanes_ != nullptr && lanes_->mask == nullptr ? as_lane_transpose(lanes_->shapes, loop) : std::nullopt;
  if (!copy) return false;
  const int side = std::min(lane_count(), tile_side(copy->tile.buffer->type, target_.prices.rules.register_bytes,
                                                    typical_trips(facts_, loop)));
  Value lanes = lanes_->count != nullptr ? lanes_->count : make_.index(lane_count());
  Transpose tiles{side,
                  buffers_.at(copy->rows.buffer),
                  scalar(facts_.polynomial(copy->rows.offset)),
                  scalar(copy->stride),
                  buffers_.at(copy->tile.buffer),
                  first_offset(copy->tile.buffer, facts_.polynomial(copy->tile.offset)),
                  make_.index(lane_count()),
                  scalar(facts_.polynomial(loop.end)),
                  lanes};
  if (!copy->fills_tile) {
    std::swap(tiles.from, tiles.to);
    std::swap(tiles.from_offset, tiles.to_offset);
    std::swap(tiles.from_stride, tiles.to_stride);
    std::swap(tiles.rows, tiles.columns);
  }
  scopes_.add({tiles});
  report_access(location.line, *copy->rows.buffer, copy->fills_tile ? "load" : "store", {.kind = AccessKind::Shuffled},
                false);
  return true;
}

void Vectorizer::report_access(int line, const ir::Buffer& buffer, std::string_view action, const ir::Access& access,
                               bool masked) {
  if (!reporting_ || !(in_innermost_loop_ || lanes_ != nullptr)) return;
  constexpr std::array<std::string_view, 4> kDenseKinds{"uniform", "contiguous", "shuffled", "permuted"};
  std::string_view kind = action == "load" ? "gather" : "scatter";
  if (access.kind < AccessKind::Strided)
    kind = lanes_ == nullptr ? "scalar" : kDenseKinds[static_cast<std::size_t>(access.kind)];
  AccessReport entry{line, buffer.name, std::string(action), std::string(kind), masked, std::string(access.reason)};
  (in_innermost_loop_ ? report_.loops.back().accesses : outer_accesses_).push_back(std::move(entry));
}

}  // namespace lanewise::vectorize
