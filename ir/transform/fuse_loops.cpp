#include <algorithm>
#include <functional>

#include "ir/analysis/independence.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/speculation.h"

namespace lanewise::ir {
namespace {

/// A larger body would gain less from the cache than it loses in registers and compile time.
constexpr std::size_t kMaxNodes = 600;

/// Whether every access of the loop is proved to be in bounds, so that it relies on no check before the loop.
bool stays_inside(Facts& facts, const For& loop) {
  const Facts::Scope scope(facts, loop);
  Speculation speculation(facts);
  const std::function<bool(const Stmt&)> is_safe = [&](const Stmt& stmt) {
    if (const auto* inner = stmt.as<For>()) return stays_inside(facts, *inner);
    const auto* store = stmt.as<Store>();
    if (store != nullptr && !facts.proves_inside(*store->buffer, store->offset)) return false;
    return std::ranges::all_of(exprs_of(stmt), [&](Expr expr) { return speculation.is_safe(expr); }) &&
           std::ranges::all_of(blocks_of(stmt),
                               [&](const Block* inner) { return std::ranges::all_of(*inner, std::cref(is_safe)); });
  };
  return std::ranges::all_of(loop.body, std::cref(is_safe));
}

std::optional<For> fused(Workspace& workspace, const For& first, const For& second) {
  if (first.begin != second.begin || first.end != second.end) return std::nullopt;
  if (node_count(first.body) + node_count(second.body) > kMaxNodes) return std::nullopt;
  // Trusted accesses have no checks of their own, so they may rely on any.
  const bool is_guarded = workspace.options.trust_bounds && contains<Check>(first.body);
  if (is_guarded && !stays_inside(workspace.facts, second)) return std::nullopt;
  const BufferSet first_reads = buffers_read(first.body);
  const BufferSet first_writes = buffers_written(first.body);
  const BufferSet second_reads = buffers_read(second.body);
  const BufferSet second_writes = buffers_written(second.body);
  std::vector<const Buffer*> passed;
  for (const Buffer* buffer : first_writes) {
    if (second_reads.contains(buffer) || second_writes.contains(buffer)) passed.push_back(buffer);
  }
  for (const Buffer* buffer : second_writes) {
    if (first_reads.contains(buffer)) passed.push_back(buffer);
  }
  const bool over_rows = contains<For>(first.body) && contains<For>(second.body);
  const bool read_alike =
      std::ranges::any_of(first_reads, [&](const Buffer* buffer) { return second_reads.contains(buffer); });
  if (passed.empty() && !(over_rows && read_alike)) return std::nullopt;

  For both = first;
  append(both.body, Substitution(workspace.context).replace(second.variable, first.variable)(second.body));
  const auto stays_in_its_iteration = [&](const Buffer* buffer) {
    return touches_apart(workspace.facts, both, {buffer});
  };
  return std::ranges::all_of(passed, stays_in_its_iteration) ? std::optional(std::move(both)) : std::nullopt;
}

Block fuse_neighbours(Workspace& workspace, const Block& block, bool& changed) {
  Block result;
  for (const Stmt& stmt : block) {
    For* previous = result.empty() ? nullptr : result.back().as<For>();
    const auto* loop = stmt.as<For>();
    if (auto both = previous != nullptr && loop != nullptr ? fused(workspace, *previous, *loop) : std::nullopt) {
      workspace.remark(stmt.place, "the loop over " + loop->variable->name + " joined the one before it");
      *previous = std::move(*both);
      changed = true;
    } else {
      result.push_back(stmt);
    }
  }
  return result;
}

}  // namespace

Block fuse_loops(Workspace& workspace, const Block& body) {
  bool changed = false;
  const Block result = rewrite_loops_downward(
      workspace, fuse_neighbours(workspace, body, changed), [&](const For& loop, const Place& place) {
        const Facts::Scope scope(workspace.facts, loop);
        return Block{{For{loop.variable, loop.begin, loop.end, fuse_neighbours(workspace, loop.body, changed)}, place}};
      });
  return changed ? simplify(workspace, result) : body;
}

}  // namespace lanewise::ir
