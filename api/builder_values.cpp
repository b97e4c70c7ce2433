// The values and buffers of the public builder.

#include "api/builder_state.h"

namespace lanewise {
namespace {

/// Bounds the depth and size of an operation on literals, which is lowered recursively once a builder uses it.
constexpr std::size_t kMaxWaitingOperations = 1'000;

[[noreturn]] void refuse_without_builder(const std::string& cause) { throw SourceError("error: " + cause, 0, 0); }

Value share(Value::State state) { return Value(std::make_shared<const Value::State>(std::move(state))); }

Value wait_for_builder(std::string_view name, const Values& operands) {
  std::size_t operations = 1;
  for (const Value& operand : operands) {
    if (operand.state() == nullptr) refuse_without_builder("an operand of '" + std::string(name) + "' is empty");
    operations += operand.state()->waiting_operations;
  }
  if (operations > kMaxWaitingOperations) {
    refuse_without_builder("a value has more than " + std::to_string(kMaxWaitingOperations) +
                           " operations on literals alone; give a part of it to Builder::let");
  }
  return share({.waiting_name = std::string(name), .waiting_operands = operands, .waiting_operations = operations});
}

std::string name_in_cast(Type type) {
  if (type > Type::F8E5M2) refuse_without_builder("there is no type " + std::to_string(static_cast<int>(type)));
  return std::string(name_of(type));
}

Value search(const Buffer& buffer, const Value& first, const Value& count, const Value& value, bool right) {
  Builder::State& builder = *buffer.state().builder;
  return builder.make([&](ir::Builder& inner) {
    const ir::Operands operands = builder.operands({first, count, value});
    return inner.search(buffer.state().buffer, operands[0], operands[1], operands[2], right);
  });
}

}  // namespace

Value::Value(const Literal& literal)
    : Value(share({.operand = std::visit([](auto number) { return ir::Operand(number); }, literal)})) {}

Type Value::type() const {
  if (state_ == nullptr) refuse_without_builder("an empty value has no type");
  if (state_->builder != nullptr) return static_cast<Type>(state_->operand->expr()->type);
  return Builder("constant").let("value", *this).type();
}

Value operation(std::string_view name, const Values& operands) {
  for (const Value& operand : operands) {
    const Value::State* state = operand.state();
    if (state != nullptr && state->builder != nullptr) return state->builder->apply(name, operands);
  }
  return wait_for_builder(name, operands);
}

Value cast(Type type, const Value& x) { return operation(name_in_cast(type), {x}); }

Value bitcast(Type type, const Value& x) { return operation("bitcast_" + name_in_cast(type), {x}); }

Value Builder::State::apply(std::string_view name, const Values& values) {
  return make([&](ir::Builder& inner) { return inner.call(name, operands(values)); });
}

Value Builder::State::wrap(ir::Expr expr) { return share({.operand = expr, .builder = shared_from_this()}); }

Values Builder::State::wrap(std::span<const ir::Expr> exprs) {
  Values values;
  for (const ir::Expr expr : exprs) values.push_back(wrap(expr));
  return values;
}

Buffer Builder::State::wrap(const ir::Buffer* buffer) {
  return Buffer(std::make_shared<const Buffer::State>(Buffer::State{buffer, shared_from_this()}));
}

ir::Operand Builder::State::operand(const Value& value) {
  const Value::State* state = value.state();
  if (state == nullptr) refuse("a value is empty: it was never assigned, or was moved from");
  if (state->operand) return *state->operand;
  return inner_.call(state->waiting_name, operands(state->waiting_operands));
}

ir::Operands Builder::State::operands(const Values& values) {
  ir::Operands result;
  for (const Value& value : values) result.push_back(operand(value));
  return result;
}

const Buffer::State& Buffer::state() const {
  if (state_ == nullptr)
    refuse_without_builder("a variable or a buffer is empty: it was never assigned, or was moved from");
  return *state_;
}

Type Buffer::type() const { return static_cast<Type>(state().buffer->type); }

Value Buffer::load(const Values& subscripts) const {
  Builder::State& builder = *state().builder;
  return builder.make([&](ir::Builder& inner) { return inner.load(state_->buffer, builder.operands(subscripts)); });
}

void Buffer::store(const Values& subscripts, const Value& value) const {
  Builder::State& builder = *state().builder;
  builder.run(
      [&](ir::Builder& inner) { inner.store(state_->buffer, builder.operands(subscripts), builder.operand(value)); });
}

void Buffer::store_add(const Values& subscripts, const Value& value) const {
  Builder::State& builder = *state().builder;
  builder.run([&](ir::Builder& inner) {
    inner.store_add(state_->buffer, builder.operands(subscripts), builder.operand(value));
  });
}

Value Buffer::search_left(const Value& first, const Value& count, const Value& value) const {
  return search(*this, first, count, value, false);
}

Value Buffer::search_right(const Value& first, const Value& count, const Value& value) const {
  return search(*this, first, count, value, true);
}

Value Variable::read() const {
  return storage_.state().builder->make([&](ir::Builder& inner) { return inner.read(storage_.state().buffer); });
}

void Variable::assign(const Value& value) const {
  Builder::State& builder = *storage_.state().builder;
  builder.run([&](ir::Builder& inner) { inner.assign(storage_.state().buffer, builder.operand(value)); });
}

}  // namespace lanewise
