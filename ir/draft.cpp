#include "ir/draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "ir/error.h"
#include "ir/limits.h"
#include "ir/suggest.h"
#include "ir/typing.h"
#include "ir/verifier.h"

namespace lanewise::ir {

Draft::Draft(std::string kernel_name)
    : kernel_{.name = std::move(kernel_name), .context = std::make_shared<Context>()}, frames_(1) {}

Expr Draft::admit(Expr expr) {
  if (expr->depth > kMaxExpressionDepth) {
    throw Error(fmt::format("the expression is more than {} operations deep; name a part of it", kMaxExpressionDepth));
  }
  if (std::max<std::size_t>(expr->id, statements_) > kMaxOperations) {
    throw Error(fmt::format("the kernel has more than {} operations or statements; split it", kMaxOperations));
  }
  scopes_.require(expr);
  if (expr->line == 0) expr->line = location_.line;
  return expr;
}

Expr Draft::new_parameter(std::string name, Type type, Role role) {
  const Expr variable = context().variable(std::move(name), type, role);
  scopes_.bind(variable, role == Role::Size ? Origin::Sizes : Origin::Data);
  return admit(variable);
}

void Draft::add_parameter(Param param) {
  if (kernel_.params.size() == kMaxParameters)
    throw Error(fmt::format("a kernel has at most {} parameters", kMaxParameters));
  kernel_.params.push_back(param);
}

/// No pass goes over an extent, so an `if` becomes a `select` here. `guard` is where `extent` counts, or null for
/// always.
Expr Draft::write_out(Expr extent, Expr guard, std::size_t& budget) {
  if (budget-- == 0) throw Error(fmt::format("an extent has more than {} operations", kMaxExtentOperations));
  if (++extent_operations_ > kMaxOperationsInAllExtents) {
    throw Error(fmt::format("the kernel's extents have more than {} operations in all", kMaxOperationsInAllExtents));
  }
  if (const Expr definition = size_definitions_[extent]) return write_out(definition, guard, budget);
  if (can_fail(extent) && !is_integer_division(extent->op)) {
    throw Error("an extent cannot use " + quoted(info(extent->op).name));
  }
  const auto under_guard = [&](Expr value, Expr otherwise) {
    return guard == nullptr ? value : context().make(Op::If, {guard, value, otherwise});
  };
  if (extent->op == Op::If) {
    const Expr condition = extent->operand(0);
    const Expr never = context().boolean(false);
    return context().make(
        Op::Select,
        {write_out(condition, guard, budget), write_out(extent->operand(1), under_guard(condition, never), budget),
         write_out(extent->operand(2), under_guard(context().make(Op::Not, {condition}), never), budget)});
  }
  std::vector<Expr> operands;
  for (Expr operand : extent->operands()) {
    const bool may_be_zero =
        is_integer_division(extent->op) && operands.size() == 1 && as_integer(operand).value_or(0) == 0;
    operands.push_back(may_be_zero
                           ? write_out(under_guard(operand, context().integer(1, operand->type)), nullptr, budget)
                           : write_out(operand, guard, budget));
  }
  return context().rebuild(extent, operands);
}

const Buffer* Draft::add_buffer(std::string name, Type type, BufferKind kind, std::span<const Operand> extents) {
  if (extents.empty() || extents.size() > kMaxRank) {
    throw Error(fmt::format("a buffer has from 1 to {} extents, not {}", kMaxRank, extents.size()));
  }
  Buffer buffer{std::move(name), type, kind, {}};
  for (const Operand& operand : extents) {
    const Expr extent = admit(typed(context(), operand, Type::I64));
    check_type(extent, Type::I64, "an extent");
    if (scopes_.require(extent) != Origin::Sizes) {
      throw Error("the extents of " + quoted(buffer.name) + " may use only constants and 'size' parameters");
    }
    std::size_t budget = kMaxExtentOperations;
    buffer.extents.push_back(write_out(extent, nullptr, budget));
  }
  const Buffer* added = context().buffer(std::move(buffer));
  scopes_.declare(added);
  if (kind == BufferKind::Local) {
    append({Local{added}, location_});
  } else {
    add_parameter({.buffer = added});
  }
  return added;
}

Expr Draft::flat_offset(const Buffer* buffer, std::span<const Operand> subscripts) {
  scopes_.require(buffer);
  if (buffer->is_variable) throw Error(quoted(buffer->name) + " is a 'var', so it takes no subscript");
  const std::size_t rank = buffer->extents.size();
  if (subscripts.size() != 1 && subscripts.size() != rank) {
    throw Error(fmt::format("{} takes {}one flat offset, not {} subscripts", quoted(buffer->name),
                            rank > 1 ? fmt::format("{} subscripts or ", rank) : "", subscripts.size()));
  }
  Expr offset = nullptr;
  for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
    const Expr subscript = typed(context(), subscripts[axis], Type::I64);
    check_type(subscript, Type::I64, "a subscript");
    offset = axis == 0 ? subscript
                       : context().make(Op::Add, {context().make(Op::Mul, {offset, buffer->extents[axis]}), subscript});
  }
  return admit(offset);
}

