// A vector loop: its main loop, and the tail that runs the iterations that are left. With 8 lanes and a masked tail:
//
//   for i < 20 { y[i] = x[i] }    ->    for i in [0, 16) by 8 { store(y, i, load(x, i)) }
//                                       store(y, 16, load(x, 16, prefix_mask(4))) where prefix_mask(4)

#include <numeric>

#include "ir/analysis/trips.h"
#include "ir/transform/simplifier.h"
#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {

using heuristics::Tail;
using ir::Polynomial;

void Vectorizer::lower_vector_loop(const ir::For& loop, const heuristics::LoopPlan& plan) {
  const bool was_reporting = reporting_;
  const ir::Facts::Scope scope(facts_);
  facts_.assume(context_.make(ir::Op::Lt, {loop.begin, loop.end}));
  ir::LaneShapes shapes(facts_, loop);
  const VectorLoop vector{loop, plan, shapes, facts_.polynomial(loop.begin), facts_.algebra().trips(loop)};
  const ir::Interval length = trip_range(facts_, loop);
  const bool may_not_fill_a_vector = plan.tail == Tail::Overlapped && length.low < plan.lanes;
  if (!may_not_fill_a_vector && !plan.tests_length) {
    lower_long_loop(vector);
    reporting_ = was_reporting;
    return;
  }
  Value trips = scalar(vector.trips);
  Value begin = scalar(vector.begin);
  Value end = scalar(facts_.polynomial(loop.end));
  const auto at_least = [&](int least) { return make_.apply(ir::Op::Ge, {trips, make_.index(least)}); };
  If choice{at_least(may_not_fill_a_vector ? plan.lanes : plan.lanes / 2),
            in_scope(ScopeKind::Function, [&] { lower_long_loop(vector); })};
  Block* shorter = &choice.else_body;
  if (may_not_fill_a_vector) {
    ir::LaneGroup group = group_of_loop(vector.begin, plan.lanes, 0);
    group.active = 0;
    Block partial = in_scope(ScopeKind::Function, [&] { scopes_.add_all(lone_vector(vector, begin, group, trips)); });
    if (plan.tests_length) {
      shorter->push_back(scopes_.located({If{at_least(plan.lanes / 2), std::move(partial)}}));
      shorter = &shorter->back().as<If>()->else_body;
    } else {
      *shorter = std::move(partial);
    }
  }
  if (plan.tests_length) *shorter = in_scope(ScopeKind::Function, [&] { lower_scalar_loop(loop, begin, end); });
  scopes_.add({std::move(choice)});
  reporting_ = was_reporting;
}

void Vectorizer::lower_long_loop(const VectorLoop& vector) {
  const heuristics::LoopPlan& plan = vector.plan;
  const bool overlaps = plan.tail == Tail::Overlapped && plan.step() == plan.lanes;
  const Polynomial covered = vector.trips + (overlaps ? plan.lanes - 1 : 0);
  const Polynomial steps =
      facts_.polynomial(ir::Simplifier(facts_)(facts_.algebra().apply(ir::Op::FloorDiv, covered, plan.step())));
  if (!steps.is_zero()) add_main_loop(vector, steps, overlaps);
  const Polynomial done = steps * plan.step();
  if (overlaps || done == vector.trips) return;
  if (vector.trips.is_constant()) {
    add_constant_tail(vector, done.constant());
  } else {
    add_varying_tail(vector, done);
  }
}

void Vectorizer::add_main_loop(const VectorLoop& vector, const Polynomial& steps, bool overlaps) {
  const heuristics::LoopPlan& plan = vector.plan;
  const int lanes = plan.lanes * plan.unroll;
  Value begin = scalar(vector.begin);
  const auto threads = plan_.threads.find(&vector.loop);
  if (threads == plan_.threads.end()) {
    Value end = scalar(vector.begin + (overlaps ? vector.trips : steps * plan.step()));
    add_whole_vectors(vector, begin, end, lanes, plan.copies, overlaps);
    return;
  }
  const auto start_of = [&](Value step) {
    return make_.offset(begin, make_.apply(ir::Op::Mul, {make_.index(plan.step()), step}));
  };
  add_tasks(vector.loop, scalar(steps), threads->second.grain, [&](Value first, Value stop) {
    add_whole_vectors(vector, start_of(first), start_of(stop), lanes, plan.copies, overlaps);
  });
}

