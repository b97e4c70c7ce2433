#include <algorithm>

#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

/// A smaller temporary stays in the cache, where storing it costs little.
constexpr std::int64_t kLeastBytes = 256 << 10;
/// Writing a byte beyond the cache, and reading it back.
constexpr double kCostPerByte = 0.5;
/// Each attempt goes over the whole kernel.
constexpr std::size_t kMaxNodes = 500;

/// A nest that computes each element of a local once, from nothing that changes.
struct Producer {
  std::vector<const For*> nest;
  std::vector<std::int64_t> strides;
  const Store* store = nullptr;
  std::int64_t elements = 1;
};

std::optional<Producer> as_producer(Facts& facts, const Stmt& stmt) {
  Producer producer{.nest = stmt.as<For>() != nullptr ? rectangular_nest(*stmt.as<For>()) : std::vector<const For*>{}};
  if (producer.nest.empty() || producer.nest.back()->body.empty()) return std::nullopt;
  const Block& body = producer.nest.back()->body;
  producer.store = body.back().as<Store>();
  if (producer.store == nullptr || producer.store->adds || producer.store->buffer->kind != BufferKind::Local)
    return std::nullopt;
  if (!std::all_of(body.begin(), body.end() - 1, [](const Stmt& each) { return each.as<Check>() != nullptr; }))
    return std::nullopt;

  const Interval length = facts.range(facts.algebra().length(*producer.store->buffer));
  if (!length.is_point() || length.low > kMaxSize) return std::nullopt;
  Polynomial row_major;
  producer.strides.resize(producer.nest.size());
  for (std::size_t level = producer.nest.size(); level-- > 0;) {
    const For& loop = *producer.nest[level];
    const std::int64_t trips = as_integer(loop.end).value_or(0);
    if (as_integer(loop.begin) != 0 || trips <= 0 || trips > length.low / producer.elements) return std::nullopt;
    producer.strides[level] = producer.elements;
    row_major = row_major + (Polynomial::of_atom(loop.variable) * producer.elements);
    producer.elements *= trips;
  }
  const bool fills_it = producer.elements == length.low && facts.polynomial(producer.store->offset) == row_major;
  return fills_it ? std::optional(std::move(producer)) : std::nullopt;
}

/// Gives each plain load of the temporary the producer's value for that element.
void recompute(Context& context, const Producer& producer, Block& block, Substitution& loaded) {
  const auto reads_it = [&](const Stmt& stmt) {
    const auto* let = stmt.as<Let>();
    return let != nullptr && let->value->op == Op::Load && let->value->buffer == producer.store->buffer;
  };
  for (Stmt& stmt : block) {
    map_exprs(stmt, [&](Expr expr) { return loaded(expr); });
    for (Block* inner : blocks_of(stmt)) recompute(context, producer, *inner, loaded);
    if (!reads_it(stmt)) continue;
    const auto* let = stmt.as<Let>();
    Substitution at_element(context);
    for (std::size_t level = 0; level < producer.nest.size(); ++level) {
      Expr quotient = context.make(Op::FloorDiv, {let->value->operand(0), context.integer(producer.strides[level])});
      at_element.replace(producer.nest[level]->variable,
                         context.make(Op::FloorMod, {quotient, producer.nest[level]->end}));
    }
    loaded.replace(let->variable, at_element(producer.store->value));
  }
  std::erase_if(block, reads_it);
}

/// The producer's checks stay where they are; its store goes once nothing reads it.
std::optional<Block> without_temporary(Workspace& workspace, const Block& body, std::size_t position,
                                       const BufferSet& temporaries) {
  const auto producer = as_producer(workspace.facts, body[position]);
  if (!producer || !temporaries.contains(producer->store->buffer)) return std::nullopt;
  const Buffer* buffer = producer->store->buffer;
  const std::int64_t bytes = producer->elements * size_of(buffer->type);
  Block candidate(body.begin(), body.begin() + static_cast<std::ptrdiff_t>(position) + 1);
  Block readers(body.begin() + static_cast<std::ptrdiff_t>(position) + 1, body.end());
  if (bytes < kLeastBytes || buffers_written(readers).contains(buffer)) return std::nullopt;
  Substitution loaded(workspace.context);
  recompute(workspace.context, *producer, readers, loaded);
  append(candidate, std::move(readers));
  candidate = simplify(workspace, candidate);
  if (buffers_written(candidate).contains(buffer)) return std::nullopt;

  const auto cost = [&](const Block& block) {
    return estimate_block(workspace.facts, block, workspace.options.prices);
  };
  const std::size_t notes = workspace.notes.size();
  const double cost_if_stored = cost(hoist(workspace, body)) + (kCostPerByte * static_cast<double>(bytes));
  workspace.notes.resize(notes);
  for (const Pass pass : workspace.options.after_inlining) candidate = pass(workspace, candidate);
  if (cost(candidate) > cost_if_stored) {
    workspace.notes.resize(notes);
    return std::nullopt;
  }
  workspace.remark(body[position].place, buffer->name + " is computed where it is read, and not stored");
  return candidate;
}

Block inline_some(Workspace& workspace, const Block& body, const BufferSet& temporaries) {
  if (node_count(body) > kMaxNodes) return body;
  for (std::size_t position = 0; position < body.size(); ++position) {
    if (const auto shorter = without_temporary(workspace, body, position, temporaries))
      return inline_some(workspace, *shorter, temporaries);
  }
  return body;
}

}  // namespace

Block inline_temporaries(Workspace& workspace, const Block& body) {
  // Only the kernel's own: a table that takes a temporary's place would be inlined and made again for ever.
  return inline_some(workspace, body, buffers_written(body));
}

}  // namespace lanewise::ir
