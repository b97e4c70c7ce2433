#include "ir/printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/analysis/order.h"
#include "ir/analysis/walk.h"
#include "ir/scan.h"
#include "ir/text/name_subterms.h"
#include "ir/text/print_expressions.h"
#include "ir/typing.h"

namespace lanewise::ir {
namespace {

using text::Level;

std::string schedule_of(const Kernel& kernel) {
  return kernel.schedule == Schedule{} ? "" : print(kernel.schedule, kernel.name);
}

/// In the order of their statements.
std::vector<const std::string*> names_of_loops_and_locals(const Block& body) {
  std::vector<const std::string*> names;
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) names.push_back(&loop->variable->name);
    if (const auto* local = stmt.as<Local>()) names.push_back(&local->buffer->name);
  });
  return names;
}

/// The targets of the `Accumulate`s in a block; with `in_loops`, also of those in its loops and folds.
void find_targets(const Block& block, bool in_loops, std::vector<Expr>& targets) {
  for (const Stmt& stmt : block) {
    if (const auto* accumulate = stmt.as<Accumulate>()) targets.push_back(accumulate->target);
    if (const auto* branch = stmt.as<If>()) {
      find_targets(branch->then_body, in_loops, targets);
      find_targets(branch->else_body, in_loops, targets);
    }
    if (in_loops && stmt.as<For>() != nullptr) find_targets(stmt.as<For>()->body, in_loops, targets);
    if (in_loops && stmt.as<Fold>() != nullptr) find_targets(stmt.as<Fold>()->body, in_loops, targets);
  }
}

/// The loop that is all of `block`, if it can be a range of a `for` that stands at `location`.
const For* sole_loop(const Block& block, const Location& location) {
  return block.size() == 1 && block[0].location.label == location.label ? block[0].as<For>() : nullptr;
}

/// The loop in `outer` that can be a further range of the same `for`.
const For* next_range(const For& outer, const Location& location) {
  const For* inner = sole_loop(outer.body, location);
  const bool joins =
      inner != nullptr && inner->variable->is_ordered == outer.variable->is_ordered && !is_indivisible(*inner);
  return joins ? inner : nullptr;
}

/// Prints the result of `name_subterms`, which it owns, and so may rename.
class KernelPrinter {
 public:
  KernelPrinter(const Kernel& original, bool with_locations)
      : original_(original), kernel_(text::name_subterms(original)), with_locations_(with_locations) {
    std::vector<Expr> targets;
    find_targets(kernel_.body, true, targets);
    for (Expr target : targets) ++feeds_[target];
  }

  std::string print() {
    out_ = "version 1\n";
    for (Expr assumption : original_.assumptions)
      out_ += "# assumes " + text::string_literal(ir::print(assumption)) + "\n";
    if (with_locations_) out_ += "# named " + text::string_literal(kernel_.name) + "\n";
    for (const Param& param : kernel_.params) claim(param.name());
    begin_line(kernel_.location);
    out_ += "kernel " + schedule_name(kernel_.name) + "(";
    for (const Param& param : kernel_.params) {
      out_ += &param == kernel_.params.data() ? "" : ", ";
      if (param.buffer != nullptr) {
        print_declaration(*param.buffer);
      } else if (param.variable->role == Role::Size) {
        out_ += "size " + param.name();
      } else {
        out_ += fmt::format("{}: {}", param.name(), name_of(param.type()));
      }
    }
    out_ += ")";
    print_block(kernel_.body);
    end_line();
    return std::move(out_);
  }

  /// After `print`, it has the printed names.
  const Kernel& renamed() const { return kernel_; }

 private:
  /// Makes the name of a variable or buffer valid, and unlike any other in scope.
  const std::string& claim(const std::string& requested) {
    const std::string base = schedule_name(requested);
    std::string name = base;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", base, ++suffixes_[base]);
    if (with_locations_ && name != requested) notes_ += fmt::format(" {} is {}", name, text::string_literal(requested));
    claimed_.push_back(name);
    return const_cast<std::string&>(requested) = name;  // It lives in `kernel_`, whose buffers are only seen as const.
  }

  void release_since(std::size_t count) {
    for (; claimed_.size() > count; claimed_.pop_back()) taken_.erase(claimed_.back());
  }

  void begin_line(const Location& location) {
    out_.append(2 * depth_, ' ');
    if (!location.label.empty()) out_ += "@" + text::string_literal(location.label) + " ";
    note_line(location.line);
  }

  void note_line(int line) {
    if (with_locations_ && line != 0) notes_ += fmt::format(" {}", line);
  }

  void end_line() {
    if (!notes_.empty()) out_ += "  #" + std::exchange(notes_, {});
    out_ += '\n';
  }

