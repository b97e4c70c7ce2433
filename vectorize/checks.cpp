// Checks, and the messages of their failures.

#include <fmt/format.h>

#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {
namespace {

using ir::CheckKind;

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

/// A scalar, if the condition is uniform.
Value Vectorizer::failing_lanes(const ir::Check& check) {
  if (check.kind == CheckKind::Size) {
    Value size = scalar(check.value);
    return make_.apply(ir::Op::Or,
                       {make_.apply(ir::Op::Lt, {size, make_.index(0)}), make_.apply(ir::Op::Gt, {size, max_size_})});
  }
  const bool limits_length = check.kind == CheckKind::Length && check.condition->op == ir::Op::Le &&
                             as_float(check.condition->operand(1)) == static_cast<double>(ir::kMaxSize);
  if (limits_length) {
    Value length = scalar(check.condition->operand(0));
    return make_.apply(ir::Op::Not, {make_.apply(ir::Op::Le, {length, make_.cast(length->type.element, max_size_)})});
  }
  Value fails = make_.apply(ir::Op::Not, {natural(check.condition)});
  return fails->type.is_vector() ? define("failing", and_active(fails)) : fails;
}

void Vectorizer::lower(const ir::Check& check, const ir::Location& location) {
  if (reporting_)
    (in_innermost_loop_ ? report_.loops.back().checks : report_.checks_outside_loops)
        .push_back({location.line, summary_of(check)});
  Value fails = failing_lanes(check);
  const bool per_lane = fails->type.is_vector();
  const auto in_failing_lane = [&](ir::Expr expr) {
    if (expr == nullptr) return make_.index(0);
    if (!varies(expr)) return scalar(expr);
    Value failing = per_lane ? fails : active_lanes();
    return make_.extract(vector(expr), failing != nullptr ? make_.query(Op::FirstLane, failing) : make_.index(0));
  };
  const bool was_reporting = std::exchange(reporting_, false);
  Block failure = in_scope(ScopeKind::Function, [&] {
    scopes_.add({Fail{location.label.empty() ? fmt::format("line {}", location.line) : location.label, cause_of(check),
                      check.kind == CheckKind::User, in_failing_lane(check.value), in_failing_lane(check.limit)}});
  });
  reporting_ = was_reporting;
  scopes_.add({If{per_lane ? make_.query(Op::Any, fails) : fails, std::move(failure)}});
  scopes_.note_check();
  // A load may rely on a check in an earlier branch or loop: see `guards_accesses`.
  if (check.kind != CheckKind::Size && check.kind != CheckKind::Length) scopes_.note_check_in_all();
}

}  // namespace lanewise::vectorize
