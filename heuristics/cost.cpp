#include "heuristics/cost.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "ir/analysis/order.h"
#include "ir/analysis/transposition.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

constexpr double kIterationOverhead = 1.5;
constexpr double kLoopOverhead = 4;
constexpr double kHorizontalReduction = 10;
constexpr double kTransposedVector = 5;

/// Adds up one iteration, charging each value to the innermost loop that changes it.
class Estimator {
 public:
  Estimator(Facts& facts, const For& loop, const LaneGroup& group, const Prices& prices)
      : facts_(facts), shapes_(facts, loop), group_(group), prices_(prices) {
    levels_.push_back({Dependence::on_loop(loop), 1});
    work_.cost = kIterationOverhead;
    add_block(loop.body, false);
  }

  const Work& work() const { return work_; }

 private:
  struct Level {
    Dependence changes;
    double runs;
  };

  bool is_vector(Expr expr) const { return group_.lanes > 1 && shapes_.varies(expr); }

  double registers(Type type) const {
    return std::max(1.0, static_cast<double>(group_.lanes * size_of(type)) / prices_.rules.register_bytes);
  }

  void charge(double cost, double runs) {
    work_.cost += cost * runs;
    ++work_.operations;
  }

  void add_block(const Block& block, bool masked) {
    const StoreGroups interleaved =
        group_.lanes > 1 && !masked && prices_.rules.shuffles ? find_store_groups(shapes_, block) : StoreGroups{};
    for (const Stmt& stmt : block) {
      const double runs = levels_.back().runs;
      if (const auto* store = stmt.as<Store>()) {
        add_value(store->value);
        if (store->buffer->is_variable) {
          work_.cost += (masked ? 1 : 0) * runs;
          continue;
        }
        work_.irregular += interleaved.contains(store->buffer) ? 1 : 0;
        charge(interleaved.contains(store->buffer) ? 4 * registers(store->buffer->type) : store_cost(*store, masked),
               runs);
      } else if (const auto* loop = stmt.as<For>()) {
        const double inner_runs = runs * typical_trips(facts_, *loop);
        if (const auto copy = group_.lanes > 1 && !masked ? as_lane_transpose(shapes_, *loop) : std::nullopt) {
          charge(kTransposedVector * registers(copy->tile.buffer->type), inner_runs);
          continue;
        }
        work_.cost += (kLoopOverhead * runs) + (kIterationOverhead * inner_runs);
        const Facts::Scope scope(facts_, *loop);
        levels_.push_back({Dependence::on_loop(*loop), inner_runs});
        add_block(loop->body, masked);
        levels_.pop_back();
      } else if (const auto* check = stmt.as<Check>()) {
        add_check(check->condition);
        charge(1, runs);
      } else {
        const auto* branch = stmt.as<If>();
        if (const auto* exit = stmt.as<Break>()) {
          charge(2, runs);
          masked = masked || is_vector(exit->condition);
        }
        if (const auto* scan = stmt.as<Scan>()) charge(scan_cost(*scan), runs);
        for (Expr expr : exprs_of(stmt)) add_value(expr, masked);
        if (stmt.as<Accumulate>() != nullptr)
          charge(group_.lanes > 1 ? 1 : 3, runs);  // Scalar sums wait on each other.
        for (const Block* inner : blocks_of(stmt)) {
          if (!is_unusual_side(facts_, stmt, *inner))
            add_block(*inner, masked || (branch != nullptr && is_vector(branch->condition)));
        }
      }
    }
  }

  double scan_cost(const Scan& scan) const {
    double combining = 0;
    std::unordered_set<Expr> seen;
    const auto count = [&](Expr node) { combining += node->arity > 0 ? info(node->op).cost : 0; };
    for (const Let& step : scan.combination.steps) for_each_node(step.value, seen, count);
    for (Expr result : scan.combination.results) for_each_node(result, seen, count);
    // A scalar total waits on the one before it.
    if (group_.lanes == 1) return 3 * combining;
    const double steps = levels_.size() == 1 ? 1 + std::log2(group_.lanes) : 1;
    return steps * (combining + static_cast<double>(scan.values.size())) * registers(scan.values[0]->type);
  }