  void print_expression(Expr expr, Level level = Level::Any, bool type_is_implied = false) {
    text::append_expression(out_, expr, level, type_is_implied);
    if (with_locations_) note_lines(expr);
  }

  void note_lines(Expr expr) {
    if (can_fail(expr)) note_line(expr->line);
    for (Expr operand : expr->operands()) note_lines(operand);
  }

  void print_declaration(const Buffer& buffer) {
    out_ += fmt::format("{} {}: {}[", text::kBufferKinds.at(static_cast<std::size_t>(buffer.kind)), buffer.name,
                        name_of(buffer.type));
    print_list(buffer.extents);
    out_ += "]";
  }

  void print_list(std::span<const Expr> list) {
    for (const Expr& item : list) {
      if (&item != list.data()) out_ += ", ";
      print_expression(item);
    }
  }

  void print_block(std::span<const Stmt> block, Expr value = nullptr, Expr other_value = nullptr) {
    out_ += " {";
    end_line();
    const std::size_t outer_names = claimed_.size();
    ++depth_;
    for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
      begin_line(stmt->location);
      if (const auto* local = stmt->as<Local>(); local != nullptr && local->buffer->is_variable) {
        const Store* store = std::next(stmt) != block.end() ? std::next(stmt)->as<Store>() : nullptr;
        const bool is_first_value = store != nullptr && store->buffer == local->buffer;
        out_ += "var " + claim(local->buffer->name) + " = ";
        print_expression(is_first_value ? store->value : kernel_.context->constant(local->buffer->type, 0));
        if (is_first_value) ++stmt;
      } else {
        std::visit([&](const auto& node) { print_statement(node, stmt->location); }, stmt->node);
      }
      end_line();
    }
    if (value != nullptr) {
      begin_line({});
      print_expression(value, Level::Any, text::implies_type(other_value));
      end_line();
    }
    --depth_;
    release_since(outer_names);
    begin_line({});
    out_ += "}";
  }

  void print_statement(const Let& let, const Location&) {
    out_ += claim(let.variable->name) + " = ";
    print_expression(let.value);
  }

  void print_statement(const Store& store, const Location&) {
    if (store.buffer->is_variable) {
      out_ += store.buffer->name + " := ";
    } else {
      out_ += store.buffer->name + "[";
      print_expression(store.offset);
      out_ += store.adds ? "] += " : "] = ";
    }
    print_expression(store.value, Level::Any, true);
  }

  void print_statement(const Check& check, const Location&) {
    out_ += "check ";
    print_expression(check.condition);
    const bool has_fields = check.kind != CheckKind::User || check.value != nullptr || check.limit != nullptr;
    if (has_fields || !check.subject.empty()) out_ += ", " + text::string_literal(check.subject);
    if (has_fields) out_ += fmt::format(", kind = {}", text::kCheckKinds.at(static_cast<std::size_t>(check.kind)));
    for (const auto& [field, number] : {std::pair(", value = ", check.value), std::pair(", limit = ", check.limit)}) {
      if (number == nullptr) continue;
      out_ += field;
      print_expression(number);
    }
  }

  void print_statement(const Local& local, const Location&) {
    claim(local.buffer->name);
    print_declaration(*local.buffer);
  }

  void print_statement(const Release& release, const Location&) { out_ += "release " + release.buffer->name; }

  void print_statement(const For& outermost, const Location& location) {
    const std::size_t outer_names = claimed_.size();
    const Block* body = nullptr;
    for (const For* loop = &outermost; loop != nullptr; loop = next_range(*loop, location)) {
      out_ += body == nullptr ? "for " : ", ";
      if (body != nullptr) note_line(body->front().location.line);
      if (as_integer(loop->begin) != 0) {
        print_expression(loop->begin, Level::Sum);
        out_ += " <= ";
      }
      out_ += claim(loop->variable->name) + " < ";
      print_expression(loop->end, Level::Sum);
      body = &loop->body;
    }
    if (outermost.variable->is_ordered) out_ += " in order";
    const Break* exit =
        !body->empty() && body->front().location.label == location.label ? body->front().as<Break>() : nullptr;
    const bool is_while = exit != nullptr && exit->condition->op == Op::Not;
    if (is_while) {
      out_ += " while ";
      print_expression(exit->condition->operand(0), Level::Comparison);
    }
    print_block(std::span(*body).subspan(is_while ? 1 : 0));
    release_since(outer_names);
  }

  void print_statement(const Break& exit, const Location&) {
    out_ += "break if ";
    print_expression(exit.condition, Level::Comparison);
  }

  void declare_all(std::span<const Expr> variables) {
    for (Expr variable : variables) out_ += (variable == variables[0] ? "" : ", ") + claim(variable->name);
  }

  void print_statement(const Scan& scan, const Location&) {
    declare_all(scan.results);
    out_ += fmt::format(" = {}(", scan.kind ? scan_name(*scan.kind) : "scan");
    print_list(scan.values);
    out_ += ")";
    if (scan.kind) return;
    out_ += " from (";
    print_list(scan.identities);
    out_ += ") with (";
    const std::size_t outer_names = claimed_.size();
    declare_all(scan.combination.earlier);
    out_ += ", ";
    declare_all(scan.combination.later);
    out_ += ") { ";
    for (const Let& step : scan.combination.steps) {
      print_statement(step, {});
      out_ += "; ";
    }
    print_list(scan.combination.results);
    out_ += " }";
    release_since(outer_names);
  }

  void print_statement(const If& branch, const Location&) {
    if (branch.result != nullptr) out_ += claim(branch.result->name) + " = ";
    out_ += "if ";
    print_expression(branch.condition, Level::Comparison);
    print_block(branch.then_body, branch.then_value, branch.else_value);
    if (branch.result == nullptr && branch.else_body.empty()) return;
    out_ += " else";
    print_block(branch.else_body, branch.else_value, branch.then_value);
  }

  /// Whether the fold is what a `for` with reductions in it parses to.
  bool is_plain_loop(const Fold& fold, const Location& location) {
    const Block* body = &fold.body;
    for (const For* loop = sole_loop(*body, location); loop != nullptr; loop = next_range(*loop, location))
      body = &loop->body;
    std::vector<Expr> fed;
    find_targets(*body, false, fed);
    const auto is_sole_feed = [&](Expr target, const Reduction& reduction) {
      return target == reduction.results[0] && feeds_[target] == 1;
    };
    return body != &fold.body && std::ranges::equal(fed, fold.reductions, is_sole_feed);
  }

  void print_results(const Reduction& reduction) {
    for (Expr result : reduction.results) out_ += (result == reduction.results[0] ? "" : ", ") + result->name;
  }

  void print_statement(const Fold& fold, const Location& location) {
    for (const Reduction& reduction : fold.reductions) {
      reductions_[reduction.results[0]] = &reduction;
      for (Expr result : reduction.results) claim(result->name);
    }
    if (is_plain_loop(fold, location)) {
      note_line(fold.body[0].location.line);
      return print_statement(*fold.body[0].as<For>(), location);
    }
    for (const Reduction& reduction : fold.reductions) {
      out_ += &reduction == fold.reductions.data() ? "fold " : ", ";
      print_results(reduction);
      out_ += fmt::format(": {}({})", name_of(reduction.kind), name_of(reduction.results[0]->type));
    }
    print_block(fold.body);
  }

  void print_statement(const Accumulate& accumulate, const Location&) {
    const Reduction& reduction = *reductions_.at(accumulate.target);
    print_results(reduction);
    out_ += fmt::format(" = {}(", name_of(reduction.kind));
    const bool is_term = reduction.kind == ReduceKind::Dot && accumulate.operands.size() == 1;
    print_list(accumulate.operands);
    if (is_term) out_ += ", 1.0";
    out_ += ")";
  }

  const Kernel& original_;
  Kernel kernel_;
  bool with_locations_;
  std::string out_;
  std::string notes_;  ///< The comment at the end of this line.
  std::size_t depth_ = 0;
  std::unordered_set<std::string> taken_;
  std::vector<std::string> claimed_;  ///< The same, oldest first.
  std::unordered_map<std::string, int> suffixes_;
  std::unordered_map<Expr, int> feeds_;
  std::unordered_map<Expr, const Reduction*> reductions_;
};

}  // namespace

std::string print(const Kernel& kernel) { return KernelPrinter(kernel, false).print(); }

std::string print_with_schedule(const Kernel& kernel) { return print(kernel) + schedule_of(kernel); }

void adopt_printed_names(Kernel& kernel) {
  KernelPrinter printer(kernel, false);
  printer.print();
  const std::vector<const std::string*> own = names_of_loops_and_locals(kernel.body);
  const std::vector<const std::string*> printed = names_of_loops_and_locals(printer.renamed().body);
  for (std::size_t next = 0; next < own.size(); ++next) {
    if (schedule_name(*own[next]) != *printed.at(next)) const_cast<std::string&>(*own[next]) = *printed[next];
  }
}

std::string print_with_locations(const Kernel& kernel) {
  return KernelPrinter(kernel, true).print() + schedule_of(kernel);
}

std::string print(Expr expr) {
  constexpr std::size_t kLongest = 400;
  std::string out;
  text::append_expression(out, expr, Level::Any, false, kLongest);
  return out;
}

}  // namespace lanewise::ir
