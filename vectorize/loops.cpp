// Scalar loops, and sharing loops among threads.

#include <fmt/format.h>

#include "ir/analysis/trips.h"
#include "ir/printer.h"
#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {
namespace {

using heuristics::LoopPlan;
using heuristics::Rule;
using heuristics::Tail;

std::string_view name_of(Rule rule) {
  constexpr std::array<std::string_view, 5> kNames{"", "non_contiguous", "short_dimension", "disabled", "ordered"};
  return kNames[static_cast<std::size_t>(rule)];
}

std::string_view name_of(Tail tail) {
  constexpr std::array<std::string_view, 3> kNames{"none", "masked", "overlapped"};
  return kNames[static_cast<std::size_t>(tail)];
}

std::string describe(const ir::For& loop, const ir::Location& location, const LoopPlan& plan) {
  std::string text = location.label.empty() ? fmt::format("line {}", location.line) : location.label;
  text += ": " + loop.variable->name;
  if (as_integer(loop.begin) && as_integer(loop.end))
    text += fmt::format(" in [{}, {})", ir::print(loop.begin), ir::print(loop.end));
  text += plan.lanes == 1 ? ", scalar" : fmt::format(", {} lanes", plan.lanes);
  if (plan.step() > plan.lanes) text += fmt::format(", unrolled by {}", plan.step() / plan.lanes);
  if (plan.tail != Tail::None) text += fmt::format(", {} tail", name_of(plan.tail));
  return text + "; " + plan.reason;
}

/// A condition on the sizes and scalars without which `block` does nothing.
ir::Expr may_have_effect(ir::Facts& facts, const ir::Block& block) {
  // A longer condition is cut short, so that it holds more often.
  constexpr std::uint32_t kMaxDepth = 200;
  ir::Context& context = facts.context();
  ir::Expr any = context.boolean(false);
  for (const ir::Stmt& stmt : block) {
    if (stmt.as<ir::Let>() != nullptr || stmt.as<ir::Local>() != nullptr || stmt.as<ir::Release>() != nullptr) continue;
    ir::Expr own = context.boolean(true);
    const auto needs = [&](ir::Expr condition) {
      if (own->depth < kMaxDepth && is_fixed_at_entry(condition) && facts.decide(condition) != true)
        own = facts.algebra().both(own, condition);
    };
    if (const auto* fold = stmt.as<ir::Fold>()) own = may_have_effect(facts, fold->body);
    if (const auto* branch = stmt.as<ir::If>(); branch != nullptr && branch->else_body.empty())
      own = may_have_effect(facts, branch->then_body);
    if (const auto* loop = stmt.as<ir::For>()) {
      own = may_have_effect(facts, loop->body);
      needs(context.make(ir::Op::Lt, {loop->begin, loop->end}));
    }
    if (const auto* check = stmt.as<ir::Check>()) {
      for (ir::Expr excuse : flatten(ir::Op::Or, check->condition)) needs(context.make(ir::Op::Not, {excuse}));
    }
    if (is_true(own) || any->depth > kMaxDepth) return context.boolean(true);
    any = is_false(any) || any == own ? own : context.make(ir::Op::Or, {any, own});
  }
  return any;
}

}  // namespace

void Vectorizer::lower(const ir::For& loop, const ir::Location& location) {
  Value begin = scalar(facts_.polynomial(loop.begin));
  Value end = scalar(facts_.polynomial(loop.end));
  const auto planned = plan_.loops.find(&loop);
  const bool is_vector = planned != plan_.loops.end() && planned->second.lanes > 1;
  const bool is_parallel = plan_.threads.contains(&loop);
  const bool may_be_empty = !facts_.proves_at_most(loop.begin, loop.end, 1);
  const bool is_innermost = !ir::contains<ir::For>(loop.body);
  // Skip the nest if an inner loop is empty; otherwise its outer loop would still spin.
  constexpr std::int64_t kNoticeableTrips = 1 << 20;
  const bool may_idle = !is_innermost && lanes_ == nullptr && trip_range(facts_, loop).high > kNoticeableTrips;
  ir::Expr has_work = may_idle ? may_have_effect(facts_, loop.body) : context_.boolean(true);
  Value guard = is_true(has_work) ? nullptr : scalar(has_work);
  if (planned != plan_.loops.end()) scopes_.add({Comment{describe(loop, location, planned->second)}});
  if (is_vector) vector_loop_ = &loop;
  if (is_innermost) start_loop_report(loop, location);

  if (is_innermost && (lower_as_groups(loop) || lower_as_transpose(loop, location))) {
    in_innermost_loop_ = false;
    return;
  }

  scopes_.open(may_be_empty || guard != nullptr ? ScopeKind::Branch : ScopeKind::Preheader);
  start_scans(loop);
  if (is_vector && planned->second.transposes) {
    lower_transposing_copy(loop, planned->second, location);
  } else if (is_vector) {
    lower_vector_loop(loop, planned->second);
  } else if (is_parallel) {
    lower_parallel_nest(loop, plan_.threads.at(&loop));
  } else {
    lower_scalar_loop(loop, begin, end);
  }
  Block block = scopes_.close();
  const bool is_just_a_loop = !is_vector && !is_parallel && block.size() == 1;
  if (may_be_empty && !is_just_a_loop) {
    Value runs = make_.apply(ir::Op::Lt, {begin, end});
    guard = guard != nullptr ? make_.apply(ir::Op::And, {runs, guard}) : runs;
  }
  if (guard != nullptr) {
    scopes_.add({If{guard, std::move(block)}});
  } else if (!is_parallel && ir::contains<ir::Local>(loop.body)) {
    // The loop's locals stand ahead of it, and must not hold their memory past it.
    scopes_.add({Scope{std::move(block)}});
  } else {
    scopes_.add_all(std::move(block));
  }

  if (is_innermost) in_innermost_loop_ = false;
  if (is_vector) {
    vector_loop_ = nullptr;
    for (AccessReport& access : std::exchange(outer_accesses_, {}))
      report_.loops.back().accesses.push_back(std::move(access));
  }
}

