// A vector loop: its main loop, and what runs the iterations that are left.

#include <fmt/format.h>

#include <numeric>

#include "codegen/emitter.h"
#include "ir/analysis/work.h"
#include "ir/transform/simplifier.h"

namespace lanewise::codegen {

using heuristics::Tail;
using ir::Polynomial;

void Emitter::emit_vector_loop(const ir::For& loop, const heuristics::LoopPlan& plan) {
  const bool was_reporting = reporting_;
  const ir::Facts::Scope scope(facts_);
  facts_.assume(context_.make(ir::Op::Lt, {loop.begin, loop.end}));
  ir::LaneShapes shapes(facts_, loop);
  const VectorLoop vector{loop, plan, shapes, facts_.polynomial(loop.begin), facts_.algebra().trips(loop)};
  const ir::Interval length = trip_range(facts_, loop);
  const bool may_not_fill_a_vector = plan.tail == Tail::Overlapped && length.low < plan.lanes;
  if (!may_not_fill_a_vector && !plan.tests_length) {
    emit_long_loop(vector);
    reporting_ = was_reporting;
    return;
  }
  // Nothing may be written between the branches, so what they need comes first.
  const Text trips = scalar(vector.trips);
  const Text begin = scalar(vector.begin);
  const Text end = scalar(facts_.polynomial(loop.end));
  const auto if_at_least = [&](int least) { return fmt::format("if ({})", infix(trips, ">=", number(least)).text); };
  emit_braced(if_at_least(may_not_fill_a_vector ? plan.lanes : plan.lanes / 2), ScopeKind::Function,
              [&] { emit_long_loop(vector); });
  if (may_not_fill_a_vector) {
    emit_braced(plan.tests_length ? "else " + if_at_least(plan.lanes / 2) : "else", ScopeKind::Function, [&] {
      ir::LaneGroup group = group_of_loop(vector.begin, plan.lanes, 0);
      group.active = 0;
      emit_braced("", ScopeKind::Loop, [&] { emit_vector(vector, begin, group, trips); });
    });
  }
  if (plan.tests_length) emit_braced("else", ScopeKind::Function, [&] { emit_scalar_loop(loop, begin, end); });
  reporting_ = was_reporting;
}

void Emitter::emit_long_loop(const VectorLoop& vector) {
  const heuristics::LoopPlan& plan = vector.plan;
  const bool overlaps = plan.tail == Tail::Overlapped && plan.step() == plan.lanes;
  const Polynomial covered = vector.trips + (overlaps ? plan.lanes - 1 : 0);
  const Polynomial turns =
      facts_.polynomial(ir::Simplifier(facts_)(facts_.algebra().apply(ir::Op::FloorDiv, covered, plan.step())));
  if (!turns.is_zero()) emit_main_loop(vector, turns, overlaps);
  const Polynomial done = turns * plan.step();
  if (overlaps || done == vector.trips) return;
  if (vector.trips.is_constant()) {
    emit_constant_rest(vector, done.constant());
  } else {
    emit_varying_rest(vector, done);
  }
}

void Emitter::emit_main_loop(const VectorLoop& vector, const Polynomial& turns, bool overlaps) {
  const heuristics::LoopPlan& plan = vector.plan;
  const int lanes = plan.lanes * plan.unroll;
  const auto threads = plan_.threads.find(&vector.loop);
  if (threads == plan_.threads.end()) {
    const Polynomial stop = vector.begin + (overlaps ? vector.trips : turns * plan.step());
    emit_turns(vector, scalar(vector.begin), scalar(stop), lanes, plan.copies, overlaps);
    return;
  }
  const Text begin = scalar(vector.begin);
  emit_task(vector.loop, scalar(turns), threads->second.grain, [&](const Text& first, const Text& stop) {
    const auto start_of = [&](const Text& turn) {
      const Text offset = infix(number(plan.step()), "*", turn);
      return vector.begin.is_zero() ? offset : infix(begin, "+", offset);
    };
    emit_turns(vector, start_of(first), start_of(stop), lanes, plan.copies, overlaps);
  });
}

void Emitter::emit_constant_rest(const VectorLoop& vector, std::int64_t done) {
  const heuristics::LoopPlan& plan = vector.plan;
  const std::int64_t trips = vector.trips.constant();
  const bool overlaps = plan.tail == Tail::Overlapped;
  const std::int64_t stop = overlaps ? trips : trips - (trips % plan.lanes);
  if (plan.copies == 1 && stop - done > plan.lanes) {
    emit_turns(vector, scalar(vector.begin + done), scalar(vector.begin + stop), plan.lanes, 1, overlaps);
    done = stop;
  }
  for (; done < trips; done += plan.lanes) {
    const Polynomial first = vector.begin + (overlaps ? std::min(done, trips - plan.lanes) : done);
    ir::LaneGroup group = group_of_loop(first, plan.lanes, 0);
    if (!overlaps) group.active = static_cast<int>(std::min<std::int64_t>(plan.lanes, trips - done));
    const Text start = scalar(first);
    emit_braced("", ScopeKind::Loop, [&] {
      emit_vector(vector, start, group, group.is_whole() ? std::nullopt : std::optional(number(group.active)));
    });
  }
}

void Emitter::emit_varying_rest(const VectorLoop& vector, const Polynomial& done) {
  const heuristics::LoopPlan& plan = vector.plan;
  const Text begin = scalar(vector.begin + done);
  const Text end = scalar(vector.begin + vector.trips);
  if (plan.tail != Tail::Masked) return emit_turns(vector, begin, end, plan.lanes, 1, plan.tail == Tail::Overlapped);
  ir::LaneGroup group = group_of_loop(vector.begin, plan.lanes, plan.lanes);
  group.active = 0;
  if (plan.step() == plan.lanes) {
    emit_braced(fmt::format("if ({})", infix(begin, "<", end).text), ScopeKind::Loop,
                [&] { emit_vector(vector, begin, group, infix(end, "-", begin)); });
    return;
  }
  scopes_.open(ScopeKind::Loop);
  const Text next{scopes_.name_at(scopes_.innermost(), vector.loop.variable->name + "_next")};
  emit_vector(
      vector, next, group,
      call("minimum", {infix(end, "-", next), typed_literal(ir::Type::I64, static_cast<ir::Bits>(plan.lanes))}));
  scopes_.add(block(fmt::format("for (i64 {0} = {1}; {2}; {0} += {3})", next.text, begin.text,
                                infix(next, "<", end).text, plan.lanes),
                    scopes_.close()));
}

void Emitter::emit_turns(const VectorLoop& vector, const Text& begin, const Text& end, int lanes, int copies,
                         bool overlaps) {
  const int step = lanes * copies;
  const Text last = overlaps ? scalar(facts_.algebra().expr(vector.begin + vector.trips - lanes)).text : Text{};
  scopes_.open(ScopeKind::Loop);
  const bool is_plain = copies == 1 && !overlaps;
  const Text next{scopes_.name_at(scopes_.innermost(), vector.loop.variable->name + (is_plain ? "" : "_next"))};
  if (copies == 1) {
    const std::int64_t spacing =
        overlaps ? std::gcd(std::gcd(vector.trips.content(), vector.trips.constant()), step) : step;
    emit_vector(vector, overlaps ? call("minimum", {next, last}) : next, group_of_loop(vector.begin, lanes, spacing),
                std::nullopt, is_plain);
  }
  for (int offset = 0; copies > 1 && offset < step; offset += lanes) {
    emit_braced("", ScopeKind::Loop, [&] {
      emit_vector(vector, infix(next, "+", number(offset)), group_of_loop(vector.begin + offset, lanes, step),
                  std::nullopt);
    });
  }
  scopes_.add(block(
      fmt::format("for (i64 {0} = {1}; {2}; {0} += {3})", next.text, begin.text, infix(next, "<", end).text, step),
      scopes_.close()));
}

/// Writes the loop's body once, into the open scope, for the lanes from `first`.
void Emitter::emit_vector(const VectorLoop& vector, const Text& first, ir::LaneGroup group, std::optional<Text> count,
                          bool first_is_named) {
  const std::size_t level = scopes_.innermost();
  const Text variable = first_is_named ? first : define(level, vector.loop.variable->name, "i64", first);
  if (count && group.active == 0) count = define(level, "count", "i64", *count);
  const ir::Facts::Scope scope(facts_, vector.loop);
  Lanes lanes{vector.shapes, group, std::move(count), std::nullopt, Narrower(vector.shapes), level};
  lanes_ = &lanes;
  scopes_.bind(vector.loop.variable, Form::Scalar, {variable, level});
  emit_block(vector.loop.body);
  lanes_ = nullptr;
  reporting_ = false;
}

}  // namespace lanewise::codegen
