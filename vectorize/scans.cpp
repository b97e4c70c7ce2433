// Scans. Along the lanes, one takes log2(lanes) shifted steps, and then the total of the vectors before:
//
//   s = scan_sum(x[i])    ->    v = load(x, i); v = shift(v, 1) + v; v = shift(v, 2) + v; ...
//                               s = broadcast(total) + v; total := total + v[last]

#include <numeric>

#include "ir/transform/rewrite.h"
#include "ir/transform/simplifier.h"
#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {

void Vectorizer::start_scans(const ir::For& loop) {
  for (const ir::Scan* scan : own_scans(loop.body)) {
    std::vector<Value>& totals = totals_[scan] = {};
    for (std::size_t member = 0; member < scan->results.size(); ++member) {
      totals.push_back(define_mutable(scopes_.innermost(), scan->results[member]->name + "_carry",
                                      vector(scan->identities[member])));
    }
  }
}

void Vectorizer::lower(const ir::Scan& scan, const ir::Location& /*location*/) {
  const std::vector<Value>& totals = totals_.at(&scan);
  const bool is_along_lanes = lanes_ != nullptr && !totals[0]->type.is_vector();
  Value mask = lanes_ != nullptr ? lanes_->mask : nullptr;
  std::vector<Value> values;
  std::vector<Value> before;
  for (std::size_t member = 0; member < totals.size(); ++member) {
    Value value = vector(scan.values[member]);
    if (is_along_lanes && mask != nullptr)
      value = make_.apply(ir::Op::Select, {mask, value, vector(scan.identities[member])});
    values.push_back(value);
    before.push_back(is_along_lanes ? make_.broadcast(totals[member], lane_count()) : totals[member]);
  }
  if (is_along_lanes) values = scan_lanes(scan, values);
  std::vector<Value> results = combine(scan, before, values);
  for (std::size_t member = 0; member < totals.size(); ++member) {
    results[member] = define(scan.results[member]->name, results[member]);
    scopes_.bind(scan.results[member], lanes_ != nullptr ? Form::Vector : Form::Scalar, results[member]);
  }

  const auto last_lane = [&](Value lanes) { return make_.extract(lanes, make_.index(lane_count() - 1)); };
  if (is_along_lanes && scan.kind) {
    // The next vector then waits for one scalar operation, and for no shuffle.
    results = combine(scan, totals, {last_lane(values[0])});
  } else if (is_along_lanes) {
    std::ranges::transform(results, results.begin(), last_lane);
  }
  for (std::size_t member = 0; member < totals.size(); ++member) {
    const bool keeps_some = !is_along_lanes && mask != nullptr;
    scopes_.add(
        {Assign{totals[member],
                keeps_some ? make_.apply(ir::Op::Select, {mask, results[member], totals[member]}) : results[member]}});
  }
}

std::vector<Value> Vectorizer::scan_lanes(const ir::Scan& scan, std::vector<Value> values) {
  const int lanes = lane_count();
  for (int distance = 1; distance < lanes; distance *= 2) {
    std::vector<int> sources(static_cast<std::size_t>(lanes));
    std::iota(sources.begin(), sources.end(), lanes - distance);
    std::vector<Value> shifted;
    for (std::size_t member = 0; member < values.size(); ++member) {
      values[member] = define(scan.results[member]->name + "_part", values[member]);
      shifted.push_back(make_.shuffle(sources, {vector(scan.identities[member]), values[member]}));
    }
    values = combine(scan, shifted, values);
  }
  return values;
}

/// The operands are all vectors, or all scalars.
std::vector<Value> Vectorizer::combine(const ir::Scan& scan, const std::vector<Value>& earlier,
                                       const std::vector<Value>& later) {
  const Form form = earlier[0]->type.is_vector() ? Form::Vector : Form::Scalar;
  const ir::Combination& combination = scan.combination;
  ir::Substitution instance(context_);
  const auto bind = [&](ir::Expr variable, Value value) {
    ir::Expr own = variable_like(context_, variable);
    if (form == Form::Vector) lanes_->shapes.add_varying(own);
    scopes_.bind(own, form, define(scan.kind ? "" : variable->name, value));
    instance.replace(variable, own);
  };
  const auto evaluate = [&](ir::Expr expr) {
    return in_form(ir::Simplifier(facts_, nullptr, false)(instance(expr)), form);
  };
  for (std::size_t member = 0; member < earlier.size(); ++member) {
    bind(combination.earlier[member], earlier[member]);
    bind(combination.later[member], later[member]);
  }
  for (const ir::Let& step : combination.steps) bind(step.variable, evaluate(step.value));
  std::vector<Value> results(combination.results.size());
  std::ranges::transform(combination.results, results.begin(), evaluate);
  return results;
}

}  // namespace lanewise::vectorize
