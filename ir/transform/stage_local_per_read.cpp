// stage t per read
//
//   for i < n + 1 { t[i] = f(i) }
//   for i < n { y[i] = t[i] + t[i + 1] }    =>    for i < n { y[i] = f(i) + f(i + 1) }

#include <fmt/core.h>

#include <algorithm>

#include "ir/transform/rewrite.h"
#include "ir/transform/stage.h"

namespace lanewise::ir {
namespace {

/// A nest that computes each element of a local once, from nothing that changes.
struct Producer {
  std::vector<Axis> axes;
  Expr value;
};

std::optional<Producer> as_producer(Facts& facts, const Stmt& stmt) {
  const auto nest = stmt.as<For>() != nullptr ? rectangular_nest(*stmt.as<For>()) : std::vector<const For*>{};
  if (nest.empty()) return std::nullopt;
  const Block& body = nest.back()->body;
  const auto* store = body.back().as<Store>();
  if (store == nullptr || store->adds) return std::nullopt;
  if (!std::all_of(body.begin(), body.end() - 1, [](const Stmt& each) { return each.as<Check>() != nullptr; }))
    return std::nullopt;
  std::vector<For> loops;
  loops.reserve(nest.size());
  for (const For* loop : nest) loops.push_back({loop->variable, loop->begin, loop->end, {}});
  auto axes = axes_of(facts, {store->buffer, store->offset}, loops);
  if (!axes || axes->size() != nest.size()) return std::nullopt;
  return Producer{std::move(*axes), store->value};
}

/// The statement that first touches the local, in the innermost block that holds all that do.
const Stmt* first_user(const Block& block, const Buffer* local) {
  const auto uses = [&](const Stmt& stmt) { return touches(stmt, local); };
  const auto first = std::ranges::find_if(block, uses);
  if (first == block.end()) return nullptr;
  if (std::any_of(first + 1, block.end(), uses)) return &*first;
  const Stmt* found = nullptr;
  for (const Block* inner : blocks_of(*first)) {
    if (std::ranges::none_of(*inner, uses)) continue;
    if (found != nullptr) return nullptr;
    found = first_user(*inner, local);
    if (found == nullptr) return nullptr;
  }
  return found;
}

using Subscripts = std::unordered_map<Expr, std::vector<Expr>>;

/// Replaces the variable of each `Let` in `reads` by the producer's value at those subscripts.
void recompute(Context& context, const Producer& producer, const Subscripts& reads, Block& block,
               Substitution& loaded) {
  const auto is_read = [&](const Stmt& stmt) {
    return stmt.as<Let>() != nullptr && reads.contains(stmt.as<Let>()->variable);
  };
  for (Stmt& stmt : block) {
    map_exprs(stmt, [&](Expr expr) { return loaded(expr); });
    for (Block* inner : blocks_of(stmt)) recompute(context, producer, reads, *inner, loaded);
    if (!is_read(stmt)) continue;
    Expr variable = stmt.as<Let>()->variable;
    Substitution at_element(context);
    for (std::size_t axis = 0; axis < producer.axes.size(); ++axis)
      at_element.replace(producer.axes[axis].variable, loaded(reads.at(variable)[axis]));
    loaded.replace(variable, at_element(producer.value));
  }
  std::erase_if(block, is_read);
}

}  // namespace

void stage_local_per_read(Workspace& workspace, Block& region, const Step& step) {
  Facts& facts = workspace.facts;
  const Buffer* local = local_named(region, step.subjects[0]);
  const Stmt* first = first_user(region, local);
  const auto producer = first != nullptr ? as_producer(facts, *first) : std::nullopt;
  if (!producer) {
    throw IllegalStep(fmt::format(
        "one nest must store each element of {} once, do nothing else, and read no buffer that the kernel writes",
        local->name));
  }
  Subscripts reads;
  Stmt* store = nullptr;
  for_each_access(facts, region, local, [&](Stmt& stmt, Element element) {
    const auto* let = stmt.as<Let>();
    if (let == nullptr) {
      if (std::exchange(store, &stmt) != nullptr)
        throw IllegalStep(fmt::format("line {} writes {} again", stmt.location.line, local->name));
      return;
    }
    if (let->value->op == Op::If)
      throw IllegalStep(fmt::format("line {} reads {} under a condition", stmt.location.line, local->name));
    auto subscripts = subscripts_of(facts, element.offset, producer->axes);
    if (!subscripts)
      throw IllegalStep(fmt::format("line {} may cross the rows of {}", stmt.location.line, local->name));
    reads[let->variable] = std::move(*subscripts);
  });
  // The producer's checks stay where they are, and this one is simplified away.
  store->node = Check{workspace.context.boolean(true)};
  Substitution loaded(workspace.context);
  recompute(workspace.context, *producer, reads, region, loaded);
  retire_locals(workspace, region, {local});
}

}  // namespace lanewise::ir