void Vectorizer::start_loop_report(const ir::For& loop, const ir::Location& location) {
  in_innermost_loop_ = true;
  if (!reporting_) return;
  const ir::For* planned = vector_loop_ != nullptr ? vector_loop_ : &loop;
  const LoopPlan& plan = plan_.loops.at(planned);
  report_.loops.push_back({
      .line = location.line,
      .variable = loop.variable->name,
      .vector_variable = plan.lanes > 1 ? planned->variable->name : "",
      .lanes = plan.lanes,
      .unroll = plan.step() / plan.lanes,
      .rule = std::string(name_of(plan.rule)),
      .reason = plan.reason +
                (plan.tests_length ? fmt::format("; scalar at run time if under {} iterations", plan.lanes / 2) : ""),
      .tail = std::string(name_of(plan.tail)),
      .parallel = in_task_ || plan_.threads.contains(planned),
  });
}

void Vectorizer::add_loop(const ir::For& source, std::string name, Value begin, Value end, int step,
                          const std::function<void(Value)>& fill) {
  scopes_.open(ScopeKind::Loop);
  Value variable = scopes_.declare(make_.variable(std::move(name)), scopes_.innermost());
  fill(variable);
  scopes_.add({For{{variable, begin, end}, step, scopes_.close(), &source}});
}

void Vectorizer::lower_scalar_loop(const ir::For& loop, Value begin, Value end) {
  const ir::Facts::Scope scope(facts_, loop);
  Value running = start_running(loop);
  add_loop(loop, loop.variable->name, begin, end, 1, [&](Value variable) {
    scopes_.bind(loop.variable, Form::Scalar, variable);
    lower_steps(loop, running);
  });
  if (lanes_ != nullptr) lanes_->narrower.forget();
}

void Vectorizer::add_tasks(const ir::For& loop, Value count, ir::Expr grain,
                           const std::function<void(Value, Value)>& fill) {
  Parallel parallel{count, scalar(facts_.polynomial(grain)), make_.variable("first"), make_.variable("stop")};
  in_task_ = true;
  parallel.body = in_scope(ScopeKind::Function, [&] {
    open_pool_for(loop.body);
    fill(scopes_.declare(parallel.first, scopes_.innermost()), scopes_.declare(parallel.stop, scopes_.innermost()));
  });
  in_task_ = false;
  scopes_.add({std::move(parallel)});
}

void Vectorizer::lower_parallel_nest(const ir::For& loop, const heuristics::ThreadPlan& threads) {
  std::vector<const ir::For*> nest{&loop};
  while (std::ssize(nest) < threads.depth) nest.push_back(sole_loop(nest.back()->body));
  CollapsedFor collapsed{.source = nest.back()};
  ir::Expr count = nullptr;
  for (const ir::For* level : nest) {
    ir::Expr extent = facts_.algebra().expr(facts_.algebra().trips(*level));
    collapsed.ranges.push_back({make_.variable(level->variable->name), scalar(facts_.polynomial(level->begin)),
                                scalar(facts_.polynomial(level->end))});
    collapsed.trips.push_back(scalar(facts_.polynomial(extent)));
    if (level != &loop && facts_.range(extent).low < 0)
      extent = context_.make(ir::Op::Max, {extent, context_.integer(0)});
    count = count == nullptr ? extent : context_.make(ir::Op::Mul, {count, extent});
  }
  add_tasks(loop, scalar(facts_.polynomial(count)), threads.grain, [&](Value first, Value stop) {
    if (nest.size() == 1) {
      Value begin = collapsed.ranges[0].begin;
      lower_scalar_loop(loop, make_.offset(begin, first), make_.offset(begin, stop));
      return;
    }
    collapsed.first = first;
    collapsed.stop = stop;
    // An inner loop may be empty, and then no load may run.
    Block guarded = in_scope(ScopeKind::Branch, [&] {
      collapsed.body = in_scope(ScopeKind::Loop, [&] {
        const ir::Facts::Scope scope(facts_);
        for (std::size_t level = 0; level < nest.size(); ++level) {
          facts_.enter(*nest[level]);
          scopes_.bind(nest[level]->variable, Form::Scalar,
                       scopes_.declare(collapsed.ranges[level].variable, scopes_.innermost()));
        }
        lower_block(nest.back()->body);
      });
      scopes_.add({std::move(collapsed)});
    });
    scopes_.add({If{make_.apply(ir::Op::Lt, {first, stop}), std::move(guarded)}});
  });
}

}  // namespace lanewise::vectorize
