#include "ir/transform/locals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ir/analysis/coordinates.h"
#include "ir/analysis/lane_shape.h"
#include "ir/analysis/lengths.h"
#include "ir/analysis/trips.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {

Interval bytes_of(Facts& facts, const Buffer& buffer) {
  return facts.range(facts.algebra().length(buffer)) * Interval{size_of(buffer.type), size_of(buffer.type)};
}

Expr extent_for(Workspace& workspace, const For& loop, std::int64_t multiple) {
  // A loop whose length varies gets a constant extent if one this small is proved.
  constexpr std::int64_t kMostConstantExtent = 1 << 16;
  Facts& facts = workspace.facts;
  Algebra& algebra = workspace.algebra;
  const Polynomial trips = algebra.trips(loop);
  const std::int64_t most = trip_range(facts, loop).high;
  if (most <= (trips.is_constant() ? kMostStagedElements : kMostConstantExtent))
    return workspace.context.integer(ceil_div(std::max<std::int64_t>(most, 1), multiple) * multiple);
  const std::vector<Expr> clamps = flatten(Op::Min, loop.end);
  const auto clamp = std::ranges::find(clamps, kFromSizes, [](Expr each) { return each->sources; });
  const bool is_clamped = !is_index_like(loop.end) && clamp != clamps.end() && facts.range(loop.begin).low >= 0;
  const Polynomial longest = is_clamped ? algebra.polynomial(*clamp) : trips;
  const auto negated = facts.is_small(algebra.polynomial(loop.begin)) && facts.is_small(algebra.polynomial(loop.end))
                           ? facts.sufficient_at_entry(-longest)
                           : std::nullopt;
  if (!negated || (algebra.expr(*negated)->sources & ~kFromSizes) != 0 || !facts.is_small(*negated))
    throw IllegalStep(fmt::format("found no bound on the length of {}", label_of(loop)));
  if (multiple == 1) return algebra.expr(-*negated);
  return algebra.expr(algebra.polynomial(algebra.apply(Op::FloorDiv, multiple - 1 - *negated, multiple)) * multiple);
}

void require_small(Workspace& workspace, const std::vector<Expr>& extents, const std::string& subject) {
  Context& context = workspace.context;
  // In floating point the product cannot wrap. What the loops around tell of the sizes does not hold at entry.
  Facts at_entry(workspace.algebra, workspace.assumptions);
  Expr varying = nullptr;
  double constant = 1;
  Interval count{1, 1};
  for (Expr extent : extents) {
    Expr factor = context.make(Op::Max, {extent, context.integer(1)});
    count = count * at_entry.range(factor);
    if (const auto known = as_integer(extent)) {
      constant *= static_cast<double>(*known);
    } else {
      factor = context.cast(Type::F64, factor);
      varying = varying == nullptr ? factor : context.make(Op::Mul, {varying, factor});
    }
  }
  if (count.high <= kMostStagedElements) return;
  if (count.low > kMostStagedElements || !workspace.assumptions.allowed())
    throw IllegalStep(fmt::format("{} may have over {} elements", subject, kMostStagedElements));
  workspace.assumptions.assume(
      context.make(Op::Le, {varying, context.real(std::floor(kMostStagedElements / constant), Type::F64)}));
}

Buffers own_locals(Facts& facts, const Block& block, const LiveRanges& ranges, const Buffers& confined,
                   std::int64_t least_bytes) {
  Buffers own = confined;
  for (const Stmt& stmt : block) {
    const auto* local = stmt.as<Local>();
    if (local != nullptr && bytes_of(facts, *local->buffer).high >= least_bytes) own.push_back(local->buffer);
  }
  std::erase_if(own, [&](const Buffer* buffer) { return !ranges.contains(buffer); });
  return own;
}

std::vector<Buffers> confined_to_statements(const Block& block, const LiveRanges& ranges, const Buffers& locals) {
  std::vector<Buffers> confined(block.size());
  for (const Buffer* buffer : locals) {
    if (const auto [first, last] = ranges.at(buffer); first == last) confined[first].push_back(buffer);
  }
  return confined;
}

const For* loop_confining(const Block& block, const Buffer* local) {
  const auto uses = [&](const Stmt& stmt) { return touches(stmt, local); };
  const auto user = std::ranges::find_if(block, uses);
  if (user == block.end() || std::any_of(std::next(user), block.end(), uses)) return nullptr;
  if (const auto* fold = user->as<Fold>()) return loop_confining(fold->body, local);
  const auto* loop = user->as<For>();
  if (loop == nullptr || !contains<For>(loop->body)) return nullptr;
  const For* inner = loop_confining(loop->body, local);
  return inner != nullptr ? inner : loop;
}

Block checks_of_declaration(Facts& facts, const Local& local, const Location& location) {
  Block checks;
  for (Check& check : length_checks(facts, *local.buffer)) checks.push_back({std::move(check), location});
  return checks;
}

void drop_declarations(Facts& facts, Block& block, const BufferSet& replaced) {
  const auto is_replaced = [&](const Stmt& stmt) {
    return stmt.as<Local>() != nullptr && replaced.contains(stmt.as<Local>()->buffer);
  };
  if (std::ranges::none_of(block, is_replaced)) return;
  const LiveRanges ranges = live_ranges(block);
  for (Stmt& stmt : std::exchange(block, {})) {
    if (is_replaced(stmt) && !ranges.contains(stmt.as<Local>()->buffer)) {
      append(block, checks_of_declaration(facts, *stmt.as<Local>(), stmt.location));
    } else {
      block.push_back(std::move(stmt));
    }
  }
}

void redirect(Context& context, Stmt& stmt, Element element) {
  if (auto* store = stmt.as<Store>()) {
    store->buffer = element.buffer;
    store->offset = element.offset;
    return;
  }
  Let& let = *stmt.as<Let>();
  Expr load = inherit(context.load(element.buffer, element.offset), load_of(let));
  if (let.value->op == Op::If) load = context.make(Op::If, {let.value->operand(0), load, let.value->operand(2)});
  let.value = inherit(load, let.value);
}

}  // namespace lanewise::ir