Expr Draft::new_value(Type type) const {
  const Expr variable = context().variable("t", type, Role::Value);
  variable->line = location_.line;
  return variable;
}

void Draft::append(Stmt stmt) {
  check_for_combination(stmt);
  frames_.back().body.push_back(std::move(stmt));
  unnamed_ = nullptr;
  ++statements_;
}

Expr Draft::evaluate_at(std::size_t position, Expr value) {
  const Origin origin = scopes_.require(admit(value));
  const Expr variable = new_value(value->type);
  scopes_.bind(variable, origin);
  if (origin == Origin::Sizes) size_definitions_[variable] = value;
  append({Let{variable, value}, location_});
  Block& body = frames_.back().body;
  std::rotate(body.begin() + static_cast<std::ptrdiff_t>(position), body.end() - 1, body.end());
  return variable;
}

Expr Draft::evaluate_now(Expr value) { return unnamed_ = evaluate_at(position(), value); }

Expr Draft::let(std::string name, const Operand& value) {
  const Expr expr = admit(typed(context(), value));
  if (expr != unnamed_) evaluate_now(expr);
  unnamed_->name = std::move(name);
  return std::exchange(unnamed_, nullptr);
}

void Draft::store(const Buffer* buffer, Expr offset, const Operand& value, bool adds) {
  const Store store{buffer, offset, admit(typed(context(), value, buffer->type)), adds};
  check_store(store);
  append({store, location_});
}

void Draft::release(const Buffer* buffer) {
  if (buffer->is_variable) throw Error(quoted(buffer->name) + " is a 'var', which holds no memory");
  scopes_.release(buffer);
  append({Release{{buffer}}, location_});
}

void Draft::check(Check check) {
  check_type(admit(check.condition), Type::Bool, "a condition");
  for (Expr number : {check.value, check.limit}) {
    if (number != nullptr) check_type(admit(number), Type::I64, "a check's value or limit");
  }
  append({std::move(check), location_});
}

template <class Kind>
Kind& Draft::innermost(std::string_view problem) {
  Kind* owner = frames_.back().owner.as<Kind>();
  if (owner == nullptr) throw Error(std::string(problem));
  return *owner;
}

void Draft::open(Stmt owner) {
  check_for_combination(owner);
  if (frames_.size() > kMaxNesting) throw Error(fmt::format("blocks are nested more than {} deep", kMaxNesting));
  frames_.push_back({.owner = std::move(owner)});
  scopes_.open();
}

Draft::Frame Draft::close() {
  Frame frame = std::move(frames_.back());
  frames_.pop_back();
  scopes_.close();
  return frame;
}

Expr Draft::bound(const Operand& operand) {
  const Expr expr = admit(typed(context(), operand, Type::I64));
  check_type(expr, Type::I64, "a loop bound");
  return expr;
}

Expr Draft::begin_for(std::string name, Expr begin, Expr end, bool joins) {
  const bool is_ordered = joins && innermost<For>("a range needs an open 'for' to join").variable->is_ordered;
  const Expr variable = context().variable(std::move(name), Type::I64, Role::Loop);
  variable->is_ordered = is_ordered;
  open({For{variable, begin, end, {}}, location_});
  frames_.back().joins = joins;
  scopes_.bind(variable, Origin::Data);
  return admit(variable);
}

Reduction Draft::new_reduction(ReduceKind kind, Type type) const {
  Reduction reduction{kind, {}};
  for (const Type result : result_types(kind, type)) reduction.results.push_back(new_value(result));
  return reduction;
}

Reduction Draft::reduce(ReduceKind kind, std::span<const Operand> operands) {
  const auto loop = std::find_if(frames_.rbegin(), frames_.rend(),
                                 [](const Frame& frame) { return frame.owner.as<For>() != nullptr && !frame.joins; });
  if (loop == frames_.rend()) throw Error(quoted(name_of(kind)) + " needs a 'for' around it");
  if (operands.empty()) throw Error(quoted(name_of(kind)) + " needs a value");
  Expr first = kind == ReduceKind::Dot ? factors(context(), operands)[0] : typed(context(), operands[0]);
  const Reduction reduction = new_reduction(kind, first->type);
  accumulate(reduction, operands);
  return loop->reductions.emplace_back(reduction);
}

