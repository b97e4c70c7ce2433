// The statements of a draft that depend on the order of iterations: variables, ordered loops and scans.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/draft.h"
#include "ir/error.h"
#include "ir/scan.h"
#include "ir/suggest.h"
#include "ir/typing.h"

namespace lanewise::ir {
namespace {

void require_variable(const Buffer* buffer) {
  if (!buffer->is_variable) throw Error(quoted(buffer->name) + " is a buffer, not a 'var'");
}

}  // namespace

const Buffer* Draft::new_variable(std::string name, Type type) {
  return context().buffer({.name = std::move(name),
                           .type = type,
                           .kind = BufferKind::Local,
                           .extents = {context().integer(1)},
                           .is_variable = true});
}

const Buffer* Draft::add_variable(std::string name, const Operand& value) {
  Expr first = admit(typed(context(), value));
  const Buffer* variable = new_variable(std::move(name), first->type);
  scopes_.declare(variable);
  variables_[variable] = frames_.size();
  append({Local{variable}, location_});
  append({Store{variable, context().integer(0), first}, location_});
  return variable;
}

Expr Draft::read(const Buffer* variable) {
  require_variable(variable);
  return admit(context().load(variable, context().integer(0)));
}

void Draft::assign(const Buffer* variable, const Operand& value) {
  require_variable(variable);
  scopes_.require(variable);
  for (const Frame& frame : std::span(frames_).subspan(variables_.at(variable))) {
    if (const auto* loop = frame.owner.as<For>(); loop != nullptr && !loop->variable->is_ordered) {
      throw Error(
          fmt::format("{} is changed in the loop over {}, whose iterations are independent; mark that loop "
                      "'in order', or declare the 'var' inside it",
                      quoted(variable->name), quoted(loop->variable->name)));
    }
  }
  const Store store{variable, context().integer(0), admit(typed(context(), value, variable->type))};
  check_store(store);
  append({store, location_});
}

std::size_t Draft::first_range(std::string_view problem) {
  if (frames_.back().owner.as<For>() == nullptr) throw Error(std::string(problem));
  std::size_t first = frames_.size() - 1;
  while (frames_[first].joins) --first;
  return first;
}

void Draft::order_loop() {
  for (const Frame& frame : std::span(frames_).subspan(first_range("'in order' needs an open 'for'")))
    frame.owner.as<For>()->variable->is_ordered = true;
}

void Draft::break_if(const Operand& condition) {
  const std::size_t first = first_range("'break' must stand directly in the body of its 'for'");
  if (!frames_.back().owner.as<For>()->variable->is_ordered) throw Error("only a loop 'in order' can end early");
  Expr ends = admit(typed(context(), condition));
  check_type(ends, Type::Bool, "a condition");
  if (first + 1 < frames_.size()) {
    // A flag carries the end out through the outer ranges.
    const Buffer* flag = new_variable("has_ended", Type::Bool);
    Expr zero = context().integer(0);
    frames_[first - 1].body.push_back({Local{flag}, location_});
    frames_[first - 1].body.push_back({Store{flag, zero, context().boolean(false)}, location_});
    append({Store{flag, zero, ends}, location_});
    ends = context().load(flag, zero);
    for (std::size_t outer = first; outer + 1 < frames_.size(); ++outer)
      frames_[outer].body.insert(frames_[outer].body.begin(), {Break{ends}, location_});
  }
  append({Break{ends}, location_});
}

void Draft::require_loop_to_scan() const {
  const auto loop = std::find_if(frames_.rbegin(), frames_.rend(),
                                 [](const Frame& frame) { return frame.owner.as<For>() != nullptr; });
  if (loop == frames_.rend()) throw Error("a scan needs a 'for' around it");
  if (loop->joins) throw Error("a scan runs along one variable; give that one a 'for' of its own");
}

void Draft::check_for_combination(const Stmt& stmt) {
  Frame& frame = frames_.back();
  if (frame.owner.as<Scan>() == nullptr) return;
  if (stmt.as<If>() != nullptr) throw Error("a scan's combination cannot hold an 'if'; write select(c, a, b)");
  const auto* let = stmt.as<Let>();
  if (let == nullptr) throw Error("a scan's combination holds nothing but named values");
  check_in_combination(let->value, frame.known);
  frame.known.insert(let->variable);
}

std::vector<Expr> Draft::append_scan(Scan scan, Location location) {
  for (Expr value : scan.values) scopes_.bind(scan.results.emplace_back(new_value(value->type)), Origin::Data);
  std::vector<Expr> results = scan.results;
  append({std::move(scan), std::move(location)});
  return results;
}

Expr Draft::scan(ReduceKind kind, const Operand& value) {
  require_loop_to_scan();
  return unnamed_ = append_scan(named_scan(context(), kind, admit(typed(context(), value))), location_)[0];
}

std::vector<Expr> Draft::begin_scan(std::span<const Operand> values, std::span<const Operand> identities) {
  require_loop_to_scan();
  if (values.size() != identities.size())
    throw Error(fmt::format("the scan has {} values, but {} identities", values.size(), identities.size()));
  Scan scan;
  for (std::size_t position = 0; position < values.size(); ++position) {
    const Type type = scan.values.emplace_back(admit(typed(context(), values[position])))->type;
    scan.identities.push_back(typed(context(), identities[position], type));
    scan.combination.earlier.push_back(new_value(type));
    scan.combination.later.push_back(new_value(type));
  }
  scan.combination.results = scan.combination.later;
  check_scan(scan);
  std::vector<Expr> operands = scan.combination.earlier;
  operands.insert(operands.end(), scan.combination.later.begin(), scan.combination.later.end());
  open({std::move(scan), location_});
  for (Expr operand : operands) scopes_.bind(operand, Origin::Data);
  frames_.back().known.insert(operands.begin(), operands.end());
  return operands;
}

std::vector<Expr> Draft::end_scan(std::span<const Operand> combined) {
  const Frame& frame = frames_.back();
  if (frame.owner.as<Scan>() == nullptr) throw Error("the innermost open block is not a scan's combination");
  Scan scan = *frame.owner.as<Scan>();
  for (const Stmt& stmt : frame.body) scan.combination.steps.push_back(*stmt.as<Let>());
  scan.combination.results.clear();
  for (std::size_t position = 0; position < combined.size(); ++position) {
    const Type type = scan.values[std::min(position, scan.values.size() - 1)]->type;
    scan.combination.results.push_back(admit(typed(context(), combined[position], type)));
  }
  check_scan(scan);
  return append_scan(std::move(scan), close().owner.location);
}

}  // namespace lanewise::ir
