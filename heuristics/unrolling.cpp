#include "heuristics/unrolling.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/order.h"
#include "ir/analysis/walk.h"

namespace lanewise::heuristics {
namespace {

/// In operations.
constexpr int kSmallBody = 8;
constexpr int kMediumBody = 16;
constexpr int kLargeBody = 40;
constexpr int kLongSearch = 160;
constexpr int kLongChain = 3;
constexpr int kMaxAccumulators = 4;
/// For a loop whose loads follow a pattern, and so are shuffled.
constexpr int kMaxPatternedFactor = 2;

int count_accumulators(const ir::Block& body) {
  std::size_t count = 0;
  for_each_stmt(body, [&](const ir::Stmt& stmt) {
    if (const auto* accumulate = stmt.as<ir::Accumulate>()) count += accumulate->operands.size();
  });
  return static_cast<int>(count);
}

int count_reductions(const ir::Block& body) {
  int count = 0;
  for_each_stmt(body, [&](const ir::Stmt& stmt) { count += stmt.as<ir::Accumulate>() != nullptr ? 1 : 0; });
  return count;
}

/// The most loads in a row of which each needs the one before it.
int longest_chain_of_loads(const ir::Block& body) {
  std::unordered_map<ir::Expr, int> lengths;
  int longest = 0;
  for_each_node(body, [&](ir::Expr node) {
    int length = 0;
    for (ir::Expr operand : node->operands()) length = std::max(length, lengths[operand]);
    longest = std::max(longest, lengths[node] = length + (node->op == ir::Op::Load ? 1 : 0));
  });
  return longest;
}

}  // namespace

int unroll_factor(ir::Facts& facts, const ir::For& loop, const Candidate& candidate, int period) {
  const Work& work = candidate.vector_work;
  const bool is_outer = ir::contains<ir::For>(loop.body);
  if (runs_in_order(loop)) return 1;
  // A search mostly waits for its gathers, and a second vector fills those waits.
  if (!is_outer && work.non_contiguous >= kLongChain && work.operations <= kLongSearch &&
      typical_trips(facts, loop) >= 6 * candidate.lanes && longest_chain_of_loads(loop.body) > kLongChain)
    return 2;
  if (work.non_contiguous > (is_outer ? 3 : 0)) return 1;
  // Each vector waits for a recurrence, or for the mispredicted end of a ragged loop.
  const bool is_ragged = any_stmt(loop.body, [](const ir::Stmt& stmt) {
    return stmt.as<ir::For>() != nullptr && !is_index_like(stmt.as<ir::For>()->end);
  });
  const bool holds_recurrence = is_ragged || involves_order(loop.body);
  if (!holds_recurrence && (ir::contains<ir::Check>(loop.body) || ir::contains<ir::If>(loop.body))) return 1;

  const int accumulators = count_accumulators(loop.body);
  const bool waits = accumulators > 0 || holds_recurrence || work.math_calls > 0;
  // A length known only at run time takes one more copy of the body, for the rest.
  const bool has_constant_length = facts.algebra().trips(loop).is_constant();
  const int largest_body = has_constant_length || waits ? kLargeBody : kMediumBody;
  if (work.operations > largest_body || accumulators > kMaxAccumulators) return 1;
  // Three reductions already keep the core busy, and a second copy of a body this long would spill them.
  if (count_reductions(loop.body) >= 3 && work.operations > kMediumBody) return 1;

  // One math function is mostly waiting, and has registers to spare.
  const bool is_small = work.operations <= (work.math_calls == 1 ? kMediumBody : kSmallBody) && accumulators <= 1;
  // A short row in one iteration tests its uniform conditions once.
  const double trips = typical_trips(facts, loop);
  const bool is_short_row = !waits && work.irregular == 0 && trips <= 5 * candidate.lanes;
  const auto is_worthwhile = [&](int lanes) {
    const double most_left = has_constant_length && !waits ? candidate.lanes : 0;
    return lanes <= kMaxLanes && (trips >= 3 * lanes || (trips >= lanes && std::fmod(trips, lanes) <= most_left));
  };
  int factor = is_small || is_short_row || (is_ragged && accumulators <= 1) ? 4 : 2;
  while (factor > 1 && !is_worthwhile(factor * candidate.lanes)) factor /= 2;
  return period == 1 ? factor : std::min(factor, kMaxPatternedFactor);
}

}  // namespace lanewise::heuristics