void Draft::accumulate(const Reduction& reduction, std::span<const Operand> operands) {
  Accumulate statement{reduction.results[0], {}};
  if (reduction.kind == ReduceKind::Dot) {
    for (Expr factor : factors(context(), operands)) statement.operands.push_back(admit(factor));
  } else {
    for (std::size_t position = 0; position < operands.size(); ++position) {
      const Type type = reduction.results[std::min(position, reduction.results.size() - 1)]->type;
      statement.operands.push_back(admit(typed(context(), operands[position], type)));
    }
  }
  check_reduced(reduction.kind, statement.target->type, statement.operands);
  append({std::move(statement), location_});
}

void Draft::append_fold(Fold fold, Location location) {
  for (const Reduction& reduction : fold.reductions) {
    for (Expr result : reduction.results) scopes_.bind(result, Origin::Data);
  }
  append({std::move(fold), std::move(location)});
}

void Draft::end_for() {
  innermost<For>("the innermost open block is not a 'for'");
  Frame frame = close();
  frame.owner.as<For>()->body = std::move(frame.body);
  if (frame.reductions.empty()) {
    append(std::move(frame.owner));
  } else {
    Location location = frame.owner.location;
    Fold fold{std::move(frame.reductions), {}};
    fold.body.push_back(std::move(frame.owner));
    append_fold(std::move(fold), std::move(location));
  }
  if (frame.joins) end_for();
}

void Draft::begin_fold(std::vector<Reduction> reductions) { open({Fold{std::move(reductions), {}}, location_}); }

void Draft::end_fold() {
  Fold fold = std::move(innermost<Fold>("the innermost open block is not a 'fold'"));
  Frame frame = close();
  fold.body = std::move(frame.body);
  append_fold(std::move(fold), std::move(frame.owner.location));
}

void Draft::begin_if(const Operand& condition) {
  const Expr expr = admit(typed(context(), condition));
  check_type(expr, Type::Bool, "a condition");
  open({If{.condition = expr}, location_});
}

void Draft::begin_else(const std::optional<Operand>& then_value) {
  If& branch = innermost<If>("'else' needs the innermost open block to be an 'if'");
  Frame& frame = frames_.back();
  if (frame.in_else) throw Error("this 'if' already has an 'else'");
  if (then_value && !then_value->is_literal()) admit(then_value->expr());
  branch.then_body = std::exchange(frame.body, {});
  frame.then_value = then_value;
  frame.in_else = true;
  scopes_.close();
  scopes_.open();
}

Expr Draft::end_if(const std::optional<Operand>& else_value) {
  innermost<If>("the innermost open block is not an 'if'");
  const std::optional<Operand> then_value = frames_.back().then_value;
  if (then_value.has_value() != else_value.has_value()) throw Error("only one side of this 'if' ends in a value");
  std::vector<Expr> values;
  if (then_value) {
    values = typed_alike(context(), std::array{*then_value, *else_value});
    check_sides(values[0], admit(values[1]));
  }

  Frame frame = close();
  If& branch = *frame.owner.as<If>();
  (frame.in_else ? branch.else_body : branch.then_body) = std::move(frame.body);
  if (then_value) {
    const bool has_statements = !branch.then_body.empty() || !branch.else_body.empty();
    if (!has_statements) return context().make(Op::If, {branch.condition, values[0], values[1]});
    branch.then_value = values[0];
    branch.else_value = values[1];
    branch.result = new_value(values[0]->type);
    scopes_.bind(branch.result, Origin::Data);
  }
  const Expr result = branch.result;
  append(std::move(frame.owner));
  return unnamed_ = result;
}

Kernel Draft::finish(Location kernel_location) {
  if (frames_.size() > 1) {
    const Stmt& owner = frames_.back().owner;
    if (owner.as<Scan>() != nullptr) throw Error("a scan's combination is still open");
    throw Error(owner.as<If>() != nullptr ? "an 'if' is still open" : "a 'for' is still open");
  }
  Kernel kernel = kernel_;
  kernel.body = std::move(frames_.back().body);
  kernel.location = std::move(kernel_location);
  try {
    verify(kernel);
  } catch (const Error&) {
    // Or a second try would give a valid kernel that does nothing.
    frames_.back().body = std::move(kernel.body);
    throw;
  }
  return kernel;
}

}  // namespace lanewise::ir
