// Narrows each large local to its live range, so that a later one can have its memory.
//
//   local a; local b; local c                local a
//   for ... { a[i] = ... }                   for ... { a[i] = ... }
//   for ... { b[i] = ... a[k] }      =>      local b; for ... { b[i] = ... a[k] }; release a
//   for ... { c[i] = ... b[k] }              local c; for ... { c[i] = ... b[k] }; release b

#include <fmt/core.h>

#include "ir/transform/locals.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

/// `vec::ScratchPool` passes on no smaller block.
constexpr std::int64_t kLeastBytes = 16 << 10;
/// A host is unlikely to keep such a block, so the next one would fault in all its pages again.
constexpr std::int64_t kHugeBytes = 32 << 20;

class Releaser {
 public:
  explicit Releaser(Facts& facts) : facts_(facts) {}

  /// Whether any local would otherwise be held together with one that is not live with it, or a huge one is followed
  /// by another.
  bool gains() const { return gains_; }
  std::size_t count() const { return placed_.size(); }

  /// `sunk` are declared outside the block, which is a side of the only statement that touches them.
  Block run(const Block& block, const Buffers& sunk, bool in_loop) {
    const std::size_t outer_held = held_.size();
    const LiveRanges ranges = live_ranges(block);
    const Buffers own = own_locals(facts_, block, ranges, sunk, kLeastBytes);
    const BufferSet moved(own.begin(), own.end());
    std::vector<Buffers> born(block.size());
    std::vector<Buffers> dying(block.size());
    std::vector<Buffers> sinking(block.size());
    for (const Buffer* buffer : own) {
      const auto [first, last] = ranges.at(buffer);
      const bool sinks = first == last && block[first].as<If>() != nullptr;
      (sinks ? sinking : born)[first].push_back(buffer);
      if (!sinks) dying[last].push_back(buffer);
    }
    Block result;
    for (std::size_t position = 0; position < block.size(); ++position) {
      const Stmt& stmt = block[position];
      if (const auto* local = stmt.as<Local>(); local != nullptr && moved.contains(local->buffer)) {
        locations_[local->buffer] = stmt.location;
        held_.push_back(local->buffer);
        unborn_.insert(local->buffer);
        append(result, checks_of_declaration(facts_, *local, stmt.location));
        continue;
      }
      for (const Buffer* buffer : born[position]) result.push_back(declare(buffer));
      result.push_back(rewrite(stmt, sinking[position], in_loop));
      for (const Buffer* buffer : dying[position]) result.push_back(release(buffer));
    }
    if (!in_loop) end_scope(outer_held);
    return result;
  }

 private:
  Stmt rewrite(const Stmt& original, const Buffers& sunk, bool in_loop) {
    Stmt stmt = original;
    const std::size_t outer_held = held_.size();
    for (Block* inner : blocks_of(stmt)) {
      if (!sunk.empty() || contains<Local>(*inner)) *inner = run(*inner, sunk, in_loop || stmt.as<For>() != nullptr);
    }
    if (!in_loop) end_scope(outer_held);
    return stmt;
  }

  Stmt declare(const Buffer* buffer) {
    unborn_.erase(buffer);
    dead_.erase(buffer);
    gains_ = gains_ || !dead_.empty() || (huge_one_died_ && is_huge(*buffer));
    placed_.insert(buffer);
    return {Local{buffer}, locations_.at(buffer)};
  }

  Stmt release(const Buffer* buffer) {
    gains_ = gains_ || !unborn_.empty();
    huge_one_died_ = huge_one_died_ || is_huge(*buffer);
    dead_.insert(buffer);
    return {Release{{buffer}}, locations_.at(buffer)};
  }

  bool is_huge(const Buffer& buffer) { return bytes_of(facts_, buffer).low >= kHugeBytes; }

  void end_scope(std::size_t outer_held) {
    for (; held_.size() > outer_held; held_.pop_back()) dead_.erase(held_.back());
  }

  Facts& facts_;
  std::unordered_map<const Buffer*, Location> locations_;
  BufferSet placed_;
  /// What would be held here without this pass: a local lasts to the end of its block, or of the outermost loop
  /// around it. Some of those are not yet live, and some no longer.
  Buffers held_;
  BufferSet unborn_;
  BufferSet dead_;
  bool huge_one_died_ = false;
  bool gains_ = false;
};

}  // namespace

Block release_locals(Workspace& workspace, const Block& body) {
  Releaser releaser(workspace.facts);
  Block result = releaser.run(body, {}, false);
  if (!releaser.gains() || releaser.count() < 2) return body;
  workspace.remark({}, fmt::format("{} locals hold memory only from their first use to their last", releaser.count()));
  return result;
}

}  // namespace lanewise::ir
