// Computes a local in place, over one whose last use is in the statement that first touches it.
//
//   for i < n { b[i] = a[i] / total }      =>      for i < n { a[i] = a[i] / total }
//   for i < n { y[i] = b[n - 1 - i] }              for i < n { y[i] = a[n - 1 - i] }

#include "ir/transform/locals.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

/// A smaller local stays in the cache, and its loop would only lose its overlapped tail.
constexpr std::int64_t kLeastBytes = 256 << 10;
/// Each proof goes over the whole statement.
constexpr int kMaxProofsForStatement = 64;

using Renaming = std::unordered_map<const Buffer*, const Buffer*>;

class Overwriter {
 public:
  explicit Overwriter(Workspace& workspace) : workspace_(workspace), facts_(workspace.facts) {}

  void run(Block& block, const Buffers& confined_here) {
    LiveRanges ranges = live_ranges(block);
    const Buffers own = own_locals(facts_, block, ranges, confined_here, kLeastBytes);
    std::vector<Buffers> born(block.size());
    std::vector<Buffers> dying(block.size());
    for (const Buffer* buffer : own) {
      born[ranges.at(buffer).first].push_back(buffer);
      dying[ranges.at(buffer).last].push_back(buffer);
    }
    const std::vector<Buffers> confined = confined_to_statements(block, ranges, own);
    Renaming renaming;
    for (std::size_t position = 0; position < block.size(); ++position) {
      Stmt& stmt = block[position];
      if (!renaming.empty()) rename(stmt, renaming);
      // The sides of a branch find their own pairs among the locals that are confined to it.
      const Buffers inside = stmt.as<If>() != nullptr ? confined[position] : Buffers{};
      if (inside.size() < born[position].size()) {
        for (const Buffer*& buffer : dying[position]) buffer = renamed(buffer, renaming);
        const BufferSet excluded(inside.begin(), inside.end());
        for (Buffers* list : {&born[position], &dying[position]})
          std::erase_if(*list, [&](const Buffer* buffer) { return excluded.contains(buffer); });
        pair_up(stmt, born[position], dying[position], renaming);
      }
      for (Block* inner : blocks_of(stmt)) {
        if (inside.empty() && !contains<Local>(*inner)) continue;
        const Facts::Scope scope(facts_);
        if (const auto* loop = stmt.as<For>()) facts_.enter(*loop);
        run(*inner, inside);
      }
    }
    drop_declarations(facts_, block, replaced_);
  }

 private:
  static const Buffer* renamed(const Buffer* buffer, const Renaming& renaming) {
    for (auto found = renaming.find(buffer); found != renaming.end(); found = renaming.find(buffer))
      buffer = found->second;
    return buffer;
  }

  void rename(Stmt& stmt, const Renaming& renaming) {
    if (const auto element = element_of(stmt); element && renaming.contains(element->buffer))
      redirect(workspace_.context, stmt, {renamed(element->buffer, renaming), element->offset});
    for (Block* inner : blocks_of(stmt)) {
      for (Stmt& each : *inner) rename(each, renaming);
    }
  }

  void pair_up(Stmt& stmt, const Buffers& born, Buffers dying, Renaming& renaming) {
    int proofs_left = kMaxProofsForStatement;
    for (const Buffer* next : born) {
      const auto old = std::ranges::find_if(dying, [&](const Buffer* candidate) {
        return candidate != next && is_same_size(*candidate, *next) && proofs_left-- > 0 &&
               can_overwrite(stmt, candidate, next);
      });
      if (old == dying.end()) {
        if (proofs_left <= 0) return;
        continue;
      }
      workspace_.remark(stmt.location, next->name + " is computed in place, in the memory of " + (*old)->name);
      renaming[next] = *old;
      replaced_.insert(next);
      rename(stmt, renaming);
      // The old memory now lives as long as `next` would have.
      const Buffer* memory = *old;
      dying.erase(old);
      std::ranges::replace(dying, next, memory);
    }
  }

  bool is_same_size(const Buffer& a, const Buffer& b) {
    Algebra& algebra = workspace_.algebra;
    return a.type == b.type && algebra.polynomial(algebra.length(a)) == algebra.polynomial(algebra.length(b));
  }

  /// Whether `stmt` is done with each element of `old` before it touches the same element of `next`.
  bool can_overwrite(const Stmt& stmt, const Buffer* old, const Buffer* next) {
    const auto* loop = stmt.as<For>();
    if (loop != nullptr && !touches_apart(facts_, *loop, {old, next})) return false;
    const Facts::Scope scope(facts_);
    if (loop != nullptr) facts_.enter(*loop);
    return std::ranges::all_of(blocks_of(stmt), [&](const Block* inner) {
      const LiveRanges ranges = live_ranges(*inner);
      if (!ranges.contains(old) || !ranges.contains(next)) return true;
      const std::size_t last = ranges.at(old).last;
      const std::size_t first = ranges.at(next).first;
      return last < first || (last == first && can_overwrite((*inner)[last], old, next));
    });
  }

  Workspace& workspace_;
  Facts& facts_;
  BufferSet replaced_;
};

}  // namespace

Block overwrite_locals(Workspace& workspace, const Block& body) {
  Block result = body;
  Overwriter(workspace).run(result, {});
  return result;
}

}  // namespace lanewise::ir
