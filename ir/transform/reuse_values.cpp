// A softmax as people write it takes `exp` of each element twice: for the sum, and for the result.

#include "ir/transform/tables.h"

namespace lanewise::ir {
namespace {

/// Shorter rows gain more from `stagger_rows` or an outer vector dimension, which a local would rule out.
constexpr double kLeastVectors = 4;
/// Each value that one loop keeps for another takes a row of scratch memory on each thread.
constexpr std::size_t kMaxKept = 32;

/// The innermost loop that is all of the statement, if it walks a long row in order.
For* row_pass(Workspace& workspace, Stmt& stmt) {
  auto* fold = stmt.as<Fold>();
  For* loop = fold != nullptr && fold->body.size() == 1 ? fold->body[0].as<For>() : stmt.as<For>();
  if (loop == nullptr || as_integer(loop->begin) != 0 || contains<For>(loop->body)) return nullptr;
  const int lanes = workspace.lanes(*loop);
  if (typical_trips(workspace.facts, *loop) < kLeastVectors * lanes || !can_tabulate(workspace, {*loop}))
    return nullptr;
  const Work turn = estimate_turn(workspace.facts, *loop, lanes, workspace.options.prices);
  return turn.math_calls > 0 && turn.non_contiguous == 0 ? loop : nullptr;
}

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
Block pass_on(Workspace& workspace, For& earlier, For& later, const Place& place) {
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
    locals.push_back({Local{row}, place});
    earlier.body.push_back({Store{row, earlier.variable, as_earlier(value)}, place});
    Expr kept = context.variable(name, value->type, Role::Value);
    body.push_back({Let{kept, context.load(row, later.variable)}, place});
    from_locals.replace(value, kept);
    return false;
  });
  if (locals.empty()) return {};
  append(body, from_locals(later.body));
  later.body = std::move(body);
  assume_table_is_small(workspace, earlier.end);
  workspace.remark(place, "a costly value is kept from an earlier loop, and not computed again");
  return locals;
}

}  // namespace

Block reuse_values(Workspace& workspace, const Block& body) {
  return rewrite_loops_upward(workspace, body, [&](For rows, const Place& place) -> std::optional<Block> {
    if (rows.body.size() < 2 || !contains<For>(rows.body)) return std::nullopt;
    Block locals;
    {
      const Facts::Scope scope(workspace.facts, rows);
      For* earlier = nullptr;
      for (Stmt& stmt : rows.body) {
        For* later = row_pass(workspace, stmt);
        if (later == nullptr) continue;
        if (earlier != nullptr && earlier->end == later->end)
          append(locals, pass_on(workspace, *earlier, *later, stmt.place));
        earlier = later;
      }
    }
    if (locals.empty()) return std::nullopt;
    rows.body.insert(rows.body.begin(), locals.begin(), locals.end());
    return Block{{std::move(rows), place}};
  });
}

}  // namespace lanewise::ir
