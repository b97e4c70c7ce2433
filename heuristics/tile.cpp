// Where a nest reads down columns, cuts it into blocks, and reads each block from a small transposed copy.

#include <algorithm>

#include "heuristics/scheduler.h"
#include "ir/analysis/transposition.h"
#include "ir/transform/blocked.h"
#include "ir/transform/speculation.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// A block's rows use whole cache lines of the source, and its copies stay in the first cache.
constexpr std::int64_t kBlockRows = 16;
constexpr std::int64_t kBlockBytes = 16 << 10;
constexpr std::int64_t kWholeVectors = 32;
constexpr std::size_t kMaxLoads = 4;

/// The transposed loads that every iteration makes, ahead of any check.
std::vector<Expr> transposed_loads(Facts& facts, const For& rows, const For& columns) {
  const BufferSet written = buffers_changed(columns.body);
  std::vector<Expr> loads;
  std::unordered_set<Expr> seen;
  const std::function<void(Expr)> visit = [&](Expr node) {
    if (node->op == Op::If || (node->sources & kFromLoads) == 0 || !seen.insert(node).second) return;
    if (transposed_stride(facts, node, rows, columns) && !written.contains(node->buffer)) loads.push_back(node);
    for (Expr operand : node->operands()) visit(operand);
  };
  for (const Stmt& stmt : columns.body) {
    if (guards_accesses(stmt)) break;
    if (!blocks_of(stmt).empty()) continue;
    for (Expr expr : exprs_of(stmt)) visit(expr);
  }
  return loads;
}

/// The steps end with the one that makes the copy.
std::vector<Step> tiling(const std::vector<const For*>& nest, const std::vector<Expr>& loads) {
  const std::string& rows = label_of(*nest.front());
  const std::string& columns = label_of(*nest.back());
  std::int64_t bytes = 0;
  Step copy{"stage"};
  for (Expr load : loads) {
    bytes += size_of(load->type);
    const std::string name = schedule_name(load->buffer->name);
    if (std::ranges::count(copy.subjects, name) == 0) copy.subjects.push_back(name);
  }
  copy.with("before", {rows}).with("over", {rows, columns}).with("align", kWholeVectors).with("only", {"transposed"});
  // The loops between the two go around the blocks.
  Step reorder{"reorder"};
  for (const For* between : std::span(nest).subspan(1, nest.size() - 2)) reorder.subjects.push_back(label_of(*between));
  reorder.subjects.insert(reorder.subjects.end(), {rows + ".block", columns + ".block", rows, columns});
  return {Step{"split", {rows}}.with("by", kBlockRows),
          Step{"split", {columns}}.with("by", even_block_size(*nest.back(), kBlockBytes / kBlockRows / bytes)), reorder,
          copy};
}

/// Such a nest needs no copy of its own: a block of its results is as close together as one.
bool copies_to_short_rows(Facts& facts, const For& rows) {
  const auto copy = as_transposing_copy(facts, rows);
  return copy && copy->target_stride.is_constant() &&
         copy->target_stride.constant() <= kBlockBytes / kBlockRows / size_of(copy->load->type);
}

}  // namespace

Block tile_transposes(Scheduler& scheduler, const Block& body) {
  Facts& facts = scheduler.facts;
  return rewrite_loops_upward(
      scheduler.workspace, body, [&](const For& rows, const Location& location) -> std::optional<Block> {
        const std::vector<const For*> nest = rectangular_nest(rows);
        if (nest.size() < 2) return std::nullopt;
        const For& columns = *nest.back();
        const std::vector<Expr> loads = transposed_loads(facts, rows, columns);
        if (loads.empty() || loads.size() > kMaxLoads || as_integer(columns.begin) != 0) return std::nullopt;
        if (!can_be_blocked(facts, rows) || !can_be_blocked(facts, columns)) return std::nullopt;
        std::vector<Step> steps = tiling(nest, loads);
        if (copies_to_short_rows(facts, rows)) steps.pop_back();
        auto trial = scheduler.attempt(Block{{rows, location}}, std::move(steps));
        if (!trial) return std::nullopt;
        return scheduler.accept(
            std::move(*trial), location,
            loads[0]->buffer->name + " is read down its columns, so it is transposed in blocks first");
      });
}

}  // namespace lanewise::heuristics
