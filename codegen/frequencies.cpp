#include "codegen/frequencies.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>
#include <unordered_map>

#include "ir/evaluate.h"

namespace lanewise::codegen {
namespace {

using namespace vectorize;  // NOLINT(google-build-using-namespace)
using Number = std::optional<std::int64_t>;

constexpr std::int64_t kTypicalSize = 1000;
/// Of a loop whose length depends on data.
constexpr double kTypicalTrips = 16;

/// Follows the scalar integers of a function, with each loop halfway through.
class Estimator {
 public:
  void set(const Node* variable, Number value) { known_[variable] = value; }

  void walk(const Block& block, double runs) {
    for (const Stmt& stmt : block) {
      if (const auto* let = stmt.as<Let>(); let != nullptr && !let->is_mutable) set(let->variable, value(let->value));
      if (const auto* scope = stmt.as<Scope>()) walk(scope->body, runs);
      if (const auto* outline = stmt.as<Outline>()) walk(outline->body, runs);
      if (const auto* branch = stmt.as<If>()) {
        const Number condition = value(branch->condition);
        const double taken = condition ? static_cast<double>(*condition != 0) : 0.5;
        walk(branch->then_body, runs * taken);
        walk(branch->else_body, runs * (1 - taken));
      }
      if (const auto* tasks = stmt.as<Parallel>()) {
        set(tasks->first, 0);
        set(tasks->stop, value(tasks->count));
        walk(tasks->body, runs);
      }
      if (const auto* loop = stmt.as<For>())
        add(loop->source->variable, loop->step, runs * enter(loop->range, loop->step), loop->body);
      if (const auto* nest = stmt.as<CollapsedFor>()) {
        double trips = 1;
        for (const Range& range : nest->ranges) trips *= enter(range, 1);
        add(nest->source->variable, 1, runs * trips, nest->body);
      }
    }
  }

  std::vector<LoopFrequency> loops;

 private:
  void add(ir::Expr variable, int step, double iterations, const Block& body) {
    loops.push_back({.variable = variable->name, .label = variable->label, .step = step, .iterations = iterations});
    walk(body, iterations);
  }

  /// Gives the number of iterations.
  double enter(const Range& range, int step) {
    const Number begin = value(range.begin);
    const Number end = value(range.end);
    if (!begin || !end) return kTypicalTrips;
    set(range.variable, std::midpoint(*begin, *end > *begin ? *end - 1 : *begin));
    return std::max(0.0, std::ceil((static_cast<double>(*end) - static_cast<double>(*begin)) / step));
  }

  Number value(const Node* node) const {
    if (node->type.is_vector() || ir::is_real(node->type.element)) return std::nullopt;
    switch (node->op) {
      case Op::Constant: return static_cast<std::int64_t>(node->constants[0]);
      case Op::Variable: return known_.contains(node) ? known_.at(node) : std::nullopt;
      case Op::Divider: return value(node->operands[0]);
      case Op::ShiftRight: {
        const Number shifted = value(node->operands[0]);
        return shifted ? Number(*shifted >> node->immediate) : std::nullopt;
      }
      case Op::Guarded: return apply(ir::Op::Select, node);
      case Op::DivideBy:
      case Op::Elementwise: return apply(node->scalar_op, node);
      default: return std::nullopt;
    }
  }

  Number apply(ir::Op op, const Node* node) const {
    const ir::Node first{.op = ir::Op::Variable, .type = node->operands[0]->type.element};
    std::vector<ir::Bits> operands;
    for (const Node* operand : node->operands) {
      const Number number = value(operand);
      if (!number) return std::nullopt;
      operands.push_back(static_cast<ir::Bits>(*number));
    }
    const ir::Node operation{
        .op = op, .type = node->type.element, .arity = static_cast<std::uint8_t>(operands.size()), .slots = {&first}};
    return static_cast<std::int64_t>(ir::evaluate_operation(&operation, operands));
  }

  std::unordered_map<const Node*, Number> known_;
};

std::int64_t typical_size(const std::string& name, const ir::Schedule& schedule) {
  for (const ir::Step& step : schedule.steps) {
    if (step.verb == "hint" && step.subjects == std::vector{name}) return step.number("near").value_or(kTypicalSize);
  }
  return kTypicalSize;
}

}  // namespace

std::vector<LoopFrequency> estimate_frequencies(const Function& function, const Generated& generated) {
  Estimator estimator;
  for (const Param& param : function.params) {
    if (param.variable != nullptr && param.variable->type.element == ir::Type::I64)
      estimator.set(param.variable, typical_size(param.variable->name, generated.schedule));
  }
  estimator.walk(function.preamble, 1);
  estimator.walk(function.body, 1);

  std::istringstream lines(generated.cpp);
  auto loop = estimator.loops.begin();
  std::string line;
  for (int number = 1; loop != estimator.loops.end() && std::getline(lines, line); ++number) {
    line.erase(0, line.find_first_not_of(' '));
    if (line.starts_with("for (")) (loop++)->cpp_line = number;
  }
  return std::move(estimator.loops);
}

}  // namespace lanewise::codegen
