// stage values_in j.2 from j.1
//
//   for j < m { total = reduce_sum(exp(x[j])) }        for j < m { kept[j] = exp(x[j]); total = reduce_sum(kept[j]) }
//   for j < m { y[j] = exp(x[j]) / total }       =>    for j < m { y[j] = kept[j] / total }
//
// It takes the largest values that both loops compute with a math function.

#include <fmt/core.h>

#include "ir/transform/tables.h"

namespace lanewise::ir {
namespace {

/// Each value that one loop keeps for another takes a row of scratch memory on each thread.
constexpr std::size_t kMaxKept = 32;

/// Visits the values that every iteration computes, parents first, and the operands of those that `visit` asks for.
void walk_values(const For& loop, const std::function<bool(Expr)>& visit) {
  const Dependence changes(loop.variable);
  std::unordered_set<Expr> seen;
  const std::function<void(Expr)> walk = [&](Expr node) {
    if (node->op == Op::If || node->op == Op::Load || !changes(node) || !seen.insert(node).second) return;
    if (visit(node)) std::ranges::for_each(node->operands(), walk);
  };
  for (const Stmt& stmt : loop.body) std::ranges::for_each(exprs_of(stmt), walk);
}

/// The values of the loop that take a math function anew in each iteration.
std::unordered_set<Expr> costly_values(const For& loop) {
  const Dependence changes(loop.variable);
  std::unordered_set<Expr> costly;
  for_each_node(loop.body, [&](Expr node) {
    const bool inherits = std::ranges::any_of(node->operands(), [&](Expr operand) { return costly.contains(operand); });
    if (inherits || (!info(node->op).exact && changes(node))) costly.insert(node);
  });
  return costly;
}

/// Lets `later` read the costly values that `earlier` has computed too, and gives the locals that hold them.
Block pass_on(Workspace& workspace, For& earlier, For& later, const Location& location) {
  Context& context = workspace.context;
  std::unordered_set<Expr> computed;
  walk_values(earlier, [&](Expr value) { return computed.insert(value).second; });
  const std::unordered_set<Expr> costly = costly_values(later);
  Substitution as_earlier(context);
  as_earlier.replace(later.variable, earlier.variable);
  Block locals;
  Block body;
  Substitution from_locals(context);
  walk_values(later, [&](Expr value) {
    if (!computed.contains(as_earlier(value))) return true;
    if (!costly.contains(value) || locals.size() == kMaxKept) return false;
    const std::string name = value->name.empty() ? "kept" : value->name;
    const Buffer* row = context.buffer({name + "_row", value->type, BufferKind::Local, {earlier.end}});
    locals.push_back({Local{row}, location});
    earlier.body.push_back({Store{row, earlier.variable, as_earlier(value)}, location});
    Expr kept = context.variable(name, value->type, Role::Value);
    body.push_back({Let{kept, context.load(row, later.variable)}, location});
    from_locals.replace(value, kept);
    return false;
  });
  if (locals.empty()) return {};
  append(body, from_locals(later.body));
  later.body = std::move(body);
  assume_table_is_small(workspace, earlier.end);
  return locals;
}

/// Finds the block that holds both loops.
bool pass_on_within(Workspace& workspace, Block& block, const For& earlier, const For& later) {
  const auto first = std::ranges::find(block, &earlier, loop_of);
  const auto second = std::ranges::find(first, block.end(), &later, loop_of);
  if (first == second || second == block.end()) {
    return std::ranges::any_of(block, [&](Stmt& stmt) {
      return std::ranges::any_of(blocks_of(stmt),
                                 [&](Block* inner) { return pass_on_within(workspace, *inner, earlier, later); });
    });
  }
  const Block locals = pass_on(workspace, *loop_of(*first), *loop_of(*second), second->location);
  if (locals.empty()) throw IllegalStep("the loops share no value of a math function");
  block.insert(first, locals.begin(), locals.end());
  return true;
}

}  // namespace

For* loop_of(Stmt& stmt) {
  auto* fold = stmt.as<Fold>();
  return fold != nullptr && fold->body.size() == 1 ? fold->body[0].as<For>() : stmt.as<For>();
}

void stage_values_from(Workspace& workspace, Block& region, const Step& step) {
  const For& later = loop_named(workspace, region, step.values("values_in")[0]);
  const For& earlier = loop_named(workspace, region, step.values("from")[0]);
  const auto is_plain = [&](const For& loop) {
    return as_integer(loop.begin) == 0 && loop.end == later.end && !contains<For>(loop.body);
  };
  if (!is_plain(earlier) || !is_plain(later))
    throw IllegalStep("both loops must be innermost, and run from 0 to one end");
  if (!can_tabulate(workspace, {{later.variable, later.begin, later.end, {}}}))
    throw IllegalStep("the row may be too long to keep");
  if (!pass_on_within(workspace, region, earlier, later))
    throw IllegalStep(
        fmt::format("{} must come before {} in one block", step.values("from")[0], step.values("values_in")[0]));
}

}  // namespace lanewise::ir