void Vectorizer::add_constant_tail(const VectorLoop& vector, std::int64_t done) {
  const heuristics::LoopPlan& plan = vector.plan;
  const std::int64_t trips = vector.trips.constant();
  const bool overlaps = plan.tail == Tail::Overlapped;
  const std::int64_t stop = overlaps ? trips : trips - (trips % plan.lanes);
  if (plan.copies == 1 && stop - done > plan.lanes) {
    Value begin = scalar(vector.begin + done);
    add_whole_vectors(vector, begin, scalar(vector.begin + stop), plan.lanes, 1, overlaps);
    done = stop;
  }
  for (; done < trips; done += plan.lanes) {
    const Polynomial first = vector.begin + (overlaps ? std::min(done, trips - plan.lanes) : done);
    ir::LaneGroup group = group_of_loop(first, plan.lanes, 0);
    if (!overlaps) group.active = static_cast<int>(std::min<std::int64_t>(plan.lanes, trips - done));
    Value count = group.is_whole() ? nullptr : make_.index(group.active);
    scopes_.add({Scope{lone_vector(vector, scalar(first), group, count)}});
  }
}

void Vectorizer::add_varying_tail(const VectorLoop& vector, const Polynomial& done) {
  const heuristics::LoopPlan& plan = vector.plan;
  Value begin = scalar(vector.begin + done);
  Value end = scalar(vector.begin + vector.trips);
  if (plan.tail != Tail::Masked) {
    add_whole_vectors(vector, begin, end, plan.lanes, 1, plan.tail == Tail::Overlapped);
    return;
  }
  ir::LaneGroup group = group_of_loop(vector.begin, plan.lanes, plan.lanes);
  group.active = 0;
  const auto left_from = [&](Value first) { return make_.apply(ir::Op::Sub, {end, first}); };
  if (plan.step() == plan.lanes) {
    scopes_.add({If{make_.apply(ir::Op::Lt, {begin, end}), lone_vector(vector, begin, group, left_from(begin))}});
    return;
  }
  add_loop(vector.loop, vector.loop.variable->name, begin, end, plan.lanes, [&](Value first) {
    lower_body(vector, first, group, make_.apply(ir::Op::Min, {left_from(first), make_.index(plan.lanes)}));
  });
}

void Vectorizer::add_whole_vectors(const VectorLoop& vector, Value begin, Value end, int lanes, int copies,
                                   bool overlaps) {
  const int step = lanes * copies;
  Value last = overlaps ? scalar(vector.begin + vector.trips - lanes) : nullptr;
  const bool is_plain = copies == 1 && !overlaps;
  add_loop(vector.loop, vector.loop.variable->name + (is_plain ? "" : "_next"), begin, end, step, [&](Value next) {
    if (is_plain) {
      lower_body(vector, next, group_of_loop(vector.begin, lanes, step), nullptr);
    } else if (copies == 1) {
      const std::int64_t spacing = std::gcd(std::gcd(vector.trips.content(), vector.trips.constant()), step);
      lower_body(vector, define(vector.loop.variable->name, make_.apply(ir::Op::Min, {next, last})),
                 group_of_loop(vector.begin, lanes, spacing), nullptr);
    } else {
      for (int offset = 0; offset < step; offset += lanes) {
        const ir::LaneGroup group = group_of_loop(vector.begin + offset, lanes, step);
        scopes_.add({Scope{lone_vector(vector, make_.offset(next, make_.index(offset)), group, nullptr)}});
      }
    }
  });
}

/// The loop's body for just the lanes from `first`.
Block Vectorizer::lone_vector(const VectorLoop& vector, Value first, ir::LaneGroup group, Value count) {
  return in_scope(ScopeKind::Loop,
                  [&] { lower_body(vector, define(vector.loop.variable->name, first), group, count); });
}

/// Adds the loop's body once to the open scope, which binds `variable` to the iteration of the first lane.
void Vectorizer::lower_body(const VectorLoop& vector, Value variable, ir::LaneGroup group, Value count) {
  if (count != nullptr && group.active == 0) count = define("count", count);
  const ir::Facts::Scope scope(facts_, vector.loop);
  Lanes lanes{vector.shapes, group, count, nullptr, Narrower(vector.shapes), scopes_.innermost()};
  lanes_ = &lanes;
  scopes_.bind(vector.loop.variable, Form::Scalar, variable);
  lower_block(vector.loop.body);
  lanes_ = nullptr;
  reporting_ = false;
}

}  // namespace lanewise::vectorize
