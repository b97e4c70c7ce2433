// Splits a loop where a condition changes, if the parts are cheaper.

#include <fmt/core.h>

#include <algorithm>

#include "heuristics/scheduler.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// Bounds the code of one loop's parts, and so the time to compile them.
constexpr std::size_t kMaxNodes = 900;

bool has_index_condition(const Block& body) {
  bool found = false;
  for_each_node(body, [&](Expr node) {
    const bool switches = is_comparison(node->op) || node->op == Op::Min || node->op == Op::Max || node->op == Op::Abs;
    found = found || (switches && is_index_like(node) && !is_fixed_at_entry(node));
  });
  return found;
}

class Partitioner {
 public:
  Partitioner(Scheduler& scheduler, const Block& body)
      : scheduler_(scheduler), nodes_left_(static_cast<std::int64_t>((2 * kMaxNodes) + node_count(body))) {}

  Block run(const Block& block) {
    return rewrite_loops_downward(scheduler_.workspace, block,
                                  [&](const For& loop, const Location& location) { return in_parts(loop, location); });
  }

 private:
  std::optional<Block> in_parts(const For& loop, const Location& location) {
    if (stores_in_order(loop)) return std::nullopt;
    const std::size_t size = node_count(loop.body);
    if (2 * size > kMaxNodes || nodes_left_ <= 0 || !has_index_condition(loop.body)) return std::nullopt;
    const bool is_outer = contains<For>(loop.body);
    Step step{"partition", {label_of(loop)}};
    // A shorter part runs as scalar code, where a condition costs little.
    if (!is_outer) step.with("shortest", scheduler_.lanes(loop) / 2);
    const Block whole{{loop, location}};
    auto trial = scheduler_.attempt(whole, {step});
    if (!trial || node_count(trial->result) > kMaxNodes) return std::nullopt;
    if (scheduler_.cost(trial->result) > (is_outer ? 0.7 : 0.9) * scheduler_.cost(whole)) return std::nullopt;
    nodes_left_ -= static_cast<std::int64_t>(node_count(trial->result)) - static_cast<std::int64_t>(size);

    // A part of one iteration is no longer a loop, so the loops that were inside it are offered here.
    Block result;
    for (const Stmt& stmt : scheduler_.accept(std::move(*trial), location, "")) {
      const auto* inner = stmt.as<For>();
      append(result, inner != nullptr && !names(label_of(loop), label_of(*inner)) ? run({stmt}) : Block{stmt});
    }
    return result;
  }

  /// The step would be refused where the loop around this one must keep its order, which a trial cannot see.
  bool stores_in_order(const For& loop) {
    if (scheduler_.settings.deterministic && contains<For>(loop.body) && scheduler_.workspace.must_keep_order(loop)) {
      for_each_stmt(loop.body, [&](const Stmt& stmt) {
        if (const auto* inner = stmt.as<For>()) in_order_.insert(inner->variable);
      });
    }
    return in_order_.contains(loop.variable);
  }

  Scheduler& scheduler_;
  /// Parts of an outer loop are split again inside, so the whole kernel has a budget too.
  std::int64_t nodes_left_;
  std::unordered_set<Expr> in_order_;
};

}  // namespace

Block partition(Scheduler& scheduler, const Block& body) { return Partitioner(scheduler, body).run(body); }

Block partition_runs(Scheduler& scheduler, const Block& body) {
  // Within a run, `x % d < k` has become a plain condition.
  const std::vector<Step>& steps = scheduler.steps();
  return !steps.empty() && steps.back().verb == "split_quotients" ? partition(scheduler, body) : body;
}

}  // namespace lanewise::heuristics
