#include "ir/analysis/trips.h"

#include <algorithm>
#include <numeric>

#include "ir/analysis/access.h"
#include "ir/analysis/order.h"
#include "ir/evaluate.h"

namespace lanewise::ir {
namespace {

constexpr std::int64_t kTypicalSize = 120;

Bits typical_bits(const Facts& facts, Expr expr, std::unordered_map<Expr, Bits>& known) {
  if (expr->op == Op::Constant) return expr->bits;
  if (expr->hint > 0) return static_cast<Bits>(expr->hint);
  if (const auto found = known.find(expr); found != known.end()) return found->second;
  Bits value = expr->type == Type::I64 ? kTypicalSize : 0;
  if (const auto loop = std::ranges::find(facts.loops(), expr, &For::variable); loop != facts.loops().end()) {
    // From the outermost inward, or a chain of loops that begin at each other would overflow the stack.
    if (!is_fixed_at_entry(loop->begin) || !is_fixed_at_entry(loop->end)) {
      for (auto outer = facts.loops().begin(); outer != loop; ++outer) typical_bits(facts, outer->variable, known);
    }
    value = static_cast<Bits>(std::midpoint(static_cast<std::int64_t>(typical_bits(facts, loop->begin, known)),
                                            static_cast<std::int64_t>(typical_bits(facts, loop->end, known) - 1)));
  } else if (expr->arity > 0 && expr->op != Op::Load) {
    std::vector<Bits> operands;
    for (Expr operand : expr->operands()) operands.push_back(typical_bits(facts, operand, known));
    value = evaluate_operation(expr, operands);
  }
  return known[expr] = value;
}

}  // namespace

std::int64_t typical_value(const Facts& facts, Expr expr) {
  std::unordered_map<Expr, Bits> known;
  return static_cast<std::int64_t>(typical_bits(facts, expr, known));
}

bool is_hinted(Expr expr) {
  bool all = true;
  std::unordered_set<Expr> seen;
  for_each_node(expr, seen, [&](Expr node) { all = all && (node->role != Role::Size || node->hint > 0); });
  return all;
}

double typical_trips(const Facts& facts, const For& loop) {
  const double trips =
      static_cast<double>(typical_value(facts, loop.end)) - static_cast<double>(typical_value(facts, loop.begin));
  // The rows of a sparse matrix, and searches that end early, are mostly short.
  constexpr double kRaggedTrips = 12;
  const bool is_ragged = trips <= 1 && (!is_index_like(loop.begin) || !is_index_like(loop.end));
  if (is_ragged || (trips > kRaggedTrips && has_break(loop))) return kRaggedTrips;
  const bool is_exact = loop.begin->op == Op::Constant && loop.end->op == Op::Constant;
  return std::max(trips, is_exact ? 0.0 : 1.0);
}

bool is_unusual_side(const Facts& facts, const Stmt& stmt, const Block& side) {
  const auto* branch = stmt.as<If>();
  if (branch == nullptr || branch->condition->sources != kFromSizes || !involves_order(stmt)) return false;
  return (typical_value(facts, branch->condition) != 0) != (&side == &branch->then_body);
}

Interval trip_range(Facts& facts, const For& loop) {
  const Polynomial& begin = facts.polynomial(loop.begin);
  const Polynomial& end = facts.polynomial(loop.end);
  return facts.is_exact(begin) && facts.is_exact(end) ? facts.tight_range(end - begin) : Interval{};
}

int natural_lanes(const For& loop, int register_bytes) {
  // Types under 32 bits set the lanes only where nothing is wider, since they are mostly widened at once.
  bool has_32_bits = false;
  int widest = 1;
  const auto note = [&](Type type) {
    has_32_bits = has_32_bits || size_of(type) == 4;
    widest = std::max(widest, size_of(type));
  };
  const Dependence changes = Dependence::on_loop(loop);
  for_each_node(loop.body, [&](Expr node) {
    if (changes(node) && (node->type != Type::I64 || node->op == Op::Load)) note(node->type);
    if (is_comparison(node->op) && node->operand(0)->type == Type::I64 && changes(node)) widest = std::max(widest, 4);
  });
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) note(store->buffer->type);
    if (const auto* accumulate = stmt.as<Accumulate>()) note(accumulate->target->type);
  });
  return register_bytes / (has_32_bits ? 4 : widest);
}

int loop_period(Facts& facts, const For& loop, int lanes) {
  // A period that does not divide the lanes takes a copy of the body for each vector in it.
  constexpr std::int64_t kMaxCopies = 7;
  constexpr std::size_t kMaxNodes = 300;
  const auto copies =
      std::clamp<std::int64_t>(static_cast<std::int64_t>(kMaxNodes / (node_count(loop.body) + 1)), 1, kMaxCopies);
  const Facts::Scope scope(facts, loop);
  LaneShapes shapes(facts, loop);
  std::int64_t period = 1;
  for_each_node(loop.body, [&](Expr node) {
    if (node->op != Op::Load) return;
    const std::int64_t joint = std::lcm(period, period_of(shapes, node->operand(0)).value_or(1));
    const bool knows_start = facts.polynomial(loop.begin).content() % joint == 0;
    if (knows_start && std::lcm(joint, lanes) <= copies * lanes) period = joint;
  });
  return static_cast<int>(period);
}

}  // namespace lanewise::ir
