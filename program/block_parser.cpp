#include "program/block_parser.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/kernel.h"
#include "ir/clone.h"
#include "ir/error.h"
#include "ir/limits.h"
#include "ir/suggest.h"
#include "ir/typing.h"
#include "program/fuse_calls.h"

namespace lanewise::program {
namespace {

using ir::Expr;
using ir::Op;
using ir::text::TokenKind;

/// Sums of these do not overflow.
constexpr std::int64_t kMaxBufferBytes = std::int64_t{1} << 44;
/// Planning takes quadratic time.
constexpr std::size_t kMaxLocals = 50'000;
/// The memory plan is made for this value of each size that has no hint.
constexpr std::int64_t kLikelySize = 128;

ir::SizeValues likely_values(const ir::Kernel& kernel, ir::SizeValues values) {
  for (const ir::Param& param : kernel.params) {
    if (param.variable != nullptr && param.type() == ir::Type::I64) values.emplace(param.variable, kLikelySize);
  }
  return values;
}

}  // namespace

BlockParser::BlockParser(ir::text::Tokens& tokens, const Token& name, std::vector<Kernel> kernels, KernelNames names)
    : KernelParser(tokens, name, {name.line}), kernel_names_(std::move(names)), kernels_(std::move(kernels)) {}

Program::State BlockParser::parse_block(bool fuses) {
  try {
    draft_.location() = kernel_location_;
    take_parameters();
    tokens_.expect("{");
    tokens_.skip_separators();
    if (tokens_.at("bounds") && tokens_.peek(1).kind == TokenKind::Name) {
      tokens_.take();
      tokens_.expect("trusted");
      trusts_bounds_ = true;
    }
    for (tokens_.skip_separators(); !tokens_.skip("}"); tokens_.skip_separators()) {
      take_statement();
      if (tokens_.peek().kind != TokenKind::Separator && !tokens_.at("}"))
        tokens_.fail_expecting("the end of the statement");
    }
    return finish(fuses);
  } catch (const ir::SourceError&) {
    throw;
  } catch (const ir::Error& error) {
    tokens_.fail(*blamed_, error.what());
  }
}

/// Buffers leave the names that expressions see, so that no number depends on memory.
void BlockParser::take_parameters() {
  of_rank_zero_.emplace();
  parameters();
  const std::vector<ir::Param>& params = draft_.kernel().params;
  for (std::size_t position = 0; position < params.size(); ++position) {
    const ir::Buffer* buffer = params[position].buffer;
    if (buffer == nullptr) continue;
    buffers_[buffer->name] = {{Operand::Kind::Parameter, position},
                              buffer->type,
                              buffer->kind == ir::BufferKind::In,
                              length_of(buffer->extents)};
    bindings_.erase(buffer->name);
  }
  std::erase_if(defined_, [&](std::string_view name) { return buffers_.contains(name); });
}

void BlockParser::take_statement() {
  const Token& first = tokens_.peek();
  draft_.location() = {first.line};
  blame(first);
  if (first.text == "check") {
    check();
  } else if (first.kind == TokenKind::Name && tokens_.at("=", 1)) {
    require_new(first);
    assignment();
  } else if (first.text == "local" || (first.text == "constant" && !tokens_.at("(", 1))) {
    take_declaration();
  } else if (first.text == "hint" && !tokens_.at("(", 1)) {
    take_hint();
  } else if (first.text == "call" && !tokens_.at("(", 1)) {
    take_outside_call();
  } else if (first.kind == TokenKind::Name && tokens_.at("(", 1)) {
    take_kernel_call();
  } else {
    tokens_.fail_expecting("a kernel's call, 'call', 'local', 'constant', 'check', 'hint' or 'NAME = ...'");
  }
}

void BlockParser::require_new(const Token& name) const {
  if (buffers_.contains(name.text) || bindings_.contains(name.text))
    tokens_.fail(name, ir::quoted(name.text) + " is already defined");
}

void BlockParser::take_hint() {
  tokens_.take();
  const Token& name = tokens_.expect_name();
  const Expr size = look_up(name).variable;
  if (size->type != ir::Type::I64 || std::ranges::count(draft_.kernel().params, size, &ir::Param::variable) == 0)
    tokens_.fail(name, "a hint is for a size, or for a parameter of type i64");
  tokens_.expect("near");
  const Token& first = tokens_.peek();
  const Expr value = draft_.constant_of(ir::typed(draft_.context(), expression(), ir::Type::I64));
  if (value == nullptr || value->type != ir::Type::I64) tokens_.fail(first, "a hint is a constant integer");
  hints_[size] = *ir::as_integer(value);
}

void BlockParser::take_declaration() {
  const bool is_constant = tokens_.take().text == "constant";
  const Token& name = tokens_.expect_name();
  require_new(name);
  tokens_.expect(":");
  const ir::Type element = type();
  tokens_.expect("[");
  std::vector<Expr> extents;
  Shape shape;
  for (const ir::Operand& operand : operands("]")) {
    blame(name);
    ir::check_type(extents.emplace_back(ir::typed(draft_.context(), operand, ir::Type::I64)), ir::Type::I64,
                   "an extent");
    if (const Expr fixed = draft_.constant_of(extents.back())) shape.push_back(std::max(0L, *ir::as_integer(fixed)));
  }
  if (extents.empty() || extents.size() > ir::kMaxRank)
    tokens_.fail(name, fmt::format("a buffer has from 1 to {} extents", ir::kMaxRank));

  // In floats, the product cannot wrap.
  const std::string too_large = fmt::format("{} has more than 2^44 bytes", ir::quoted(name.text));
  if (shape.size() == extents.size()) {
    double bytes = ir::size_of(element);
    for (const std::int64_t extent : shape) bytes *= static_cast<double>(extent);
    if (!(bytes <= kMaxBufferBytes)) tokens_.fail(name, too_large);
  } else if (is_constant) {
    tokens_.fail(name, "the extents of a constant cannot depend on the call");
  } else {
    Expr bytes = draft_.context().real(ir::size_of(element), ir::Type::F64);
    for (const Expr extent : extents)
      bytes = make(Op::Mul, {bytes, draft_.context().cast(ir::Type::F64, make(Op::Max, {extent, 0}))});
    draft_.check({.condition = make(Op::Le, {bytes, kMaxBufferBytes}), .subject = too_large});
  }

  const Expr length = length_of(extents);
  const Expr bytes = make(Op::Mul, {length, ir::size_of(element)});
  if (is_constant) {
    buffers_[name.text] = {{Operand::Kind::Constant, constants_.size()}, element, true, length};
    constants_.push_back({std::string(name.text), static_cast<Type>(element), shape, *ir::as_integer(bytes)});
    return;
  }
  if (locals_.size() == kMaxLocals) tokens_.fail(name, fmt::format("a program has at most {} locals", kMaxLocals));
  buffers_[name.text] = {{Operand::Kind::Local, locals_.size()}, element, false, length};
  locals_.push_back({number(make(Op::And, {make(Op::Add, {bytes, kAlignment - 1}), -kAlignment}))});
}

const BlockParser::NamedBuffer& BlockParser::take_buffer(bool is_written, std::map<const NamedBuffer*, bool>& written) {
  const Token& name = tokens_.expect_name();
  const auto found = buffers_.find(name.text);
  if (found == buffers_.end()) tokens_.fail(name, "there is no buffer " + ir::quoted(name.text));
  const NamedBuffer& buffer = found->second;
  if (is_written && buffer.is_read_only)
    tokens_.fail(name, ir::quoted(name.text) + " is only read, and cannot be written");
  if (const auto [earlier, is_new] = written.emplace(&buffer, is_written); !is_new && (is_written || earlier->second))
    tokens_.fail(name, ir::quoted(name.text) + " is written, so it cannot be given twice");
  return buffer;
}

void BlockParser::take_kernel_call() {
  const Token& name = tokens_.take();
  const auto found = kernel_names_.find(name.text);
  if (found == kernel_names_.end()) tokens_.fail(name, "there is no kernel " + ir::quoted(name.text));
  const std::vector<ir::Param>& params = kernels_[found->second].state().ir.params;
  const auto refuse_count = [&] {
    tokens_.fail(name, fmt::format("{} takes {} arguments", ir::quoted(name.text), params.size()));
  };

  Step step{.callee = found->second};
  std::map<const NamedBuffer*, bool> written;
  std::unordered_map<Expr, Expr> sizes;
  std::vector<std::tuple<const Token*, const NamedBuffer*, const ir::Buffer*>> buffers;
  tokens_.expect("(");
  tokens_.list(")", [&] {
    if (step.arguments.size() == params.size()) refuse_count();
    const ir::Param& param = params[step.arguments.size()];
    const Token& first = tokens_.peek();
    ir::Type given = param.type();
    if (param.buffer != nullptr) {
      const NamedBuffer& buffer = take_buffer(param.buffer->kind != ir::BufferKind::In, written);
      buffers.emplace_back(&first, &buffer, param.buffer);
      step.arguments.push_back(buffer.operand);
      given = buffer.type;
    } else {
      if (buffers_.contains(first.text))
        tokens_.fail(first, fmt::format("{} takes a number, not a buffer", ir::quoted(param.name())));
      const ir::Operand operand = expression();
      blame(first);
      const Expr value = sizes[param.variable] = ir::typed(draft_.context(), operand, param.type());
      step.arguments.push_back({Operand::Kind::Number, number(value)});
      given = value->type;
    }
    if (given != param.type()) {
      tokens_.fail(first, fmt::format("{} of {} takes {}, not {}", ir::quoted(param.name()), ir::quoted(name.text),
                                      ir::name_of(param.type()), ir::name_of(given)));
    }
  });
  if (step.arguments.size() != params.size()) refuse_count();
  for (const auto& [token, buffer, declared] : buffers) {
    if (!trusts_bounds_) require_length(*token, *buffer, *declared, sizes);
  }
  steps_.push_back(std::move(step));
}

/// A length that wraps is the kernel's to refuse, at its entry.
void BlockParser::require_length(const Token& name, const NamedBuffer& buffer, const ir::Buffer& declared,
                                 const std::unordered_map<Expr, Expr>& sizes) {
  std::vector<Expr> extents = declared.extents;
  for (Expr& extent : extents) extent = ir::with_sizes(draft_.context(), extent, sizes);
  const Expr needed = length_of(extents);
  const Expr fits = make(Op::Le, {needed, buffer.length});
  const std::string complaint =
      fmt::format("{} is shorter than the kernel's {}", ir::quoted(name.text), ir::quoted(declared.name));
  if (ir::is_false(fits)) tokens_.fail(name, complaint);
  if (needed != buffer.length && !ir::is_true(fits)) draft_.check({.condition = fits, .subject = complaint});
}

void BlockParser::take_outside_call() {
  tokens_.take();
  const std::string function = tokens_.take_string();
  Step step{.is_outside = true};
  step.callee = std::ranges::find(functions_, function) - functions_.begin();
  if (step.callee == functions_.size()) functions_.push_back(function);
  std::map<const NamedBuffer*, bool> written;
  tokens_.expect("(");
  tokens_.list(")", [&] {
    const Token& first = tokens_.peek();
    if (tokens_.skip("in") || tokens_.skip("out") || tokens_.skip("inout")) {
      step.arguments.push_back(take_buffer(first.text != "in", written).operand);
      return;
    }
    if (buffers_.contains(first.text)) tokens_.fail(first, "a buffer needs 'in', 'out' or 'inout' before its name");
    const ir::Operand operand = expression();
    blame(first);
    step.arguments.push_back({Operand::Kind::Number, number(ir::typed(draft_.context(), operand))});
  });
  steps_.push_back(std::move(step));
}

Expr BlockParser::make(Op op, std::initializer_list<ir::Operand> operands) {
  const Expr result = draft_.admit(ir::make_operation(draft_.context(), op, {operands.begin(), operands.size()}));
  const Expr fixed = draft_.constant_of(result);
  return fixed != nullptr ? fixed : result;
}

Expr BlockParser::length_of(std::span<const Expr> extents) {
  Expr length = make(Op::Max, {extents.front(), 0});
  for (const Expr extent : extents.subspan(1)) length = make(Op::Mul, {length, make(Op::Max, {extent, 0})});
  return length;
}

std::size_t BlockParser::number(Expr value) {
  const auto [found, is_new] = number_positions_.emplace(value, numbers_.size());
  if (is_new) numbers_.push_back(value);
  return found->second;
}

Program::State BlockParser::finish(bool fuses) {
  Calls calls{std::move(kernels_), std::move(steps_)};
  if (fuses) {
    std::map<Operand, std::string_view> names;
    for (const auto& [name, buffer] : buffers_) names[buffer.operand] = name;
    calls = fuse_calls(calls, numbers_, names);
  }
  for (std::size_t step = 0; step < calls.steps.size(); ++step) {
    for (const auto& [kind, position] : calls.steps[step].arguments) {
      if (kind != Operand::Kind::Local) continue;
      locals_[position].first = std::min(locals_[position].first, step);
      locals_[position].last = step;
    }
  }

  const ir::SizeValues likely = likely_values(draft_.kernel(), hints_);
  for (Lifetime& local : locals_) {
    if (local.first > local.last) local.bytes = number(draft_.context().integer(0));
    // One that needs a named value counts as fairly large.
    const std::int64_t bytes = ir::evaluate_extent(numbers_[local.bytes], likely).value_or(std::int64_t{1} << 20);
    local.likely_bytes = std::clamp(bytes, kAlignment, kMaxBufferBytes);
  }

  std::vector<std::vector<std::size_t>> extents;
  std::vector<bool> is_of_rank_zero;
  for (const ir::Param& param : draft_.kernel().params) {
    is_of_rank_zero.push_back(std::ranges::count(*of_rank_zero_, param.name()) > 0);
    std::vector<std::size_t>& positions = extents.emplace_back();
    if (param.buffer == nullptr) continue;
    for (const Expr extent : param.buffer->extents) positions.push_back(number(make(Op::Max, {extent, 0})));
  }

  // Every target is little-endian, so a narrower number is the start of its entry.
  ir::Context& context = draft_.context();
  const ir::Operands count{static_cast<std::int64_t>(numbers_.size())};
  std::string table_name = "numbers";
  while (buffers_.contains(table_name) || bindings_.contains(table_name)) table_name += "_";
  const ir::Buffer* table = draft_.add_buffer(table_name, ir::Type::I64, ir::BufferKind::Out, count);
  for (std::size_t position = 0; position < numbers_.size(); ++position) {
    Expr bits = numbers_[position];
    if (!is_integer(bits->type) && bits->type != ir::Type::Bool)
      bits = context.bitcast(unsigned_twin(bits->type), bits);
    draft_.store(table, context.integer(static_cast<std::int64_t>(position)),
                 ir::make_cast(context, ir::Type::I64, bits),
                 /*adds=*/false);
  }
  ir::Kernel numbers = draft_.finish(kernel_location_);
  ir::Kernel signature = numbers;
  signature.params.pop_back();
  signature.body.clear();
  return {.signature = api::publish(std::move(signature)),
          .numbers = api::publish(std::move(numbers)),
          .number_count = numbers_.size(),
          .extents = std::move(extents),
          .is_of_rank_zero = std::move(is_of_rank_zero),
          .trusts_bounds = trusts_bounds_,
          .kernels = std::move(calls.kernels),
          .functions = std::move(functions_),
          .constants = std::move(constants_),
          .locals = plan_memory(locals_),
          .steps = std::move(calls.steps)};
}

}  // namespace lanewise::program
