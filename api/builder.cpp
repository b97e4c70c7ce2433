// The parameters and statements of the public builder.

#include "api/builder_state.h"
#include "api/kernel.h"
#include "ir/printer.h"
#include "ir/scan.h"
#include "ir/suggest.h"
#include "ir/text/syntax.h"

namespace lanewise {
namespace {

static_assert(static_cast<int>(Reduction::Dot) == static_cast<int>(ir::ReduceKind::Dot),
              "the two list the reductions in one order");

Buffer add_buffer(Builder::State& builder, const std::string& name, Type type, ir::BufferKind kind,
                  const Values& extents) {
  const auto add = [&](ir::Builder& inner) {
    return inner.buffer(name, builder.checked(type), kind, builder.operands(extents));
  };
  return builder.wrap(kind == ir::BufferKind::Local ? builder.run(add) : builder.add_parameter(name, add));
}

}  // namespace

std::string to_text(const Kernel& kernel) {
  return api::with_public_errors([&] { return ir::print_with_schedule(kernel.state().ir); });
}

void Builder::State::refuse(const std::string& cause) const { throw SourceError(inner_.error(cause).what(), 0, 0); }

ir::Type Builder::State::checked(Type type) const {
  if (type > Type::F8E5M2) refuse("there is no type " + std::to_string(static_cast<int>(type)));
  return static_cast<ir::Type>(type);
}

void Builder::State::require_identifier(std::string_view owner, std::string_view name) const {
  const std::string problem = ir::quoted(name) + " cannot name " + std::string(owner);
  if (ir::text::is_reserved(name)) refuse(problem + ", as it is a reserved word");
  if (name.empty() || ir::text::is_digit(name[0]) || !std::ranges::all_of(name, ir::text::is_word_character)) {
    refuse(problem + "; use ASCII letters, digits and '_', and start with no digit");
  }
}

Builder::Builder(const std::string& kernel_name) : state_(std::make_shared<State>(kernel_name)) {
  state_->require_identifier("a kernel", kernel_name);
}

Builder::State& Builder::state() const {
  if (state_ == nullptr) throw SourceError("error: the builder was moved from", 0, 0);
  return *state_;
}

Value Builder::size(const std::string& name) {
  return state().wrap(state().add_parameter(name, [&](ir::Builder& inner) { return inner.size(name); }));
}

Value Builder::scalar(const std::string& name, Type type) {
  return state().wrap(
      state().add_parameter(name, [&](ir::Builder& inner) { return inner.scalar(name, state_->checked(type)); }));
}

Buffer Builder::in(const std::string& name, Type type, const Values& extents) {
  return add_buffer(state(), name, type, ir::BufferKind::In, extents);
}

Buffer Builder::out(const std::string& name, Type type, const Values& extents) {
  return add_buffer(state(), name, type, ir::BufferKind::Out, extents);
}

Buffer Builder::inout(const std::string& name, Type type, const Values& extents) {
  return add_buffer(state(), name, type, ir::BufferKind::InOut, extents);
}

Buffer Builder::local(const std::string& name, Type type, const Values& extents) {
  return add_buffer(state(), name, type, ir::BufferKind::Local, extents);
}

Variable Builder::var(const std::string& name, const Value& value) {
  return Variable(
      state().wrap(state().run([&](ir::Builder& inner) { return inner.variable(name, state_->operand(value)); })));
}

Value Builder::let(const std::string& name, const Value& value) {
  return state().make([&](ir::Builder& inner) { return inner.let(name, state_->operand(value)); });
}

void Builder::check(const Value& condition, const std::string& message) {
  state().run([&](ir::Builder& inner) { inner.check(state_->operand(condition), message); });
}

void Builder::set_label(const std::string& label) {
  state().run([&](ir::Builder& inner) { inner.set_label(label); });
}

Values Builder::reduce(Reduction kind, const Values& operands) {
  if (kind > Reduction::Dot) state().refuse("there is no reduction " + std::to_string(static_cast<int>(kind)));
  const auto fold = [&](ir::Builder& inner) {
    return inner.reduce(static_cast<ir::ReduceKind>(kind), state_->operands(operands));
  };
  return state().wrap(state().run(fold));
}

Value Builder::scan(Reduction kind, const Value& value) {
  if (kind > Reduction::Max)
    state().refuse("a scan by kind is a sum, product, minimum or maximum; give any other a combination");
  return state().make([&](ir::Builder& inner) {
    return inner.scan(ir::scan_name(static_cast<ir::ReduceKind>(kind)), state_->operand(value));
  });
}

std::pair<Values, Values> Builder::begin_scan(const Values& values, const Values& identities) {
  const std::vector<ir::Expr> both = state().run(
      [&](ir::Builder& inner) { return inner.begin_scan(state_->operands(values), state_->operands(identities)); });
  return {state_->wrap(std::span(both).first(values.size())), state_->wrap(std::span(both).last(values.size()))};
}

Values Builder::end_scan(const Values& combined) {
  return state().wrap(state().run([&](ir::Builder& inner) { return inner.end_scan(state_->operands(combined)); }));
}

void Builder::sort(const Buffer& keys, const std::vector<Buffer>& payloads, const Value& count,
                   const SortOptions& options) {
  state().run([&](ir::Builder& inner) {
    std::vector<const ir::Buffer*> moved;
    moved.reserve(payloads.size());
    for (const Buffer& payload : payloads) moved.push_back(payload.state().buffer);
    const auto keep = options.keep ? std::optional(state_->operand(*options.keep)) : std::nullopt;
    inner.sort(keys.state().buffer, moved, state_->operand(count), options.descending, keep);
  });
}

Value Builder::begin_loop(const Range& range) {
  return state().make([&](ir::Builder& inner) {
    return inner.begin_for(range.name, state_->operand(range.begin), state_->operand(range.end));
  });
}

Value Builder::add_range(const Range& range) {
  return state().make([&](ir::Builder& inner) {
    return inner.add_range(range.name, state_->operand(range.begin), state_->operand(range.end));
  });
}

Values Builder::begin_ranges(const std::vector<Range>& ranges) {
  // Even without ranges there is a loop, or a reduction in the body would fold over the loop around it.
  if (ranges.empty()) begin_loop({"once", 1});
  Values variables;
  try {
    for (const Range& range : ranges) variables.push_back(variables.empty() ? begin_loop(range) : add_range(range));
  } catch (const SourceError&) {
    if (!variables.empty()) end_loop();
    throw;
  }
  return variables;
}

void Builder::in_order() {
  state().run([](ir::Builder& inner) { inner.in_order(); });
}

void Builder::break_if(const Value& condition) {
  state().run([&](ir::Builder& inner) { inner.break_if(state_->operand(condition)); });
}

void Builder::end_loop() {
  state().run([](ir::Builder& inner) { inner.end_for(); });
}

void Builder::begin_if(const Value& condition) {
  state().run([&](ir::Builder& inner) { inner.begin_if(state_->operand(condition)); });
}

void Builder::begin_else() {
  state().run([](ir::Builder& inner) { inner.begin_else(); });
}

void Builder::begin_else(const Value& then_value) {
  state().run([&](ir::Builder& inner) { inner.begin_else(state_->operand(then_value)); });
}

void Builder::end_if() {
  state().run([](ir::Builder& inner) { inner.end_if(); });
}

Value Builder::end_if(const Value& else_value) {
  return state().make([&](ir::Builder& inner) { return inner.end_if(state_->operand(else_value)); });
}

Kernel Builder::finish() {
  ir::Kernel kernel = state().run([](ir::Builder& inner) { return inner.finish(); });
  ir::adopt_printed_names(kernel);
  return api::publish(std::move(kernel));
}

}  // namespace lanewise
