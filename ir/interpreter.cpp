#include "ir/interpreter.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/error.h"
#include "ir/evaluate.h"
#include "ir/extents.h"
#include "ir/node_table.h"
#include "ir/races.h"
#include "ir/reducer.h"
#include "ir/scalar.h"
#include "ir/suggest.h"

namespace lanewise::ir {
namespace {

std::string cause_of(const RunFailure& failure) {
  const auto& [kind, location, subject, value, limit, message] = failure;
  switch (kind) {
    case CheckKind::User: return subject.empty() ? "check failed" : "check failed: " + subject;
    case CheckKind::Bounds:
      return fmt::format("offset {} is outside '{}', which has {} elements", value, subject, limit);
    case CheckKind::Index: return fmt::format("index {} is out of range for size {}", value, limit);
    case CheckKind::Division: return "integer division by zero";
    case CheckKind::RandomRange: return fmt::format("randint's range from {} to {} is empty", value, limit);
    case CheckKind::Size: return fmt::format("size '{}' is {}, which is not between 0 and 2^48", subject, value);
    default: return fmt::format("the length of '{}' is over 2^48", subject);
  }
}

class Interpreter {
 public:
  Interpreter(const Kernel& kernel, std::span<void* const> arguments) : kernel_(kernel), arguments_(arguments) {
    if (arguments.size() != kernel.params.size()) {
      throw Error(
          fmt::format("kernel '{}' takes {} arguments, not {}", kernel.name, kernel.params.size(), arguments.size()));
    }
    sizes_ = size_values(kernel, arguments);
    for (std::size_t position = 0; position < arguments.size(); ++position) {
      const Expr variable = kernel.params[position].variable;
      if (variable != nullptr) slots_[variable].bits = read_scalar(variable->type, arguments[position]);
    }
  }

  void watch(std::span<const Expr> unmarked) {
    races_.emplace();
    unmarked_ = unmarked;
  }

  /// Throws `RunFailure`.
  void run() {
    for (const Param& param : kernel_.params) {
      const auto size = sizes_.find(param.variable);
      if (size == sizes_.end() || (size->second >= 0 && size->second <= kMaxSize)) continue;
      fail(CheckKind::Size, param.name(), size->second, kMaxSize);
    }
    for (std::size_t position = 0; position < arguments_.size(); ++position) {
      const Buffer* buffer = kernel_.params[position].buffer;
      if (buffer != nullptr) memory_[buffer] = {static_cast<std::byte*>(arguments_[position]), length_of(*buffer)};
    }
    run(kernel_.body);
  }

  /// The values of subexpressions are remembered until the next statement.
  Bits evaluate(Expr root) {
    for (pending_ = {root}; !pending_.empty();) {
      const Expr node = pending_.back();
      if (const Expr operand = missing_operand(node)) {
        pending_.push_back(operand);
        continue;
      }
      if (!is_known(node)) slots_[node] = {compute(node), statement_};
      pending_.pop_back();
    }
    return value_of(root);
  }

 private:
  struct Slot {
    Bits bits = 0;
    std::uint64_t statement = 0;
  };
  using Totals = std::map<const Scan*, std::vector<Bits>>;
  struct Memory {
    std::byte* data = nullptr;
    std::int64_t length = 0;
    std::vector<std::byte> scratch;
    const Location* declaration = nullptr;  ///< Of a local.
  };

  [[noreturn]] void fail(CheckKind kind, std::string subject, std::int64_t value, std::int64_t limit) const {
    RunFailure failure{kind, *location_, std::move(subject), value, limit};
    // A statement may span lines. A node remembers its first line, which is too early if it is also used before.
    if (!pending_.empty()) failure.location.line = std::max(failure.location.line, pending_.back()->line);
    failure.message = describe_location(kernel_.name, failure.location) + ": " + cause_of(failure);
    throw std::move(failure);  // NOLINT(bugprone-std-exception-baseclass): it never leaves this file.
  }

  [[noreturn]] void fail(const Location& location, const std::string& cause) const {
    // NOLINTNEXTLINE(bugprone-std-exception-baseclass): as above.
    throw RunFailure{.location = location, .message = describe_location(kernel_.name, location) + ": " + cause};
  }

