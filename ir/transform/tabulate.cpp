#include <fmt/format.h>

#include "ir/transform/tables.h"

namespace lanewise::ir {
namespace {

/// Below this many uses of each entry, filling a table costs more than it saves.
constexpr double kLeastReuse = 3;

/// Reading an entry must be clearly cheaper than computing it, the more so when the table spills from the first cache.
double least_cost(Facts& facts, const std::vector<For>& dimensions) {
  constexpr double kFirstCacheEntries = 2048;
  double entries = 1;
  for (const For& dimension : dimensions) entries *= typical_trips(facts, dimension);
  return entries <= kFirstCacheEntries && dimensions.size() == 1 ? 4 : 10;
}

/// Finds the innermost loops within one outer loop, and moves what that loop does not change ahead of it.
class Tabulator {
 public:
  Tabulator(Workspace& workspace, const For& outer) : workspace_(workspace), facts_(workspace.facts), outer_(outer) {}

  Block take_fillings() { return std::move(fillings_); }

  void visit(Block& block, bool after_check) {
    for (Stmt& stmt : block) {
      if (auto* fold = stmt.as<Fold>()) visit(fold->body, after_check);
      after_check = after_check || stmt.as<Check>() != nullptr;
      auto* loop = stmt.as<For>();
      if (loop == nullptr || !is_fixed_at_entry(loop->begin) || !is_fixed_at_entry(loop->end)) continue;
      const Facts::Scope scope(facts_, *loop);
      chain_.push_back({loop->variable, loop->begin, loop->end, {}});
      if (contains<For>(loop->body)) {
        visit(loop->body, after_check);
      } else {
        tabulate(*loop, stmt.place, {chain_.back()}, after_check);
        if (chain_.size() > 1) tabulate(*loop, stmt.place, chain_, after_check);
      }
      chain_.pop_back();
    }
  }

 private:
  void tabulate(For& loop, const Place& place, const std::vector<For>& dimensions, bool after_check) {
    double reuse = typical_trips(facts_, outer_);
    for (std::size_t level = 0; level + dimensions.size() < chain_.size(); ++level)
      reuse *= typical_trips(facts_, chain_[level]);
    if (reuse < kLeastReuse || !can_tabulate(workspace_, dimensions)) return;
    TableMaker maker(workspace_, outer_, loop, dimensions, least_cost(facts_, dimensions));
    Block body = maker.rewrite(loop.body, after_check);
    if (!maker.is_worthwhile()) return;
    loop.body = std::move(body);
    Expr runs = workspace_.context.make(Op::Lt, {outer_.begin, outer_.end});
    for (const For& level : chain_)
      runs = workspace_.algebra.both(runs, workspace_.context.make(Op::Lt, {level.begin, level.end}));
    append(fillings_, maker.filling(runs, place));
    workspace_.remark(place,
                      fmt::format("what does not depend on {} is computed ahead of that loop", outer_.variable->name));
  }

  Workspace& workspace_;
  Facts& facts_;
  const For& outer_;
  std::vector<For> chain_;
  Block fillings_;
};

}  // namespace

Block tabulate(Workspace& workspace, const Block& body) {
  bool changed = false;
  const Block result =
      rewrite_loops_downward(workspace, body, [&](const For& loop, const Place& place) -> std::optional<Block> {
        if (!contains<For>(loop.body)) return std::nullopt;
        For rewritten = loop;
        Tabulator tabulator(workspace, loop);
        {
          const Facts::Scope scope(workspace.facts, loop);
          tabulator.visit(rewritten.body, false);
        }
        Block block = tabulator.take_fillings();
        if (block.empty()) return std::nullopt;
        changed = true;
        block.push_back({std::move(rewritten), place});
        return block;
      });
  return changed ? simplify(workspace, result) : body;
}

}  // namespace lanewise::ir
