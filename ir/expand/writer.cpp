#include "ir/expand/writer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/evaluate.h"
#include "ir/typing.h"

namespace lanewise::ir::expand {

Term Term::apply(Op op, Operands others) const {
  others.insert(others.begin(), expr_);
  const Expr made = make_operation(*context_, op, others);
  std::vector<Bits> constants;
  for (Expr operand : made->operands()) {
    if ((op == Op::And && is_false(operand)) || (op == Op::Or && is_true(operand))) return {*context_, operand};
    if (operand->op == Op::Constant) constants.push_back(operand->bits);
  }
  if (constants.size() < made->arity || !info(op).exact) return {*context_, made};
  return {*context_, context_->constant(made->type, evaluate_operation(made, constants))};
}

Term Term::to(Type type) const { return {*context_, make_cast(*context_, type, expr_)}; }

Term Term::bits_as(Type type) const { return {*context_, make_bitcast(*context_, type, expr_)}; }

Term bit_width(Term count) {
  // The exponent of 2 * count + 1, less one, so that 0 is no special case.
  constexpr int kFractionBits = 52;
  constexpr int kBias = 1023;
  return ((count * 2 + 1).to(Type::F64).bits_as(Type::I64) >> kFractionBits) - kBias;
}

Term Writer::argument(const Operand& operand, std::string_view role) {
  const Expr expr = draft_.admit(typed(draft_.context(), operand, Type::I64));
  check_type(expr, Type::I64, role);
  const Expr constant = draft_.constant_of(expr);
  return constant != nullptr ? term(constant) : let("argument", term(expr));
}

Term Writer::length(const Buffer* buffer) const {
  std::optional<Term> product;
  for (Expr extent : buffer->extents) {
    const Expr constant = draft_.constant_of(extent);
    const Term factor =
        extent->role == Role::Size ? term(extent) : max(term(constant != nullptr ? constant : extent), 0);
    product = product ? *product * factor : factor;
  }
  return product.value_or(integer(0));
}

Term Writer::let(const std::string& name, Term value) {
  return value.expr()->arity == 0 ? value : term(draft_.let(prefix_ + name, value));
}

void Writer::check(Term condition, std::string message) {
  if (!is_true(condition.expr())) draft_.check({.condition = condition.expr(), .subject = std::move(message)});
}

const Buffer* Writer::local(const std::string& name, Type type, Term length) {
  return draft_.add_buffer(prefix_ + name, type, BufferKind::Local, std::array<Operand, 1>{length});
}

Term Writer::load(const Buffer* buffer, const Operand& offset) {
  return let("element", term(draft_.context().load(buffer, draft_.flat_offset(buffer, {&offset, 1}))));
}

void Writer::store(const Buffer* buffer, const Operand& offset, const Operand& value) {
  draft_.store(buffer, draft_.flat_offset(buffer, {&offset, 1}), value, false);
}

const Buffer* Writer::variable(const std::string& name, Term value) {
  return draft_.add_variable(prefix_ + name, value);
}

Term Writer::read(const Buffer* variable) { return let("now", term(draft_.read(variable))); }

void Writer::loop(const std::string& name, Term count, const Body& body) {
  body(term(draft_.begin_for(prefix_ + name, integer(0).expr(), draft_.bound(count), false)));
  draft_.end_for();
}

void Writer::ordered_loop(const std::string& name, Term count, const Body& body) {
  loop(name, count, [&](Term variable) {
    draft_.order_loop();
    body(variable);
  });
}

Term Writer::reduce(ReduceKind kind, const std::string& name, Term count, const std::function<Term(Term)>& body) {
  Expr result = nullptr;
  loop(name, count,
       [&](Term variable) { result = draft_.reduce(kind, std::array<Operand, 1>{body(variable)}).results[0]; });
  return term(result);
}

void Writer::branch(Term condition, const std::function<void()>& then_body, const std::function<void()>& else_body) {
  if (is_true(condition.expr())) return then_body();
  if (is_false(condition.expr())) return else_body ? else_body() : void();
  draft_.begin_if(condition);
  then_body();
  if (else_body) {
    draft_.begin_else(std::nullopt);
    else_body();
  }
  draft_.end_if(std::nullopt);
}

}  // namespace lanewise::ir::expand
