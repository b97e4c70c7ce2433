//   kernel k(in w, in x, out y) {             kernel k_prepare(in w, out t) { for i < n { t[i] = exp(w[i]) } }
//     local t: f32[n]
//     for i < n { t[i] = exp(w[i]) }    =>    kernel k(in x, out y, in t) { for i < n { y[i] = t[i] * x[i] } }
//     for i < n { y[i] = t[i] * x[i] }
//   }

#include "ir/transform/hoist_constants.h"

#include <algorithm>

#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

bool evaluates(const Block& block, const Dependence& dependence) {
  return any_stmt(block, [&](const Stmt& stmt) {
    const auto* local = stmt.as<Local>();
    return std::ranges::any_of(local != nullptr ? local->buffer->extents : exprs_of(stmt), std::cref(dependence));
  });
}

/// Which statements can move. `known` gains the locals that they fill.
std::vector<bool> find_movable(const Block& body, BufferSet& known, Dependence changes) {
  for (const Stmt& stmt : body) {
    for (Expr variable : variables_bound_by(stmt)) changes.add(variable);
  }
  std::vector<bool> moves(body.size());
  BufferSet untouched;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const Block one{body[at]};
    if (const auto* local = body[at].as<Local>(); local != nullptr && !evaluates(one, changes))
      untouched.insert(local->buffer);
    BufferSet reads = buffers_read(one);
    BufferSet writes = buffers_written(one);
    for_each_stmt(one, [&](const Stmt& stmt) {
      const auto* own = stmt.as<Local>();
      if (own == nullptr) return;
      reads.erase(own->buffer);
      writes.erase(own->buffer);
    });
    const BufferSet written_later =
        buffers_written(Block(body.begin() + static_cast<std::ptrdiff_t>(at) + 1, body.end()));
    moves[at] =
        body[at].as<For>() != nullptr && !writes.empty() && !evaluates(one, changes) &&
        std::ranges::all_of(reads, [&](const Buffer* read) { return known.contains(read) || writes.contains(read); }) &&
        std::ranges::all_of(
            writes, [&](const Buffer* each) { return untouched.contains(each) && !written_later.contains(each); });
    if (moves[at]) known.insert(writes.begin(), writes.end());
    std::erase_if(untouched, [&](const Buffer* buffer) { return reads.contains(buffer) || writes.contains(buffer); });
  }
  return moves;
}

std::string free_name(std::string name, const std::vector<Param>& first, const std::vector<Param>& second) {
  while (std::ranges::count(first, name, &Param::name) + std::ranges::count(second, name, &Param::name) > 0)
    name += "_";
  return name;
}

}  // namespace

Dependence dependence_on_the_call(const Kernel& kernel, const BufferSet& constants) {
  std::unordered_set<Expr> fixed;
  for (const Buffer* constant : constants) {
    for (Expr extent : constant->extents) for_each_node(extent, fixed, [](Expr /*node*/) {});
  }
  Dependence changes;
  for (const Param& param : kernel.params) {
    if (param.buffer == nullptr && !fixed.contains(param.variable)) changes.add(param.variable);
  }
  return changes;
}

Kernel hoist_constants(Kernel& kernel, const BufferSet& constants) {
  Context& context = *kernel.context;
  const Dependence changes = dependence_on_the_call(kernel, constants);
  BufferSet known = constants;
  const std::vector<bool> moves = find_movable(kernel.body, known, dependence_on_the_call(kernel, constants));

  Kernel prepare{.name = kernel.name + "_prepare", .context = kernel.context, .location = kernel.location};
  std::ranges::copy_if(kernel.params, std::back_inserter(prepare.params), [&](const Param& param) {
    return param.buffer != nullptr ? constants.contains(param.buffer) : !changes(param.variable);
  });
  Block rest;
  std::vector<const Buffer*> filled;
  for (std::size_t at = 0; at < moves.size(); ++at) {
    if (const auto* local = kernel.body[at].as<Local>(); local != nullptr && known.contains(local->buffer)) {
      filled.push_back(local->buffer);
    } else {
      (moves[at] ? prepare.body : rest).push_back(kernel.body[at]);
    }
  }

  const BufferSet needed = buffers_read(rest);
  Substitution as_outputs(context);
  Substitution as_inputs(context);
  for (const Buffer* local : filled) {
    if (!needed.contains(local)) {
      prepare.body.insert(prepare.body.begin(), {Local{local}, kernel.location});
      continue;
    }
    const std::string name = free_name(schedule_name(local->name), kernel.params, prepare.params);
    const Buffer* output = context.buffer({name, local->type, BufferKind::Out, local->extents});
    const Buffer* input = context.buffer({name, local->type, BufferKind::In, local->extents});
    as_outputs.replace(local, prepare.params.emplace_back(Param{.buffer = output}).buffer);
    as_inputs.replace(local, kernel.params.emplace_back(Param{.buffer = input}).buffer);
  }
  std::erase_if(kernel.params,
                [&](const Param& param) { return constants.contains(param.buffer) && !needed.contains(param.buffer); });
  prepare.body = as_outputs(prepare.body);
  kernel.body = as_inputs(rest);
  return prepare;
}

}  // namespace lanewise::ir
