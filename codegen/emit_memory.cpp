// Loads and stores.

#include <fmt/format.h>

#include "codegen/emitter.h"
#include "ir/analysis/transposition.h"
#include "ir/error.h"

namespace lanewise::codegen {
namespace {

using ir::AccessKind;
using ir::Expr;
using ir::Op;
using ir::Polynomial;
using ir::Type;

Text shuffle(const std::vector<int>& sources, const std::vector<Text>& vectors) {
  return call(fmt::format("shuffle<{}>", fmt::join(sources, ", ")), vectors);
}

Text sum(Type type, const Text& a, const Text& b) {
  if (is_half(type)) return cast_to(type, infix(cast_to(Type::F32, a), "+", cast_to(Type::F32, b)));
  return infix(a, "+", b);
}

/// Lanes gathered so far: those that `sources` marks, at their places in `text`.
struct Partial {
  Text text;
  int width;
  std::vector<int> sources;
};

Partial in_place(const Partial& part) {
  const int lanes = static_cast<int>(part.sources.size());
  Partial placed{part.text, lanes, part.sources};
  for (int lane = 0; lane < lanes; ++lane) placed.sources[lane] = part.sources[lane] < 0 ? -1 : lane;
  if (part.width != lanes || placed.sources != part.sources) placed.text = shuffle(part.sources, {part.text});
  return placed;
}

Partial joined(Partial a, Partial b) {
  if (a.width != b.width) std::tie(a, b) = std::pair(in_place(a), in_place(b));
  for (std::size_t lane = 0; lane < a.sources.size(); ++lane) {
    if (b.sources[lane] >= 0) a.sources[lane] = a.width + b.sources[lane];
  }
  Partial both = in_place(a);
  both.text = shuffle(a.sources, {a.text, b.text});
  return both;
}

/// One vector with every part's lanes in their places.
Text assembled(std::vector<Partial> parts) {
  std::erase_if(parts, [](const Partial& part) { return std::ranges::max(part.sources) < 0; });
  while (parts.size() > 1) {
    parts.push_back(joined(parts[0], parts[1]));
    parts.erase(parts.begin(), parts.begin() + 2);
  }
  return in_place(parts[0]).text;
}

}  // namespace

std::optional<Text> Emitter::active_lanes() const {
  if (lanes_ == nullptr) return std::nullopt;
  if (lanes_->mask || !lanes_->count) return lanes_->mask;
  return call(fmt::format("Mask<{}>::first", lane_count()), {*lanes_->count});
}

/// The address of the first lane's element. A private buffer holds each element once for every lane.
Text Emitter::address(const ir::Buffer* buffer, const Polynomial& offset) {
  const bool is_private = lanes_ != nullptr && lanes_->shapes.is_private(buffer);
  const Text& base = buffers_.at(buffer);
  return offset.is_zero() ? base : infix(base, "+", scalar(is_private ? offset * lane_count() : offset));
}

bool Emitter::has_32_bit_length(const ir::Buffer& buffer) {
  return is_enabled(settings_, heuristics::technique::kNarrowing) &&
         facts_.fits_32_bits(facts_.algebra().length(buffer));
}

/// An address, and each lane's distance from it, in 32 bits if possible.
std::pair<Text, Text> Emitter::base_and_offsets(const ir::Buffer* buffer, Expr offset) {
  if (lanes_->shapes.is_private(buffer)) {
    const Text lane_numbers = call(type_name(Type::I64, lane_count()) + "::arange", {number(0), number(1)});
    return {buffers_.at(buffer), infix(infix(vector(offset).text, "*", number(lane_count())), "+", lane_numbers)};
  }
  const auto [varying, uniform] = lanes_->shapes.split(offset);
  Expr distances = facts_.algebra().expr(varying);
  // Indices that were loaded in 64 bits, and are then taken lane by lane, gain nothing from being packed.
  if (distances->op == ir::Op::Load && !settings_.fast_gather)
    return {address(buffer, uniform), vector(distances).text};
  const bool narrows = is_enabled(settings_, heuristics::technique::kNarrowing);
  if (narrows && facts_.fits_32_bits(distances))
    return {address(buffer, uniform), vector(lanes_->narrower.low_bits(distances)).text};
  // An offset that is in bounds is its own low bits, whatever its parts are.
  if (has_32_bit_length(*buffer)) return {buffers_.at(buffer), vector(lanes_->narrower.low_bits(offset)).text};
  return {address(buffer, uniform), vector(distances).text};
}

Text Emitter::load(Expr expr, Form form) {
  Expr access = expr->op == Op::If ? expr->operand(1) : expr;
  const Type stored = storage_type(expr->type);
  Expr uniform_guard = context_.boolean(true);
  Expr varying_guard = uniform_guard;
  for (Expr part : expr->op == Op::If ? flatten(Op::And, expr->operand(0)) : std::vector<Expr>{}) {
    Expr& guard = form == Form::Vector && varies(part) ? varying_guard : uniform_guard;
    guard = facts_.algebra().both(guard, part);
  }
  Text loaded;
  Text zero = typed_literal(stored, 0);
  if (form == Form::Scalar) {
    loaded = subscript(buffers_.at(access->buffer), scalar(facts_.polynomial(access->operand(0))));
    report_access(access->line, *access->buffer, "load", {.kind = AccessKind::Uniform}, expr != access);
  } else {
    loaded = vector_load(access, is_true(varying_guard) ? std::nullopt : std::optional(vector(varying_guard).text));
    zero = call(type_name(stored, lane_count()), {zero});
  }
  if (!is_true(uniform_guard)) loaded = conditional(scalar(uniform_guard).text, loaded, zero);
  return stored == expr->type ? loaded : cast_to(Type::Bool, loaded);
}

/// Lanes outside `guard` are 0.
Text Emitter::vector_load(Expr load, const std::optional<Text>& guard) {
  const ir::Buffer* buffer = load->buffer;
  Expr offset = load->operand(0);
  const std::string type = type_name(storage_type(load->type), lane_count());
  const bool masked = (guard || lanes_->mask) && !is_always_inside(facts_, load);
  ir::AccessRules rules = target_.prices.rules;
  ir::Access access = classify_load(lanes_->shapes, lanes_->group, rules, load, masked);
  if (access.kind == AccessKind::Window && !has_32_bit_length(*buffer)) {
    rules.windows = false;
    access = classify_load(lanes_->shapes, lanes_->group, rules, load, masked);
  }
  report_access(load->line, *buffer, "load", access, masked);

  std::optional<Text> mask = active_lanes();
  if (masked && guard) mask = mask ? infix(*guard, "&", *mask) : *guard;
  const auto with_mask = [&](std::vector<Text> arguments) {
    if (mask && (masked || lanes_->count)) arguments.push_back(*mask);
    return arguments;
  };
  const Text zero = call(type, {typed_literal(storage_type(load->type), 0)});
  const auto zeroed = [&](const Text& loaded) { return guard ? call("select", {*guard, loaded, zero}) : loaded; };
  const auto zeroed_unless_masked = [&](const Text& loaded) { return masked ? loaded : zeroed(loaded); };
  switch (access.kind) {
    case AccessKind::Uniform: {
      const Text element = call(type, {subscript(buffers_.at(buffer), scalar(lanes_->shapes.split(offset).second))});
      return zeroed(masked && mask ? conditional(call("any", {*mask}), element, zero) : element);
    }
    case AccessKind::Contiguous: {
      const Text start = address(buffer, facts_.polynomial(offset));
      return zeroed_unless_masked(
          call(type + "::loadu", !masked && lanes_->count ? std::vector{start, *lanes_->count} : with_mask({start})));
    }
    case AccessKind::Shuffled: return zeroed(shuffled_load(load, access));
    case AccessKind::Strided:
      return zeroed(call(fmt::format("load_strided<{}>", lane_count()),
                         {address(buffer, facts_.polynomial(offset)), scalar(access.stride)}));
    case AccessKind::Window: {
      const auto [varying, uniform] = lanes_->shapes.split(offset);
      const Text distances = vector(lanes_->narrower.low_bits(facts_.algebra().expr(varying))).text;
      const std::string function = fmt::format("gather_near<{}{}>", access.window, access.descending ? ", true" : "");
      return zeroed(
          call(function, with_mask({buffers_.at(buffer), scalar(facts_.polynomial(facts_.algebra().length(*buffer))),
                                    scalar(uniform), distances})));
    }
    default: {
      const auto [base, offsets] = base_and_offsets(buffer, offset);
      return zeroed_unless_masked(call(settings_.fast_gather ? "gather" : "load_lanes", with_mask({base, offsets})));
    }
  }
}

Text Emitter::shuffled_load(Expr load, const ir::Access& access) {
  const Type stored = storage_type(load->type);
  const Polynomial& first = facts_.polynomial(load->operand(0));
  std::vector<Partial> parts;
  for (const ir::Piece& piece : access.pieces) {
    if (piece.width == 1) {
      const Text element = subscript(buffers_.at(load->buffer), scalar(first + piece.start));
      Partial part{call(type_name(stored, lane_count()), {element}), lane_count(), piece.sources};
      parts.push_back({part.text, part.width, in_place(part).sources});
    } else {
      parts.push_back({call(type_name(stored, piece.width) + "::loadu", {address(load->buffer, first + piece.start)}),
                       piece.width, piece.sources});
    }
  }
  return assembled(std::move(parts));
}

void Emitter::emit(const ir::Store& store, const ir::Place& place) {
  const std::string_view action = store.adds ? "add" : "store";
  if (lanes_ != nullptr) {
    const ir::Access access =
        classify_store(lanes_->shapes, lanes_->group, target_.prices.rules, store, lanes_->mask.has_value());
    emit_vector_store(store, access);
    report_access(place.line, *store.buffer, action, access, lanes_->mask.has_value());
    return;
  }
  const Text stored = scalar(store.value).text;
  const Text element = subscript(buffers_.at(store.buffer), scalar(facts_.polynomial(store.offset)));
  scopes_.add({fmt::format("{} = {};", element.text,
                           store.adds ? sum(store.buffer->type, element, stored).text : stored.text)});
  report_access(place.line, *store.buffer, action, {.kind = AccessKind::Uniform}, false);
}

void Emitter::emit_vector_store(const ir::Store& store, const ir::Access& access) {
  const Type type = store.buffer->type;
  const Polynomial& offset = facts_.polynomial(store.offset);
  const auto active = active_lanes();
  const auto add = [&](const Text& statement) { scopes_.add({statement.text + ";"}); };
  Text stored = vector(store.value).text;
  if (type == Type::Bool) stored = cast_to(Type::U8, stored);
  if (access.kind == AccessKind::Uniform && !store.adds) {
    const Text winner = active ? call("last_lane", {*active}) : number(lane_count() - 1);
    add(infix(subscript(buffers_.at(store.buffer), scalar(offset)), "=", subscript(stored, winner)));
  } else if (access.kind == AccessKind::Contiguous) {
    std::vector<Text> where{address(store.buffer, offset)};
    if (active) where.push_back(lanes_->mask ? *active : lanes_->count.value_or(Text{}));
    add(member(store.adds ? sum(type, call(type_name(type, lane_count()) + "::loadu", where), stored) : stored, "store",
               where));
  } else if (access.kind == AccessKind::Shuffled) {
    std::vector<int> reversed;
    for (int lane = lane_count() - 1; lane >= 0; --lane) reversed.push_back(lane);
    add(member(shuffle(reversed, {stored}), "store", {address(store.buffer, offset - (lane_count() - 1))}));
  } else if (access.kind == AccessKind::Strided) {
    add(call("store_strided", {address(store.buffer, offset), scalar(access.stride), stored}));
  } else {
    const auto [base, offsets] = base_and_offsets(store.buffer, store.offset);
    add(call(store.adds ? "scatter_add" : "scatter",
             active ? std::vector{base, offsets, stored, *active} : std::vector{base, offsets, stored}));
  }
}

void Emitter::emit_interleaved(const std::vector<const ir::Store*>& stores, const ir::Place& place) {
  const ir::Buffer* buffer = stores[0]->buffer;
  const int lanes = lane_count();
  const int stride = static_cast<int>(stores.size());
  std::vector<Text> values;
  for (const ir::Store* store : stores) {
    Text value = vector(store->value).text;
    if (buffer->type == Type::Bool) value = cast_to(Type::U8, value);
    values.push_back(define(scopes_.innermost(), "part", type_name(storage_type(buffer->type), lanes), value));
    report_access(place.line, *buffer, "store", {.kind = AccessKind::Shuffled}, false);
  }
  for (int start = 0; start < stride * lanes; start += lanes) {
    std::vector<Partial> parts;
    parts.reserve(values.size());
    for (const Text& value : values) parts.push_back({value, lanes, std::vector<int>(lanes, -1)});
    for (int lane = 0; lane < lanes; ++lane) parts[(start + lane) % stride].sources[lane] = (start + lane) / stride;
    const Text target = address(buffer, facts_.polynomial(stores[0]->offset) + start);
    scopes_.add({member(assembled(std::move(parts)), "store", {target}).text + ";"});
  }
}

void Emitter::emit_transposing_copy(const ir::For& rows, const heuristics::LoopPlan& plan, const ir::Place& place) {
  const auto found = as_transposing_copy(facts_, rows);
  if (!found) throw ir::InternalError("a loop that was planned as a transposing copy is none");
  const ir::TransposingCopy& copy = *found;
  start_loop_report(*copy.columns, place);
  const auto count = [&](const ir::For& loop) { return scalar(facts_.polynomial(loop.end)); };
  const Text statement =
      call(fmt::format("transpose_copy<{}>", plan.lanes),
           {address(copy.load->buffer, copy.source), scalar(copy.source_stride),
            address(copy.store->buffer, copy.target), scalar(copy.target_stride), count(rows), count(*copy.columns)});
  scopes_.add({statement.text + ";"});
  if (reporting_) {
    report_.loops.back().accesses = {{place.line, copy.load->buffer->name, "load", "shuffled"},
                                     {place.line, copy.store->buffer->name, "store", "contiguous"}};
  }
  in_innermost_loop_ = false;
}

void Emitter::report_access(int line, const ir::Buffer& buffer, std::string_view action, const ir::Access& access,
                            bool masked) {
  if (!reporting_ || !(in_innermost_loop_ || lanes_ != nullptr)) return;
  constexpr std::array<std::string_view, 4> kDenseKinds{"uniform", "contiguous", "shuffled", "permuted"};
  std::string_view kind = action == "load" ? "gather" : "scatter";
  if (access.kind < AccessKind::Strided)
    kind = lanes_ == nullptr ? "scalar" : kDenseKinds[static_cast<std::size_t>(access.kind)];
  AccessReport entry{line, buffer.name, std::string(action), std::string(kind), masked, std::string(access.reason)};
  (in_innermost_loop_ ? report_.loops.back().accesses : outer_accesses_).push_back(std::move(entry));
}

}  // namespace lanewise::codegen
