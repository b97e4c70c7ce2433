// Bindings, checks, locals and branches.

#include <fmt/format.h>

#include "codegen/emitter.h"

namespace lanewise::codegen {
namespace {

using ir::CheckKind;

/// Larger locals come from the host, since a thread's stack may be small.
constexpr std::int64_t kMaxStackBytes = 48 << 10;

/// A name from the builder may hold what looks like a field.
std::string with_braces_doubled(std::string_view name) {
  std::string text;
  for (const char letter : name) text.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return text;
}

std::string cause_of(const ir::Check& check) {
  const std::string name = with_braces_doubled(check.subject);
  switch (check.kind) {
    case CheckKind::User: return check.subject.empty() ? "check failed" : "check failed: " + check.subject;
    case CheckKind::Bounds: return fmt::format("offset {{value}} is outside {}, which has {{limit}} elements", name);
    case CheckKind::Index: return "index {value} is out of range for size {limit}";
    case CheckKind::Division: return "integer division of {value} by zero";
    case CheckKind::RandomRange: return "randint needs high > low, but high is {value} and low is {limit}";
    case CheckKind::Size: return fmt::format("size {} is {{value}}; it must be from 0 to 2^48", name);
    default: return fmt::format("the length of {} is over 2^48", name);
  }
}

std::string summary_of(const ir::Check& check) {
  switch (check.kind) {
    case CheckKind::Bounds: return "the bounds of " + check.subject;
    case CheckKind::Length: return "the length of " + check.subject;
    case CheckKind::Index: return "an index's range";
    case CheckKind::Division: return "a divisor of zero";
    case CheckKind::RandomRange: return "randint's range";
    default: return check.subject.empty() ? "the kernel's own condition" : "\"" + check.subject + "\"";
  }
}

}  // namespace

void Emitter::emit_block(const ir::Block& block) {
  const bool can_interleave =
      lanes_ != nullptr && lanes_->group.is_whole() && !lanes_->mask && target_.prices.rules.shuffles;
  const auto groups = can_interleave ? find_store_groups(lanes_->shapes, block) : ir::StoreGroups{};
  for (const ir::Stmt& stmt : block) {
    const Scopes::Origin origin(scopes_, stmt.place.line);
    if (const auto* store = stmt.as<ir::Store>(); store != nullptr && groups.contains(store->buffer)) {
      if (const ir::StoreGroup& group = groups.at(store->buffer); store == group.last)
        emit_interleaved(group.stores, stmt.place);
      continue;
    }
    if (lanes_ == nullptr && plan_.functions.contains(&stmt)) {
      emit_in_own_function(stmt);
    } else {
      emit_statement(stmt);
    }
    // Under a mask, a check says nothing of the other lanes.
    if (lanes_ == nullptr || !lanes_->mask) facts_.learn(stmt);
  }
}

void Emitter::emit_statement(const ir::Stmt& stmt) {
  std::visit([&](const auto& node) { emit(node, stmt.place); }, stmt.node);
}

/// The function gets copies of what it reads. Only the results of a `Fold` come back out of it.
void Emitter::emit_in_own_function(const ir::Stmt& stmt) {
  const std::size_t level = scopes_.innermost();
  std::vector<std::pair<ir::Expr, std::string>> results;
  std::string captures = "=";
  for (ir::Expr result : variables_bound_by(stmt)) {
    if (!uses_.contains(result)) continue;
    const std::string& name = results.emplace_back(result, scopes_.name_at(level, result->name)).second;
    scopes_.add({fmt::format("{} {}{{}};", name_of(result->type), name)});
    captures += ", &" + name;
  }
  const std::string part = scopes_.name_at(level, "part");
  const auto emit_body = [&] {
    emit_statement(stmt);
    for (const auto& [result, name] : results) scopes_.add({fmt::format("{} = {};", name, scalar(result).text.text)});
    scopes_.add({"return kOk;"});
  };
  emit_braced(fmt::format("const auto {} = [{}]() -> Status", part, captures), ScopeKind::Function, emit_body, "};");
  emit_checked_call(scopes_.name_at(level, "status"), call("run_apart", {{part}}));
  for (const auto& [result, name] : results) scopes_.bind(result, Form::Scalar, {{name}, level});
}

void Emitter::emit_checked_call(const std::string& status, const Text& call) {
  scopes_.add({fmt::format("if (const Status {0} = {1}; {0} != kOk) return {0};", status, call.text)});
}

void Emitter::emit_braced(const std::string& head, ScopeKind kind, const std::function<void()>& emit_body,
                          std::string closing) {
  scopes_.open(kind);
  emit_body();
  scopes_.add(block(head, scopes_.close(), std::move(closing)));
}

void Emitter::emit(const ir::Let& let, const ir::Place& /*place*/) {
  const Form form = varies(let.variable) ? Form::Vector : Form::Scalar;
  // A load of a buffer that changes is neither moved nor shared.
  const Text text = load_of(let) != nullptr ? load(let.value, form) : value(let.value, form).text;
  const std::string type = type_name(let.variable->type, form == Form::Vector ? lane_count() : 1);
  scopes_.bind(let.variable, form, {define(scopes_.innermost(), let.variable->name, type, text), scopes_.innermost()});
}

void Emitter::emit(const ir::Check& check, const ir::Place& place) {
  if (reporting_)
    (in_innermost_loop_ ? report_.loops.back().checks : report_.checks_outside_loops)
        .push_back({place.line, summary_of(check)});
  const bool per_lane = varies(check.condition);
  Text fails = prefix(per_lane ? "~" : "!", natural(check.condition).text);
  if (per_lane) {
    if (const auto active = active_lanes()) fails = infix(fails, "&", *active);
    fails = define(scopes_.innermost(), "bad", type_name(ir::Type::Bool, lane_count()), fails);
  }
  emit_braced(
      fmt::format("if ({}) [[unlikely]]", per_lane ? call("any", {fails}).text : fails.text), ScopeKind::Function, [&] {
        const bool was_reporting = std::exchange(reporting_, false);
        const auto in_failing_lane = [&](ir::Expr expr) -> Text {
          if (expr == nullptr) return number(0);
          if (!varies(expr)) return scalar(expr).text;
          const auto failing = per_lane ? fails : active_lanes();
          return subscript(vector(expr).text, failing ? call("first_lane", {*failing}) : number(0));
        };
        const Text numbers =
            call("fail", {{"runtime"}, {"failure"}, in_failing_lane(check.value), in_failing_lane(check.limit)});
        const std::string where = place.label.empty() ? fmt::format("line {}", place.line) : place.label;
        scopes_.add({fmt::format("static constexpr Failure failure{{{}, {}, {}}};", quoted(where).text,
                                 quoted(cause_of(check)).text, check.kind == CheckKind::User)});
        scopes_.add({fmt::format("return {};", numbers.text)});
        reporting_ = was_reporting;
      });
  scopes_.note_check();
  // A load may rely on a check in an earlier branch or loop: see `guards_accesses`.
  if (check.kind != CheckKind::Size && check.kind != CheckKind::Length) scopes_.note_check_in_all();
}

void Emitter::emit(const ir::Local& local, const ir::Place& place) {
  const ir::Buffer& buffer = *local.buffer;
  const std::string_view type = name_of(storage_type(buffer.type));
  ir::Expr length = context_.make(ir::Op::Mul, {facts_.algebra().length(buffer), context_.integer(lane_count())});
  const ir::Interval elements = facts_.range(length);
  const bool is_constant = std::ranges::all_of(buffer.extents, [](ir::Expr extent) { return extent->sources == 0; });
  const bool fits_stack = is_constant && elements.is_point() && elements.low >= 0 &&
                          elements.high <= (kMaxStackBytes - stack_bytes_) / size_of(buffer.type);
  const bool was_reporting = std::exchange(reporting_, false);
  emit_length_checks(buffer, place);
  reporting_ = was_reporting;
  const std::size_t level = scopes_.place_for(0, false);
  const std::string name = scopes_.name_at(level, buffer.name);
  const std::string storage = scopes_.name_at(level, buffer.name + "_memory");
  if (fits_stack) {
    stack_bytes_ += elements.high * size_of(buffer.type);
    scopes_.add_at(level,
                   {fmt::format("alignas(64) {} {}[{}];", type, storage, std::max<std::int64_t>(elements.high, 1))});
    scopes_.add_at(level, {fmt::format("{}* const {} = {};", type, name, storage)});
  } else if (released_.contains(&buffer)) {
    const Text count = scalar(lane_count() == 1 ? length->operand(0) : length).text;
    scopes_.add_at(level, {fmt::format("PooledScratch<{}> {}({});", type, storage, pool_)});
    scopes_.add({fmt::format("{}* const {} = {}.acquire({});", type, name, storage, count.text)});
    scopes_.add({fmt::format("if ({} == nullptr) return kOutOfMemory;", name)});
    released_[&buffer] = storage;
  } else {
    const Text count = scalar(lane_count() == 1 ? length->operand(0) : length).text;
    scopes_.add_at(level, {fmt::format("Scratch<{}> {}(runtime, {});", type, storage, count.text)});
    scopes_.add_at(level, {fmt::format("{}* const {} = {}.data();", type, name, storage)});
    scopes_.add({fmt::format("if ({} == nullptr) return kOutOfMemory;", name)});
  }
  buffers_[&buffer] = {name};
}

void Emitter::emit(const ir::Release& release, const ir::Place& /*place*/) {
  if (const std::string storage = std::exchange(released_.at(release.buffer), {}); !storage.empty())
    scopes_.add({storage + ".release();"});
}

void Emitter::emit_pool_for(const ir::Block& body) {
  if (!ir::contains<ir::Release>(body)) return;
  const std::string object = scopes_.name_at(scopes_.innermost(), "scratch");
  scopes_.add({fmt::format("ScratchPool {}(runtime, {});", object, pool_)});
  pool_ = scopes_.name_at(scopes_.innermost(), "pool");
  scopes_.add({fmt::format("[[maybe_unused]] ScratchPool* const {} = &{};", pool_, object)});
}

void Emitter::emit(const ir::If& branch, const ir::Place& /*place*/) {
  const Text condition = natural(branch.condition).text;
  if (varies(branch.condition)) {
    emit_masked_side(branch.then_body, condition);
    emit_masked_side(branch.else_body, prefix("~", condition));
    return;
  }
  // Neither side is added until both are written, since the second may declare an accumulator ahead of itself.
  Lines sides;
  const auto emit_side = [&](const std::string& head, bool truth) {
    const ir::Facts::Scope scope(facts_, branch.condition, truth);
    scopes_.open(ScopeKind::Branch);
    emit_block(truth ? branch.then_body : branch.else_body);
    sides.push_back(block(head, scopes_.close()));
    if (lanes_ != nullptr) lanes_->narrower.forget();
  };
  emit_side(fmt::format("if ({})", condition.text), true);
  if (!branch.else_body.empty()) emit_side("else", false);
  scopes_.add_all(std::move(sides));
}

void Emitter::emit_masked_side(const ir::Block& body, const Text& condition) {
  if (body.empty()) return;
  const auto outer = active_lanes();
  const Text mask = define(scopes_.innermost(), "active", type_name(ir::Type::Bool, lane_count()),
                           outer ? infix(condition, "&", *outer) : condition);
  const auto outer_mask = std::exchange(lanes_->mask, mask);
  emit_braced(fmt::format("if (any({}))", mask.text), ScopeKind::Branch, [&] { emit_block(body); });
  lanes_->mask = outer_mask;
}

}  // namespace lanewise::codegen
