// Folds and their accumulators: one for each width of vector, merged from the widest down to a scalar.

#include <fmt/format.h>

#include <ranges>

#include "ir/analysis/trips.h"
#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {
namespace {

/// A running sum of up to this many terms errs no more than the base case of pairwise summation.
constexpr double kMaxPlainTerms = 256;

}  // namespace

void Vectorizer::lower(const ir::Fold& fold, const ir::Location& /*location*/) {
  for (const ir::Reduction& reduction : fold.reductions) {
    ir::Expr target = reduction.results[0];
    const bool cascades = reduction.kind == ir::ReduceKind::Sum && is_float(target->type) &&
                          most_terms(fold.body, target) > kMaxPlainTerms;
    reductions_[target] = {&reduction, scopes_.innermost(), lanes_ != nullptr, cascades};
  }
  {
    const ir::Facts::Scope scope(facts_);
    lower_block(fold.body);
    if (lanes_ != nullptr) lanes_->narrower.forget();
  }
  for (const ir::Reduction& reduction : fold.reductions) {
    Accumulators& accumulators = reductions_.at(reduction.results[0]);
    for (const Accumulator* offset : accumulators.offsets) {
      Value excess = make_.node({.op = Op::Result, .type = offset->type, .accumulator = offset});
      scopes_.add(
          {Accumulate{accumulator(accumulators, offset->type.lanes), nullptr, {make_.apply(ir::Op::Neg, {excess})}}});
    }
    const Accumulator* total = accumulators.per_lane ? accumulator(accumulators, lane_count()) : merged(accumulators);
    int position = 0;
    for (ir::Expr result : reduction.results) {
      Value read = make_.node(
          {.op = Op::Result, .type = {result->type, lane_count()}, .accumulator = total, .immediate = position++});
      scopes_.bind(result, accumulators.per_lane ? Form::Vector : Form::Scalar, define(result->name, read));
    }
  }
}

void Vectorizer::lower(const ir::Accumulate& accumulate, const ir::Location& /*location*/) {
  Accumulators& accumulators = reductions_.at(accumulate.target);
  // A lane past the end has a result of its own that nothing stores.
  Value active = lanes_ != nullptr && accumulators.per_lane ? lanes_->mask : active_lanes();
  std::vector<Value> operands;
  if (ir::Expr term = accumulate.operands[0];
      accumulators.reduction->kind == ir::ReduceKind::Dot && term->op == ir::Op::Mul) {
    operands = {vector(term->operand(0)), vector(term->operand(1))};
    scopes_.add({Accumulate{accumulator(accumulators, lane_count()), active, std::move(operands)}});
    return;
  }
  for (ir::Expr operand : accumulate.operands) {
    // A position that rises steadily is given by its first lane and its step, which saves all 64-bit vector work.
    if (lanes_ != nullptr && accumulate.operands.size() == 2 && active == nullptr && !operands.empty()) {
      const auto [step, rest] = lanes_->shapes.split(operand).first.split(lanes_->shapes.variable());
      if (rest.is_zero() && step.is_constant()) {
        operands.insert(operands.end(), {scalar(operand), make_.index(step.constant())});
        continue;
      }
    }
    operands.push_back(vector(operand));
  }
  scopes_.add({Accumulate{accumulator(accumulators, lane_count()), active, std::move(operands)}});
}

const Accumulator* Vectorizer::accumulator(Accumulators& accumulators, int lanes) {
  const Accumulator*& known = accumulators.by_lanes[lanes];
  if (known != nullptr) return known;
  ir::Expr target = accumulators.reduction->results[0];
  known = &function_.accumulators.emplace_back(
      Accumulator{lanes == 1 ? target->name + "_so_far" : fmt::format("{}_x{}", target->name, lanes),
                  accumulators.reduction->kind,
                  {target->type, lanes},
                  accumulators.cascades});
  scopes_.add_at(accumulators.level, {Declare{known}});
  return known;
}

const Accumulator* Vectorizer::merged(Accumulators& accumulators) {
  if (accumulators.by_lanes.empty()) return accumulator(accumulators, 1);
  const Accumulator* wide = nullptr;
  for (const auto& [lanes, narrow] : std::views::reverse(accumulators.by_lanes)) {
    if (wide != nullptr) scopes_.add({Merge{narrow, wide}});
    wide = narrow;
  }
  if (!wide->type.is_vector()) return wide;
  const Accumulator* all = &function_.accumulators.emplace_back(
      Accumulator{accumulators.reduction->results[0]->name + "_all", wide->kind, {wide->type.element}, wide->cascades});
  scopes_.add({Declare{all, wide}});
  return all;
}

/// A bound on how many terms one lane of an accumulator gets from `block`.
double Vectorizer::most_terms(const ir::Block& block, ir::Expr target) {
  double terms = 0;
  for (const ir::Stmt& stmt : block) {
    if (const auto* accumulate = stmt.as<ir::Accumulate>()) terms += accumulate->target == target ? 1 : 0;
    if (const auto* loop = stmt.as<ir::For>()) {
      const auto planned = plan_.loops.find(loop);
      const int lanes = planned == plan_.loops.end() ? 1 : planned->second.lanes * planned->second.unroll;
      const auto trips = static_cast<double>(std::max<std::int64_t>(trip_range(facts_, *loop).high, 0));
      const ir::Facts::Scope scope(facts_, *loop);
      // A vector loop's tail adds one.
      terms += (lanes == 1 ? trips : (trips / lanes) + 1) * most_terms(loop->body, target);
      continue;
    }
    for (const ir::Block* inner : blocks_of(stmt)) terms += most_terms(*inner, target);
  }
  return terms;
}

}  // namespace lanewise::vectorize
