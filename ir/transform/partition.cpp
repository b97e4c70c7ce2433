// partition j
//
//   for j < n { y[j] = if j >= 2 { x[j - 2] } else { 0 } }    =>    for j < min(2, n) { y[j] = 0 }
//                                                                   for 2 <= j < n { y[j] = x[j - 2] }
//
// It cuts where a condition, clamp or `abs` changes regime. A part of under `shortest` iterations is not cut again.

#include <fmt/core.h>

#include <algorithm>

#include "ir/transform/rewrite.h"
#include "ir/transform/simplifier.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

constexpr int kMaxSplits = 5;
/// Polynomials whose sign decides the node.
std::vector<Polynomial> switches_of(Facts& facts, Expr node) {
  const bool switches = is_comparison(node->op) || node->op == Op::Min || node->op == Op::Max || node->op == Op::Abs;
  if (!switches || node->operand(0)->type != Type::I64 || !is_index_like(node)) return {};
  const Polynomial& first = facts.polynomial(node->operand(0));
  if (node->op == Op::Abs) return {first};
  const Polynomial difference = first - facts.polynomial(node->operand(1));
  if (node->op == Op::Eq || node->op == Op::Ne) return {difference, difference - 1};
  return {node->op == Op::Le ? difference - 1 : difference};
}

/// Splits one loop.
class LoopSplitter {
 public:
  LoopSplitter(Workspace& workspace, const Location& location, std::int64_t shortest)
      : workspace_(workspace), facts_(workspace.facts), location_(location), shortest_vector_(shortest) {}

  int splits() const { return splits_; }
  Block split(const For& loop) {
    Expr point = splits_ < kMaxSplits && !is_tiny(loop.begin, loop.end) ? choose_point(loop) : nullptr;
    if (point == nullptr) return {{loop, location_}};
    ++splits_;
    Context& context = workspace_.context;
    Block parts = part(loop, loop.begin, context.make(Op::Min, {point, loop.end}));
    append(parts, part(loop, context.make(Op::Max, {point, loop.begin}), loop.end));
    return parts;
  }

 private:
  Block part(const For& loop, Expr begin, Expr end) {
    const Stmt copy = copy_loop(workspace_.context, loop, begin, end, location_);
    Block simplified = simplify(workspace_, {copy});
    const For* still_a_loop = sole_loop(simplified);
    return still_a_loop != nullptr && still_a_loop->variable == copy.as<For>()->variable ? split(*still_a_loop)
                                                                                         : simplified;
  }

  /// Such a part runs as scalar code, where a condition costs little.
  bool is_tiny(Expr begin, Expr end) {
    return shortest_vector_ > 0 && trip_range(facts_, For{nullptr, begin, end, {}}).high < shortest_vector_;
  }

  /// The first point, or the last of those that are all close to the loop's start.
  Expr choose_point(const For& loop) {
    std::vector<Expr> points = find_points(loop);
    if (points.empty()) return nullptr;
    std::ranges::sort(points, {}, [&](Expr point) { return std::pair(typical_value(facts_, point), point->id); });
    std::size_t chosen = 0;
    while (chosen + 1 < points.size() && is_tiny(loop.begin, points[chosen + 1])) ++chosen;
    used_.push_back(points[chosen]);
    return points[chosen];
  }

  /// The values of the loop's variable from which on some switch has its other sign.
  std::vector<Expr> find_points(const For& loop) {
    const Dependence changes = Dependence::on_loop(loop);
    Simplifier simplifier(facts_);
    const auto point_of = [&](const Polynomial& value) -> Expr {
      const auto [slope, rest] = value.split(loop.variable);
      if (!slope.is_constant() || slope.is_zero() || !rest.partition(changes).first.is_zero()) return nullptr;
      const std::int64_t step = slope.constant();
      if (step == kLowest || !facts_.is_small(rest + step)) return nullptr;
      return simplifier(facts_.algebra().apply(Op::FloorDiv, step > 0 ? step - 1 - rest : rest - step, std::abs(step)));
    };
    const double middle = static_cast<double>(typical_value(facts_, loop.begin)) + (typical_trips(facts_, loop) / 2);
    const auto from_middle = [&](Expr point) {
      return std::abs(static_cast<double>(typical_value(facts_, point)) - middle);
    };
    std::vector<Expr> points;
    for_each_node(loop.body, [&](Expr node) {
      if (!changes(node)) return;
      for (const Polynomial& value : switches_of(facts_, node)) {
        Expr point = point_of(value);
        if (point == nullptr) continue;
        // Where the two sides of a clamp tie, either will do: the longer middle part is better.
        if (Expr other = is_comparison(node->op) ? nullptr : point_of(value - 1);
            other != nullptr && from_middle(other) > from_middle(point))
          point = other;
        // A point that failed to settle its switch once would be found for ever.
        const bool is_new = std::ranges::find(points, point) == points.end() && std::ranges::count(used_, point) < 2;
        if (is_new && !facts_.proves_at_most(point, loop.begin) && !facts_.proves_at_most(loop.end, point))
          points.push_back(point);
      }
    });
    return points;
  }

  Workspace& workspace_;
  Facts& facts_;
  const Location& location_;
  std::int64_t shortest_vector_;
  int splits_ = 0;
  std::vector<Expr> used_;
};

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  require_copies_keep_order(workspace, region, step.subjects[0]);
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& loop, const Location& location) {
    if (contains<For>(loop.body) && !loop.variable->is_ordered) require_any_order(workspace, loop);
    LoopSplitter splitter(workspace, location, step.number("shortest").value_or(0));
    Block parts = splitter.split(loop);
    if (splitter.splits() == 0)
      throw IllegalStep(fmt::format("no condition changes at a known iteration of {}", label_of(loop)));
    workspace.remark(location, fmt::format("the loop over {} was split into {} parts where its conditions change",
                                           loop.variable->name, splitter.splits() + 1));
    return parts;
  });
}

}  // namespace

const Verb& partition_verb() {
  static const auto& verb =
      *new Verb{"partition", "partition j", {{""}, {"shortest", Argument::Number, 0}}, carry_out, OrderRule::Keeps};
  return verb;
}

}  // namespace lanewise::ir
