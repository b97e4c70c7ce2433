// Folds and their accumulators.

#include <fmt/format.h>

#include "codegen/emitter.h"
#include "ir/analysis/work.h"

namespace lanewise::codegen {
namespace {

using ir::ReduceKind;

/// A running sum of up to this many terms errs no more than the base case of pairwise summation.
constexpr double kMaxPlainTerms = 256;

std::string_view class_of(ReduceKind kind) {
  constexpr std::array<std::string_view, 9> kClasses{"Sum", "Prod",   "Min",    "Max",    "Any",
                                                     "Xor", "ArgMin", "ArgMax", "Welford"};
  return kClasses[static_cast<std::size_t>(kind)];
}

std::string_view result_method(ReduceKind kind, std::size_t position) {
  constexpr std::array<std::string_view, 3> kStatistics{"mean", "m2", "count"};
  if (kind == ReduceKind::Welford) return kStatistics[position];
  return position == 0 ? "value" : "position";
}

}  // namespace

void Emitter::emit(const ir::Fold& fold, const ir::Place& /*place*/) {
  for (const ir::Reduction& reduction : fold.reductions) {
    ir::Expr target = reduction.results[0];
    const bool cascades =
        reduction.kind == ReduceKind::Sum && is_float(target->type) && most_terms(fold.body, target) > kMaxPlainTerms;
    reductions_[target] = {&reduction, scopes_.innermost(), lanes_ != nullptr, cascades, {}};
  }
  {
    const ir::Facts::Scope scope(facts_);
    emit_block(fold.body);
    if (lanes_ != nullptr) lanes_->narrower.forget();
  }
  for (const ir::Reduction& reduction : fold.reductions) {
    Accumulators& accumulators = reductions_.at(reduction.results[0]);
    const Text total = accumulators.per_lane ? accumulator(accumulators, lane_count()) : merged(accumulators);
    for (std::size_t position = 0; position < reduction.results.size(); ++position) {
      ir::Expr result = reduction.results[position];
      if (!uses_.contains(result)) continue;
      const Text text = define(scopes_.innermost(), result->name, type_name(result->type, lane_count()),
                               member(total, result_method(reduction.kind, position), {}));
      scopes_.bind(result, accumulators.per_lane ? Form::Vector : Form::Scalar, {text, scopes_.innermost()});
    }
  }
}

void Emitter::emit(const ir::Accumulate& accumulate, const ir::Place& /*place*/) {
  Accumulators& accumulators = reductions_.at(accumulate.target);
  std::vector<Text> arguments;
  // A lane past the end has a result of its own that nothing stores.
  const auto active = lanes_ != nullptr && accumulators.per_lane ? lanes_->mask : active_lanes();
  if (active) arguments.push_back(*active);
  for (ir::Expr operand : accumulate.operands) {
    if (lanes_ == nullptr) {
      arguments.push_back(scalar(operand).text);
      continue;
    }
    // A position that rises steadily is given by its first lane and its step, which saves all 64-bit vector work.
    const bool is_position = accumulate.operands.size() == 2 && !active && !arguments.empty();
    const auto [step, rest] = is_position ? lanes_->shapes.split(operand).first.split(lanes_->shapes.variable())
                                          : std::pair<ir::Polynomial, ir::Polynomial>(0, 1);
    if (rest.is_zero() && step.is_constant()) {
      arguments.insert(arguments.end(),
                       {scalar(operand).text, typed_literal(ir::Type::I64, static_cast<ir::Bits>(step.constant()))});
    } else {
      arguments.push_back(vector(operand).text);
    }
  }
  scopes_.add({member(accumulator(accumulators, lane_count()), active ? "add_where" : "add", arguments).text + ";"});
}

const Text& Emitter::accumulator(Accumulators& accumulators, int lanes) {
  Text& name = accumulators.by_lanes[lanes];
  if (!name.text.empty()) return name;
  ir::Expr target = accumulators.reduction->results[0];
  name.text = scopes_.name_at(accumulators.level,
                              lanes == 1 ? target->name + "_so_far" : fmt::format("{}_x{}", target->name, lanes));
  const std::string_view kind = accumulators.cascades ? "CascadedSum" : class_of(accumulators.reduction->kind);
  scopes_.add_at(accumulators.level, {fmt::format("{}<{}> {};", kind, type_name(target->type, lanes), name.text)});
  return name;
}

/// Folds each accumulator into the next narrower one, down to a scalar.
Text Emitter::merged(Accumulators& accumulators) {
  if (accumulators.by_lanes.empty()) return accumulator(accumulators, 1);
  for (auto wide = accumulators.by_lanes.rbegin(); wide->first > 1; ++wide) {
    const auto narrow = std::next(wide);
    if (narrow == accumulators.by_lanes.rend())
      return define(scopes_.innermost(), accumulators.reduction->results[0]->name + "_all", "auto",
                    member(wide->second, "across_lanes", {}));
    const Text folded =
        member(wide->second, narrow->first == 1 ? "across_lanes" : fmt::format("fold_to<{}>", narrow->first), {});
    scopes_.add({member(narrow->second, "merge", {folded}).text + ";"});
  }
  return accumulators.by_lanes.at(1);
}

/// A bound on how many terms one lane of an accumulator gets from `block`.
double Emitter::most_terms(const ir::Block& block, ir::Expr target) {
  double terms = 0;
  for (const ir::Stmt& stmt : block) {
    if (const auto* accumulate = stmt.as<ir::Accumulate>()) terms += accumulate->target == target ? 1 : 0;
    if (const auto* loop = stmt.as<ir::For>()) {
      const auto planned = plan_.loops.find(loop);
      const int lanes = planned == plan_.loops.end() ? 1 : planned->second.lanes * planned->second.unroll;
      const auto trips = static_cast<double>(std::max<std::int64_t>(trip_range(facts_, *loop).high, 0));
      const ir::Facts::Scope scope(facts_, *loop);
      terms += ((trips / lanes) + 1) * most_terms(loop->body, target);
      continue;
    }
    for (const ir::Block* inner : blocks_of(stmt)) terms += most_terms(*inner, target);
  }
  return terms;
}

}  // namespace lanewise::codegen
