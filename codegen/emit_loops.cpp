// Scalar loops, and sharing loops among threads.

#include <fmt/format.h>

#include "codegen/emitter.h"
#include "ir/analysis/work.h"
#include "ir/printer.h"

namespace lanewise::codegen {
namespace {

using heuristics::LoopPlan;
using heuristics::Rule;
using heuristics::Tail;

std::string_view name_of(Rule rule) {
  constexpr std::array<std::string_view, 4> kNames{"", "non_contiguous", "short_dimension", "disabled"};
  return kNames[static_cast<std::size_t>(rule)];
}

std::string_view name_of(Tail tail) {
  constexpr std::array<std::string_view, 3> kNames{"none", "masked", "overlapped"};
  return kNames[static_cast<std::size_t>(tail)];
}

std::string describe(const ir::For& loop, const ir::Place& place, const LoopPlan& plan) {
  std::string text = place.label.empty() ? fmt::format("line {}", place.line) : place.label;
  text += ": " + loop.variable->name;
  if (as_integer(loop.begin) && as_integer(loop.end))
    text += fmt::format(" in [{}, {})", ir::print(loop.begin), ir::print(loop.end));
  text += plan.lanes == 1 ? ", scalar" : fmt::format(", {} lanes", plan.lanes);
  if (plan.step() > plan.lanes) text += fmt::format(", {} vectors a turn", plan.step() / plan.lanes);
  if (plan.tail != Tail::None) text += fmt::format(", {} tail", name_of(plan.tail));
  return "// " + commented(text + "; " + plan.reason);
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

void Emitter::emit(const ir::For& loop, const ir::Place& place) {
  const Text begin = scalar(facts_.polynomial(loop.begin));
  const Text end = scalar(facts_.polynomial(loop.end));
  const auto planned = plan_.loops.find(&loop);
  const bool is_vector = planned != plan_.loops.end() && planned->second.lanes > 1;
  const bool may_be_empty = !facts_.proves_at_most(loop.begin, loop.end, 1);
  const bool is_innermost = !ir::contains<ir::For>(loop.body);
  // Or a nest over [2^48, 0] would count for days.
  constexpr std::int64_t kNoticeableTrips = 1 << 20;
  const bool may_idle = !is_innermost && lanes_ == nullptr && trip_range(facts_, loop).high > kNoticeableTrips;
  ir::Expr has_work = may_idle ? may_have_effect(facts_, loop.body) : context_.boolean(true);
  std::optional<Text> guard;
  if (!is_true(has_work)) guard = scalar(has_work).text;
  if (planned != plan_.loops.end()) scopes_.add({describe(loop, place, planned->second)});
  if (is_vector) vector_loop_ = &loop;
  if (is_innermost) start_loop_report(loop, place);

  scopes_.open(may_be_empty || guard ? ScopeKind::Branch : ScopeKind::Preamble);
  if (is_vector && planned->second.transposes) {
    emit_transposing_copy(loop, planned->second, place);
  } else if (is_vector) {
    emit_vector_loop(loop, planned->second);
  } else if (const auto threads = plan_.threads.find(&loop); threads != plan_.threads.end()) {
    emit_shared_nest(loop, threads->second);
  } else {
    emit_scalar_loop(loop, begin, end);
  }
  Lines lines = scopes_.close();
  const bool is_just_a_loop = !is_vector && !plan_.threads.contains(&loop) && lines.size() == 1;
  const Text runs = infix(begin, "<", end);
  if (may_be_empty && !is_just_a_loop) guard = guard ? infix(runs, "&&", *guard) : runs;
  // The loop's locals stand ahead of it, and must not hold their memory past it.
  if (guard || (!plan_.threads.contains(&loop) && ir::contains<ir::Local>(loop.body)))
    lines = {block(guard ? fmt::format("if ({})", guard->text) : "", std::move(lines))};
  scopes_.add_all(std::move(lines));

  if (is_innermost) in_innermost_loop_ = false;
  if (is_vector) {
    vector_loop_ = nullptr;
    for (AccessReport& access : std::exchange(outer_accesses_, {}))
      report_.loops.back().accesses.push_back(std::move(access));
  }
}

void Emitter::start_loop_report(const ir::For& loop, const ir::Place& place) {
  in_innermost_loop_ = true;
  if (!reporting_) return;
  const ir::For* planned = vector_loop_ != nullptr ? vector_loop_ : &loop;
  const LoopPlan& plan = plan_.loops.at(planned);
  report_.loops.push_back({
      .line = place.line,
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

void Emitter::emit_scalar_loop(const ir::For& loop, const Text& begin, const Text& end) {
  const ir::Facts::Scope scope(facts_, loop);
  scopes_.open(ScopeKind::Loop);
  const std::string name = scopes_.name_at(scopes_.innermost(), loop.variable->name);
  scopes_.bind(loop.variable, Form::Scalar, {{name}, scopes_.innermost()});
  emit_block(loop.body);
  scopes_.add(block(fmt::format("for (i64 {0} = {1}; {2}; ++{0})", name, begin.text, infix({name}, "<", end).text),
                    scopes_.close()));
  if (lanes_ != nullptr) lanes_->narrower.forget();
}

void Emitter::emit_task(const ir::For& loop, const Text& count, ir::Expr grain,
                        const std::function<void(const Text&, const Text&)>& emit_range) {
  const Text least = scalar(facts_.polynomial(grain));
  const std::string task = scopes_.name_at(scopes_.innermost(), "task");
  const std::string status = scopes_.name_at(scopes_.innermost(), "status");
  scopes_.open(ScopeKind::Function);
  const std::string first = scopes_.name_at(scopes_.innermost(), "first");
  const std::string stop = scopes_.name_at(scopes_.innermost(), "stop");
  in_task_ = true;
  const std::string outer_pool = pool_;
  emit_pool_for(loop.body);
  emit_range({first}, {stop});
  pool_ = outer_pool;
  in_task_ = false;
  scopes_.add({"return kOk;"});
  scopes_.add(
      block(fmt::format("const auto {} = [=](i64 {}, i64 {}) -> Status", task, first, stop), scopes_.close(), "};"));
  emit_checked_call(status, call("parallel_for", {{"runtime"}, number(0), count, least, {task}}));
}

/// A task is a run of the nest's iterations in their usual order, which it counts through like an odometer.
void Emitter::emit_shared_nest(const ir::For& loop, const heuristics::ThreadPlan& threads) {
  std::vector<const ir::For*> nest{&loop};
  while (std::ssize(nest) < threads.depth) nest.push_back(sole_loop(nest.back()->body));
  std::vector<Text> begins;
  std::vector<Text> ends;
  std::vector<Text> trips;
  ir::Expr count = nullptr;
  for (const ir::For* level : nest) {
    ir::Expr extent = facts_.algebra().expr(facts_.algebra().trips(*level));
    begins.push_back(scalar(facts_.polynomial(level->begin)));
    ends.push_back(scalar(facts_.polynomial(level->end)));
    trips.push_back(scalar(facts_.polynomial(extent)));
    if (level != &loop && facts_.range(extent).low < 0)
      extent = context_.make(ir::Op::Max, {extent, context_.integer(0)});
    count = count == nullptr ? extent : context_.make(ir::Op::Mul, {count, extent});
  }
  const auto from_begin = [&](std::size_t level, const Text& offset) {
    return begins[level].text == "0" ? offset : infix(begins[level], "+", offset);
  };
  emit_task(loop, scalar(facts_.polynomial(count)), threads.grain, [&](const Text& first, const Text& stop) {
    if (nest.size() == 1) return emit_scalar_loop(loop, from_begin(0, first), from_begin(0, stop));
    scopes_.add({fmt::format("if ({} >= {}) return kOk;", first.text, stop.text)});
    std::vector<std::string> names(nest.size());
    Text rest = first;
    for (std::size_t level = nest.size(); level-- > 0;) {
      names[level] = scopes_.name_at(scopes_.innermost(), nest[level]->variable->name);
      scopes_.add({fmt::format("i64 {} = {};", names[level],
                               from_begin(level, level == 0 ? rest : infix(rest, "%", trips[level])).text)});
      rest = infix(rest, "/", trips[level]);
    }
    const std::string turn = scopes_.name_at(scopes_.innermost(), "turn");
    emit_braced(fmt::format("for (i64 {0} = {1}; {0} < {2}; ++{0})", turn, first.text, stop.text), ScopeKind::Loop,
                [&] {
                  const ir::Facts::Scope scope(facts_);
                  for (std::size_t level = 0; level < nest.size(); ++level) {
                    facts_.enter(*nest[level]);
                    scopes_.bind(nest[level]->variable, Form::Scalar, {{names[level]}, scopes_.innermost()});
                  }
                  emit_block(nest.back()->body);
                  for (std::size_t level = nest.size() - 1; level > 0; --level) {
                    scopes_.add({fmt::format("if (++{} < {}) continue;", names[level], ends[level].text)});
                    scopes_.add({fmt::format("{} = {};", names[level], begins[level].text)});
                  }
                  scopes_.add({fmt::format("++{};", names[0])});
                });
  });
}

}  // namespace lanewise::codegen