  /// In scalar code, the comparisons of a range check are part of its branch.
  void add_check(Expr condition) {
    for (Expr part : flatten(Op::And, condition)) {
      if (is_vector(part) || !is_comparison(part->op)) {
        add_value(part);
        continue;
      }
      for (Expr operand : part->operands()) add_value(operand);
    }
  }

  void add_value(Expr expr, bool masked = false) {
    const auto level =
        std::find_if(levels_.rbegin(), levels_.rend(), [&](const Level& each) { return each.changes(expr); });
    if (expr->arity == 0 || level == levels_.rend() || !seen_.insert(expr).second) return;
    const double runs = level->runs;
    if (expr->op == Op::Load && expr->buffer->is_variable) return;
    if (expr->op == Op::Load) return charge(load_cost(expr, masked), runs);
    if (expr->op == Op::If) {
      add_value(expr->operand(0));
      return charge(1 + load_cost(expr->operand(1), masked || is_vector(expr->operand(0))), runs);
    }
    for (Expr operand : expr->operands()) add_value(operand, masked);
    charge(operation_cost(expr), runs);
  }

  double operation_cost(Expr expr) {
    const bool by_shift = is_integer_division(expr->op) && expr->operand(1)->op == Op::Constant &&
                          std::has_single_bit(expr->operand(1)->bits);
    const bool divides = is_integer_division(expr->op) && !by_shift;
    const double cost = by_shift ? 1 : info(expr->op).cost;
    if (!is_vector(expr) && expr->op == Op::Cast && is_integer(expr->type) && is_integer(expr->operand(0)->type))
      return 0;
    if (!is_vector(expr)) return divides && expr->operand(1)->op == Op::Constant ? 3 : cost;
    work_.math_calls += info(expr->op).exact ? 0 : 1;
    const Type type = size_of(expr->type) > size_of(expr->operand(0)->type) ? expr->type : expr->operand(0)->type;
    // Index arithmetic is narrowed to 32 bits.
    if (!is_integer(type) || size_of(type) < 8 || is_index_like(expr))
      return cost * registers(is_float(type) ? type : Type::I32);
    if (divides && is_vector(expr->operand(1))) {
      ++work_.non_contiguous;
      return (cost + 2) * group_.lanes;
    }
    const bool emulated = !prices_.has_wide_integer_instructions && (divides || expr->op == Op::Mul);
    return cost * registers(type) * (emulated ? 3 : 1);
  }

  /// Address arithmetic is mostly folded into the instructions; only its odd parts count.
  void add_offset(Expr offset, AccessKind kind) {
    const bool per_lane = kind == AccessKind::Window || kind == AccessKind::Scattered;
    for (const Term& term : facts_.polynomial(offset).terms()) {
      for (Expr atom : term.atoms()) {
        if (per_lane || !is_vector(atom)) add_value(atom);
      }
    }
    if (per_lane && is_index_arithmetic(offset)) work_.cost += levels_.back().runs;
  }

  double load_cost(Expr load, bool under_mask) {
    const bool masked = under_mask && !is_always_inside(facts_, load);
    const Access access = group_.lanes == 1 ? Access{.kind = AccessKind::Uniform}
                                            : classify_load(shapes_, group_, prices_.rules, load, masked);
    add_offset(load->operand(0), access.kind);
    if (masked || access.kind > AccessKind::Contiguous) ++work_.irregular;
    const double width = registers(load->type);
    switch (access.kind) {
      case AccessKind::Uniform: return 1;
      case AccessKind::Contiguous: return width * (masked ? 3 : 1);
      case AccessKind::Shuffled: return width * 2 * static_cast<double>(access.pieces.size());
      case AccessKind::Window:
        return 3 + (prices_.window_register * access.window * size_of(load->type) / prices_.rules.register_bytes);
      default:
        ++work_.non_contiguous;
        return group_.lanes * (access.kind == AccessKind::Strided ? prices_.strided_load_lane
                                                                  : prices_.gathered_lane + (masked ? 0.5 : 0));
    }
  }

