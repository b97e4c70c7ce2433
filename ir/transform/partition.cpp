#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ir/analysis/independence.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/simplifier.h"

namespace lanewise::ir {
namespace {

constexpr int kMaxSplits = 5;
/// Bounds the code of one loop's parts, and so the time to compile them.
constexpr std::size_t kMaxNodes = 900;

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
  LoopSplitter(Workspace& workspace, const For& loop, const Place& place)
      : workspace_(workspace),
        facts_(workspace.facts),
        place_(place),
        shortest_vector_(contains<For>(loop.body) ? 0 : workspace.lanes(loop) / 2) {}

  int splits() const { return splits_; }
  /// Whether a loop of the result was inside the one that was split, and so is no part of it.
  bool was_inside(const For& loop) const { return inner_variables_.contains(loop.variable); }

  Block split(const For& loop) {
    Expr point = splits_ < kMaxSplits && !is_tiny(loop.begin, loop.end) ? choose_point(loop) : nullptr;
    if (point == nullptr) return {{loop, place_}};
    ++splits_;
    Context& context = workspace_.context;
    Block parts = part(loop, loop.begin, context.make(Op::Min, {point, loop.end}));
    append(parts, part(loop, context.make(Op::Max, {point, loop.begin}), loop.end));
    return parts;
  }

 private:
  Block part(const For& loop, Expr begin, Expr end) {
    const Stmt copy = copy_loop(workspace_.context, loop, begin, end, place_);
    for_each_stmt(copy.as<For>()->body, [&](const Stmt& stmt) {
      if (const auto* inner = stmt.as<For>()) inner_variables_.insert(inner->variable);
    });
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
  const Place& place_;
  int shortest_vector_;
  int splits_ = 0;
  std::vector<Expr> used_;
  std::unordered_set<Expr> inner_variables_;
};

/// Splits the loops of a kernel, where that pays.
class Partitioner {
 public:
  Partitioner(Workspace& workspace, const Block& body)
      : workspace_(workspace), nodes_left_(static_cast<std::int64_t>((2 * kMaxNodes) + node_count(body))) {}

  Block run(const Block& block) {
    return rewrite_loops_downward(workspace_, block,
                                  [&](const For& loop, const Place& place) { return in_parts(loop, place); });
  }

 private:
  std::optional<Block> in_parts(const For& loop, const Place& place) {
    if (stores_in_order(loop)) return std::nullopt;
    const std::size_t size = node_count(loop.body);
    if (2 * size > kMaxNodes || nodes_left_ <= 0) return std::nullopt;
    LoopSplitter splitter(workspace_, loop, place);
    const Block parts = splitter.split(loop);
    if (splitter.splits() == 0 || node_count(parts) > kMaxNodes) return std::nullopt;
    if (!is_cheaper(workspace_, parts, {{loop, place}}, contains<For>(loop.body) ? 0.7 : 0.9)) return std::nullopt;
    nodes_left_ -= static_cast<std::int64_t>(node_count(parts)) - static_cast<std::int64_t>(size);
    workspace_.remark(place, fmt::format("the loop over {} was split into {} parts where its conditions change",
                                         loop.variable->name, splitter.splits() + 1));
    // A part of one iteration is no longer a loop, so the loops that were inside it are offered here.
    Block result;
    for (const Stmt& stmt : parts) {
      const auto* inner = stmt.as<For>();
      append(result, inner != nullptr && splitter.was_inside(*inner) ? run({stmt}) : Block{stmt});
    }
    return result;
  }

  /// Short parts become copies of a store, whose order the vectors of an outer loop would not keep.
  bool stores_in_order(const For& loop) {
    if (workspace_.options.deterministic && contains<For>(loop.body)) {
      for (const Buffer* buffer : contended_buffers(workspace_.facts, loop, true)) in_order_.insert(buffer);
    }
    const auto is_in_order = [&](const Buffer* buffer) { return in_order_.contains(buffer); };
    return !in_order_.empty() && std::ranges::any_of(buffers_written(loop.body), is_in_order);
  }

  Workspace& workspace_;
  /// Parts of an outer loop are split again inside, so the whole kernel has a budget too.
  std::int64_t nodes_left_;
  BufferSet in_order_;
};

}  // namespace

Block partition(Workspace& workspace, const Block& body) { return Partitioner(workspace, body).run(body); }

}  // namespace lanewise::ir
