#include "tune/outputs.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "api/kernel.h"
#include "api/scalar.h"
#include "ir/analysis/walk.h"

namespace lanewise::tuning {
namespace {

bool depends_on_order(const ir::Reduction& reduction) {
  using enum ir::ReduceKind;
  return is_float(reduction.results[0]->type) &&
         (is_sum(reduction.kind) || reduction.kind == Prod || reduction.kind == Welford);
}

/// Tracks which values a plan may round differently, through variables, buffers and conditions.
class RoundingFlow {
 public:
  explicit RoundingFlow(const ir::Block& body) {
    // A loop can carry a buffer's content back to an earlier statement.
    for (std::size_t known = SIZE_MAX; known != variables_.size() + buffers_.size();) {
      known = variables_.size() + buffers_.size();
      visit(body, false);
    }
  }

  const ir::BufferSet& buffers() const { return buffers_; }

 private:
  void visit(const ir::Block& block, bool under_open_condition) {
    under_open_condition = under_open_condition || std::ranges::any_of(block, [&](const ir::Stmt& stmt) {
                             return stmt.as<ir::Break>() != nullptr && reads_open_value(stmt);
                           });
    for (const ir::Stmt& stmt : block) {
      const bool is_open = under_open_condition || reads_open_value(stmt);
      for (const ir::Block* inner : blocks_of(stmt)) visit(*inner, is_open);
      if (const auto* store = stmt.as<ir::Store>()) {
        if (is_open || (store->adds && is_float(store->buffer->type))) buffers_.insert(store->buffer);
      } else if (const auto* fold = stmt.as<ir::Fold>()) {
        for (const ir::Reduction& reduction : fold->reductions) {
          if (depends_on_order(reduction) || variables_.contains(reduction.results[0]))
            variables_.insert(reduction.results.begin(), reduction.results.end());
        }
      } else if (const auto* scan = stmt.as<ir::Scan>()) {
        const bool rounds = (!scan->kind || scan->kind < ir::ReduceKind::Min) &&
                            std::ranges::any_of(scan->values, [](ir::Expr value) { return is_float(value->type); });
        if (rounds || is_open) variables_.insert(scan->results.begin(), scan->results.end());
      } else if (is_open) {
        if (const auto* let = stmt.as<ir::Let>()) variables_.insert(let->variable);
        if (const auto* branch = stmt.as<ir::If>()) variables_.insert(branch->result);
        if (const auto* accumulate = stmt.as<ir::Accumulate>()) variables_.insert(accumulate->target);
      }
    }
  }

  bool reads_open_value(const ir::Stmt& stmt) const {
    bool found = false;
    std::unordered_set<ir::Expr> seen;
    for (ir::Expr expr : exprs_of(stmt)) {
      for_each_node(expr, seen, [&](ir::Expr node) {
        found = found || variables_.contains(node) || buffers_.contains(node->buffer);
      });
    }
    return found;
  }

  std::unordered_set<ir::Expr> variables_;
  ir::BufferSet buffers_;
};

bool has_same_bits(const bench::Tensor& actual, const bench::Tensor& expected) {
  if (std::memcmp(actual.data(), expected.data(), expected.byte_count()) == 0) return true;
  const int size = size_of(expected.type());
  for (std::int64_t i = 0; i < expected.length(); ++i) {
    if (std::memcmp(actual.element(i), expected.element(i), size) == 0) continue;
    if (!std::isnan(api::to_double(actual.at(i))) || !std::isnan(api::to_double(expected.at(i)))) return false;
  }
  return true;
}

}  // namespace

std::set<std::string> buffers_with_open_rounding(const Kernel& kernel) {
  const RoundingFlow flow(kernel.state().ir.body);
  std::set<std::string> names;
  for (const ir::Param& param : kernel.state().ir.params) {
    if (flow.buffers().contains(param.buffer)) names.insert(param.name());
  }
  return names;
}

ExpectedOutputs::ExpectedOutputs(const Kernel& kernel, const bench::Inputs& results, bool contract) {
  const std::set<std::string> open = buffers_with_open_rounding(kernel);
  for (const Parameter& parameter : kernel.parameters()) {
    if (!parameter.is_written()) continue;
    const std::string& name = parameter.name;
    outputs_.push_back({name, results.arrays.at(name).copy(), !contract && !open.contains(name)});
  }
}

bool ExpectedOutputs::match(const bench::Inputs& results) const {
  return std::ranges::all_of(outputs_, [&](const Output& output) {
    const bench::Tensor& actual = results.arrays.at(output.name);
    return output.is_exact ? has_same_bits(actual, output.content) : !bench::first_difference(actual, output.content);
  });
}

}  // namespace lanewise::tuning