  double store_cost(const Store& store, bool masked) {
    const Access access = group_.lanes == 1 ? Access{.kind = AccessKind::Uniform}
                                            : classify_store(shapes_, group_, prices_.rules, store, masked);
    add_offset(store.offset, access.kind);
    if (masked || access.kind > AccessKind::Contiguous) ++work_.irregular;
    const double update = store.adds ? 2 : 0;
    if (access.kind == AccessKind::Uniform && (group_.lanes == 1 || !store.adds)) return 1 + update;
    if (access.kind == AccessKind::Contiguous || access.kind == AccessKind::Shuffled) {
      return registers(store.buffer->type) * (update + (masked ? prices_.masked_store : 1));
    }
    ++work_.non_contiguous;
    return group_.lanes *
           ((2 * update) + (access.kind == AccessKind::Strided ? prices_.strided_store_lane : prices_.scattered_lane));
  }

  Facts& facts_;
  LaneShapes shapes_;
  LaneGroup group_;
  const Prices& prices_;
  std::vector<Level> levels_;
  std::unordered_set<Expr> seen_;
  Work work_;
};

}  // namespace

Work estimate_iteration(Facts& facts, const For& loop, int lanes, const Prices& prices) {
  const int step = lanes == 1 ? 1 : std::lcm(lanes, loop_period(facts, loop, lanes));
  const Facts::Scope scope(facts, loop);
  return Estimator(facts, loop, group_of_loop(facts.polynomial(loop.begin), lanes, step), prices).work();
}

double estimate_loop(Facts& facts, const For& loop, int lanes, const Work& work) {
  const double trips = typical_trips(facts, loop);
  // The end of a loop whose length keeps changing is mispredicted.
  const bool is_steady = is_fixed_at_entry(loop.begin) && is_fixed_at_entry(loop.end);
  double overhead = is_steady ? kLoopOverhead : 5 * kLoopOverhead;
  if (lanes > 1 && !contains<Fold>(loop.body) && contains<Accumulate>(loop.body)) overhead += kHorizontalReduction;
  return overhead + (std::ceil(trips / lanes) * work.cost);
}

double estimate_between_loops(Facts& facts, const For& loop, const Prices& prices) {
  if (!involves_order(loop.body)) return 0;
  For straight{loop.variable, loop.begin, loop.end, {}};
  std::ranges::copy_if(loop.body, std::back_inserter(straight.body),
                       [](const Stmt& stmt) { return blocks_of(stmt).empty(); });
  return estimate_iteration(facts, straight, 1, prices).cost;
}

double estimate_block(Facts& facts, const Block& block, const Prices& prices) {
  double cost = 0;
  for (const Stmt& stmt : block) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr) {
      cost += 1;
      for (const Block* inner : blocks_of(stmt))
        cost += is_unusual_side(facts, stmt, *inner) ? 0 : estimate_block(facts, *inner, prices);
    } else if (contains<For>(loop->body)) {
      const double trips = typical_trips(facts, *loop);
      const double between = estimate_between_loops(facts, *loop, prices);
      const Facts::Scope scope(facts, *loop);
      cost += kLoopOverhead + (trips * (between + estimate_block(facts, loop->body, prices)));
    } else {
      const auto total = [&](int lanes) {
        return estimate_loop(facts, *loop, lanes, estimate_iteration(facts, *loop, lanes, prices));
      };
      cost += loop->variable->is_ordered ? total(1)
                                         : std::min(total(1), total(natural_lanes(*loop, prices.rules.register_bytes)));
    }
  }
  return cost;
}

}  // namespace lanewise::heuristics
