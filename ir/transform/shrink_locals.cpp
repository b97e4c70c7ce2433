// Contracts each large local that only one loop touches, whatever the schedule has made of it.

#include "ir/transform/locals.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

/// A smaller local stays in the cache as it is.
constexpr std::int64_t kLeastBytes = 256 << 10;
/// Over shorter rows the loop itself may be the best vector dimension, which a local in its body would prevent.
constexpr std::int64_t kLeastRow = 64;

class Shrinker {
 public:
  explicit Shrinker(Workspace& workspace) : workspace_(workspace), facts_(workspace.facts) {}

  void run(Block& block, const Buffers& confined_here) {
    const LiveRanges ranges = live_ranges(block);
    const std::vector<Buffers> confined =
        confined_to_statements(block, ranges, own_locals(facts_, block, ranges, confined_here, kLeastBytes));
    for (std::size_t position = 0; position < block.size(); ++position) {
      Stmt& stmt = block[position];
      auto* loop = stmt.as<For>();
      if (loop == nullptr) {
        for (Block* inner : blocks_of(stmt)) run(*inner, confined[position]);
      } else if (contains<For>(loop->body) && (!confined[position].empty() || contains<Local>(loop->body))) {
        const Facts::Scope scope(facts_, *loop);
        // An ordered loop may pass values to its next iteration in any element.
        const Buffers contractible = loop->variable->is_ordered ? Buffers() : confined[position];
        run(loop->body, contractible);
        for (const Buffer* local : contract_to_rows(workspace_, *loop, stmt.location, contractible, kLeastRow)) {
          shrunk_.insert(local);
          workspace_.remark(stmt.location,
                            local->name + " holds only the elements of one iteration of " + loop->variable->name);
        }
      }
    }
    drop_declarations(facts_, block, shrunk_);
  }

 private:
  Workspace& workspace_;
  Facts& facts_;
  BufferSet shrunk_;
};

}  // namespace

Block shrink_locals(Workspace& workspace, const Block& body) {
  Block result = body;
  Shrinker(workspace).run(result, {});
  return result;
}

}  // namespace lanewise::ir