  void watch_access(const Buffer* buffer, std::int64_t offset, Touch touch) {
    if (!races_ || buffer->kind == BufferKind::In) return;
    const auto element = [&] { return fmt::format("element {} of {}", offset, quoted(buffer->name)); };
    if (const std::optional<Race> race = races_->record(buffer, offset, {location_, touch})) {
      fail(race->loop->location, fmt::format("the loop over {} has a race, and needs 'in order': {}",
                                             quoted(race->variable()->name), describe(*race, element())));
    }
    if (buffer->kind == BufferKind::Local && !races_->is_written(buffer, offset)) {
      fail(*location_, fmt::format("{} is read, but nothing has written it since {} declared it", element(),
                                   describe(*memory_.at(buffer).declaration)));
    }
  }

  std::int64_t length_of(const Buffer& buffer) const {
    const std::optional<std::int64_t> length = evaluate_length(buffer, sizes_);
    if (!length) fail(CheckKind::Length, buffer.name, 0, kMaxSize);
    return *length;
  }

  bool is_known(Expr node) { return node->arity == 0 || slots_[node].statement == statement_; }
  Bits value_of(Expr node) { return node->op == Op::Constant ? node->bits : slots_[node].bits; }
  std::int64_t integer(Expr expr) { return expr != nullptr ? static_cast<std::int64_t>(evaluate(expr)) : 0; }

  Expr missing_operand(Expr node) {
    if (node->op == Op::If && is_known(node->operand(0))) {
      const Expr side = node->operand(value_of(node->operand(0)) != 0 ? 1 : 2);
      return is_known(side) ? nullptr : side;
    }
    for (Expr operand : node->operands()) {
      if (!is_known(operand)) return operand;
    }
    return nullptr;
  }

  Bits compute(Expr node) {
    std::array<Bits, 4> operands{};
    for (std::size_t position = 0; position < node->arity; ++position)
      operands[position] = value_of(node->operand(position));
    const auto [a, b, low, high] = std::bit_cast<std::array<std::int64_t, 4>>(operands);
    if (node->op == Op::Load) return read_scalar(node->type, address(node->buffer, a, Touch::Read));
    if (node->op == Op::Index && (a < 0 || a >= b)) fail(CheckKind::Index, {}, a, b);
    if (node->op == Op::WrapIndex && (a >= b || b < 0 || a < -b)) fail(CheckKind::Index, {}, a, b);
    if (node->op == Op::Randint && high <= low) fail(CheckKind::RandomRange, {}, low, high);
    if (is_integer_division(node->op) && b == 0) fail(CheckKind::Division, {}, 0, 0);
    return evaluate_operation(node, {operands.data(), node->arity});
  }

  std::byte* address(const Buffer* buffer, std::int64_t offset, Touch touch) {
    const Memory& memory = memory_.at(buffer);
    if (offset < 0 || offset >= memory.length) fail(CheckKind::Bounds, buffer->name, offset, memory.length);
    watch_access(buffer, offset, touch);
    return memory.data + offset * size_of(buffer->type);
  }

  void bind(Expr variable, Bits bits) { slots_[variable].bits = bits; }

  void run(const Block& block) {
    const Location* outer = location_;
    for (const Stmt& stmt : block) {
      location_ = &stmt.location;
      started_ = &stmt;
      ++statement_;
      std::visit([&](const auto& node) { run(node); }, stmt.node);
      if (is_breaking_) break;
    }
    location_ = outer;
    ++statement_;
  }

  void run(const Let& let) { bind(let.variable, evaluate(let.value)); }

  void run(const Store& store) {
    const Type type = store.buffer->type;
    const std::int64_t offset = integer(store.offset);
    Bits value = evaluate(store.value);
    std::byte* element = address(store.buffer, offset, store.adds ? Touch::Add : Touch::Write);
    if (store.adds) {
      const Bits old = read_scalar(type, element);
      value = is_integer(type) ? old + value : encode_float(type, decode_float(type, old) + decode_float(type, value));
    }
    write_scalar(type, element, value);
  }

  void run(const Check& check) {
    if (evaluate(check.condition) != 0) return;
    const std::int64_t value = integer(check.value);
    fail(check.kind, check.subject, value, integer(check.limit));
  }

  void run(const Local& local) {
    // Not zeros, so that a test notices a read before any write.
    constexpr std::byte kUnwritten{0xA5};
    Memory& memory = memory_[local.buffer];
    memory.length = length_of(*local.buffer);
    memory.scratch.assign(static_cast<std::size_t>(memory.length * size_of(local.buffer->type)), kUnwritten);
    memory.data = memory.scratch.data();
    memory.declaration = location_;
    if (races_) races_->forget(local.buffer);
  }

