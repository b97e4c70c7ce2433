// Puts the plan's prefetches ahead of the loads that they are for, one for each cache line. With a distance of 256:
//
//   for i in [0, n) by 32 { v = load(x, i) }    ->    for i in [0, n) by 32 {
//                                                       prefetch(x, i + 256); prefetch(x, i + 272); v = load(x, i)
//                                                     }

#include <set>
#include <unordered_map>
#include <utility>

#include "vectorize/builder.h"
#include "vectorize/passes.h"

namespace lanewise::vectorize {
namespace {

constexpr std::int64_t kCacheLineBytes = 64;

std::int64_t wrapping_sum(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<ir::Bits>(a) + static_cast<ir::Bits>(b));
}

/// `{x, k}` for `x + k`, `x - -k`, or `x` and 0.
std::pair<Value, std::int64_t> split_constant(Value offset) {
  const bool is_sum = offset->scalar_op == ir::Op::Add || offset->scalar_op == ir::Op::Sub;
  if (!is_sum || !is_scalar_constant(offset->operands[1])) return {offset, 0};
  const ir::Bits bits = offset->operands[1]->constants[0];
  return {offset->operands[0], static_cast<std::int64_t>(offset->scalar_op == ir::Op::Add ? bits : -bits)};
}

/// The variable of each loop around a statement.
using Counters = std::unordered_map<const ir::For*, Value>;

/// Serves one request in one loop.
class Prefetcher {
 public:
  Prefetcher(Builder& make, const heuristics::Prefetch& request, const Counters& counters, Value counter)
      : make_(make), request_(request), counters_(counters), counter_(counter) {}

  void insert_into(Block& block) {
    const auto outer_lines = lines_;
    Block result;
    for (Stmt& stmt : block) {
      for (Value* operand : operands_of(stmt)) for_each_node(*operand, [&](Value node) { cover_load(node); });
      for (const Prefetch& prefetch : std::exchange(pending_, {})) result.push_back({prefetch, stmt.line});
      if (stmt.as<If>() != nullptr || stmt.as<Scope>() != nullptr) {
        for (Block* inner : blocks_of(stmt)) insert_into(*inner);
      }
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
    lines_ = outer_lines;
  }

 private:
  void cover_load(Value node) {
    if (node->op == Op::LoadWindow) {
      Value first = make_.cast(ir::Type::I64, make_.extract(node->operands[2], make_.index(0)));
      cover(node->buffer, make_.offset(node->operands[1], first), nullptr, 1);
    } else if (node->op == Op::LoadGroups) {
      cover(node->buffer, node->operands[0], nullptr, node->type.lanes * 4 / size_of(node->buffer->element));
    } else if (is_load(node->op)) {
      cover(node->buffer, node->operands[0], node->op == Op::Load ? nullptr : node->operands[1], node->type.lanes);
    }
  }

  /// `spacing` is a stride, the lanes' distances, or null for consecutive elements.
  void cover(const Buffer* buffer, Value offset, Value spacing, int lanes) {
    if (buffer->source != request_.buffer) return;
    if (spacing != nullptr) {
      for (int lane = 0; lane < lanes; ++lane) {
        Value distance = spacing->type.is_vector() ? make_.extract(spacing, make_.index(lane))
                                                   : make_.apply(ir::Op::Mul, {make_.index(lane), spacing});
        add(buffer, make_.offset(offset, make_.cast(ir::Type::I64, distance)), 0);
      }
      return;
    }
    const auto [base, constant] = split_constant(offset);
    const std::int64_t line = kCacheLineBytes / size_of(buffer->element);
    for (std::int64_t lane = 0; lane < lanes; lane += line) {
      const std::int64_t position = wrapping_sum(constant, lane);
      if (lines_.emplace(base->id, position / line).second) add(buffer, base, position);
    }
  }

  /// The offset in a later iteration, as far as sums and products tell.
  Value later(Value offset) {
    if (offset == counter_) return make_.offset(offset, make_.index(request_.iterations));
    const ir::Op op = offset->scalar_op;
    if (offset->op != Op::Elementwise || (op != ir::Op::Add && op != ir::Op::Sub && op != ir::Op::Mul)) return offset;
    if (const auto known = later_.find(offset); known != later_.end()) return known->second;
    const std::vector<Value> operands{later(offset->operands[0]), later(offset->operands[1])};
    return later_[offset] = operands == offset->operands ? offset : make_.apply(op, operands);
  }

  void add(const Buffer* buffer, Value base, std::int64_t constant) {
    if (request_.iterations > 0) base = later(base);
    for (const auto& [loop, elements] : request_.drift) {
      if (const auto counter = counters_.find(loop); counter != counters_.end())
        base = make_.offset(base, make_.apply(ir::Op::Mul, {counter->second, make_.index(elements)}));
    }
    const std::int64_t distance = wrapping_sum(constant, request_.distance);
    pending_.push_back({buffer, distance == 0 ? base : make_.offset(base, make_.index(distance))});
  }

  Builder& make_;
  const heuristics::Prefetch& request_;
  const Counters& counters_;
  Value counter_;
  std::unordered_map<Value, Value> later_;
  std::vector<Prefetch> pending_;
  std::set<std::pair<std::uint32_t, std::int64_t>> lines_;  ///< Those covered: a base's id, and a line from there.
};

void insert_in_loops(Builder& make, Block& block, const heuristics::Plan& plan, Counters& counters) {
  for (Stmt& stmt : block) {
    const ir::For* source = nullptr;
    if (const auto* loop = stmt.as<For>()) counters[source = loop->source] = loop->range.variable;
    if (const auto* nest = stmt.as<CollapsedFor>()) counters[source = nest->source] = nest->ranges.back().variable;
    for (Block* inner : blocks_of(stmt)) {
      insert_in_loops(make, *inner, plan, counters);
      if (!plan.prefetches.contains(source)) continue;
      for (const heuristics::Prefetch& request : plan.prefetches.at(source))
        Prefetcher(make, request, counters, counters.at(source)).insert_into(*inner);
    }
    counters.erase(source);
  }
}

}  // namespace

void insert_prefetches(Function& function, const heuristics::Plan& plan) {
  Builder make(function);
  Counters counters;
  if (!plan.prefetches.empty()) insert_in_loops(make, function.body, plan, counters);
}

}  // namespace lanewise::vectorize
