#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

constexpr std::int64_t kMaxTrips = 7;
constexpr std::size_t kMaxNodes = 400;

/// How many nodes the block has once unrolled; more than the limit if a loop in it is not short.
std::size_t unrolled_size(const Block& block) {
  std::size_t size = node_count(block);
  for (const Stmt& stmt : block) {
    if (size > kMaxNodes) break;
    std::int64_t copies = 1;
    if (const auto* loop = stmt.as<For>()) {
      const auto begin = as_integer(loop->begin);
      const auto end = as_integer(loop->end);
      if (!begin || !end || *begin < -kMaxTrips || *begin > *end || *end > kMaxSize || *end - *begin > kMaxTrips)
        return kMaxNodes + 1;
      copies = *end - *begin;
    }
    for (const Block* inner : blocks_of(stmt))
      size += (static_cast<std::size_t>(copies) * unrolled_size(*inner)) - node_count(*inner);
  }
  return size;
}

Block unrolled(Context& context, const Block& block) {
  Block result;
  for (Stmt stmt : block) {
    for (Block* inner : blocks_of(stmt)) *inner = unrolled(context, *inner);
    const auto* loop = stmt.as<For>();
    if (loop == nullptr) {
      result.push_back(std::move(stmt));
      continue;
    }
    for (std::int64_t value = as_integer(loop->begin).value_or(0); value < as_integer(loop->end); ++value) {
      append(result, Substitution(context).replace(loop->variable, context.integer(value))(loop->body));
    }
  }
  return result;
}

}  // namespace

Block unroll_short_loops(Workspace& workspace, const Block& body) {
  return rewrite_loops_downward(workspace, body, [&](const For& loop, const Place& place) -> std::optional<Block> {
    if (!contains<For>(loop.body) || unrolled_size(loop.body) > kMaxNodes) return std::nullopt;
    // As vectors, the copies of a store would take turns in another order than the iterations do.
    if (workspace.must_keep_order(loop)) return std::nullopt;
    Block flat = simplify(workspace,
                          {{For{loop.variable, loop.begin, loop.end, unrolled(workspace.context, loop.body)}, place}});
    if (!is_cheaper(workspace, flat, {{loop, place}}, 0.9)) return std::nullopt;
    workspace.remark(place, "the short loops inside the loop over " + loop.variable->name + " were unrolled");
    return flat;
  });
}

}  // namespace lanewise::ir