  void run(const Release& release) { memory_[release.buffer] = {}; }

  void run(const For& loop) {
    const std::int64_t begin = integer(loop.begin);
    const std::int64_t end = integer(loop.end);
    Totals outer = std::exchange(totals_, {});
    if (races_)
      races_->enter(*started_, loop.variable->is_ordered && std::ranges::count(unmarked_, loop.variable) == 0);
    for (std::int64_t i = begin; i < end && !is_breaking_; ++i) {
      if (races_) races_->begin_iteration();
      bind(loop.variable, static_cast<Bits>(i));
      run(loop.body);
    }
    if (races_) races_->leave();
    is_breaking_ = false;
    totals_ = std::move(outer);
  }

  void run(const Break& exit) { is_breaking_ = evaluate(exit.condition) != 0; }

  void run(const Scan& scan) {
    const auto& [earlier, later, steps, combined] = scan.combination;
    std::vector<Bits>& total = totals_[&scan];
    for (std::size_t member = 0; member < later.size(); ++member) {
      if (total.size() == member) total.push_back(scan.identities[member]->bits);
      bind(earlier[member], total[member]);
      bind(later[member], evaluate(scan.values[member]));
    }
    for (const Let& step : steps) run(step);
    for (std::size_t member = 0; member < later.size(); ++member)
      bind(scan.results[member], total[member] = evaluate(combined[member]));
  }

  void run(const If& branch) {
    const bool holds = evaluate(branch.condition) != 0;
    run(holds ? branch.then_body : branch.else_body);
    if (branch.result != nullptr) bind(branch.result, evaluate(holds ? branch.then_value : branch.else_value));
  }

  void run(const Fold& fold) {
    for (const auto& [kind, results] : fold.reductions)
      reducers_.insert_or_assign(results[0], Reducer(kind, results[0]->type));
    run(fold.body);
    for (const auto& [kind, results] : fold.reductions) {
      const std::vector<Bits> values = reducers_.at(results[0]).results();
      for (std::size_t position = 0; position < values.size(); ++position) bind(results[position], values[position]);
    }
  }

  void run(const Accumulate& accumulate) {
    std::array<Bits, 3> operands{};
    const std::size_t count = accumulate.operands.size();
    for (std::size_t position = 0; position < count; ++position)
      operands.at(position) = evaluate(accumulate.operands[position]);
    Reducer& reducer = reducers_.at(accumulate.target);
    for (std::size_t factor = 0; reducer.kind() == ReduceKind::Dot && factor < count; ++factor)
      operands.at(factor) = convert(accumulate.operands[factor]->type, accumulate.target->type, operands.at(factor));
    reducer.add({operands.data(), count});
  }

  const Kernel& kernel_;
  std::span<void* const> arguments_;
  SizeValues sizes_;
  const Location* location_ = &kernel_.location;
  std::uint64_t statement_ = 1;
  NodeTable<Slot> slots_;
  std::vector<Expr> pending_;
  std::unordered_map<const Buffer*, Memory> memory_;
  std::unordered_map<Expr, Reducer> reducers_;
  Totals totals_;  ///< Of the scans of the innermost loop.
  bool is_breaking_ = false;
  const Stmt* started_ = nullptr;  ///< The latest statement to start.
  std::optional<RaceFinder> races_;
  std::span<const Expr> unmarked_;
};

std::optional<RunFailure> failure_of(Interpreter& interpreter) {
  try {
    interpreter.run();
  } catch (RunFailure& failure) {
    return std::move(failure);
  }
  return std::nullopt;
}

}  // namespace

std::optional<RunFailure> interpret(const Kernel& kernel, std::span<void* const> arguments) {
  Interpreter interpreter(kernel, arguments);
  return failure_of(interpreter);
}

std::optional<RunFailure> interpret_checked(const Kernel& kernel, std::span<void* const> arguments,
                                            std::span<const Expr> unmarked) {
  Interpreter interpreter(kernel, arguments);
  interpreter.watch(unmarked);
  return failure_of(interpreter);
}

bool assumptions_hold(const Kernel& kernel, std::span<void* const> arguments) {
  Interpreter interpreter(kernel, arguments);
  try {
    return std::ranges::all_of(kernel.assumptions,
                               [&](Expr assumption) { return interpreter.evaluate(assumption) != 0; });
  } catch (const RunFailure&) {
    return false;
  }
}

}  // namespace lanewise::ir
