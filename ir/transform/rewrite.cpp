#include "ir/transform/rewrite.h"

#include <iterator>
#include <ranges>

namespace lanewise::ir {
namespace {

/// Rewrites each block of a statement, under the facts that hold in it.
Block offer(Stmt stmt, const LoopRewrite& rewrite) {
  const auto* loop = stmt.as<For>();
  if (auto replacement = loop != nullptr ? rewrite(*loop, stmt.location) : std::nullopt) return std::move(*replacement);
  Block unchanged;
  unchanged.push_back(std::move(stmt));
  return unchanged;
}

}  // namespace

Substitution& Substitution::replace(Expr from, Expr to) {
  exprs_[from] = to;
  return *this;
}

Substitution& Substitution::replace(const Buffer* from, const Buffer* to) {
  buffers_[from] = to;
  return *this;
}

const Buffer* Substitution::replaced(const Buffer* buffer) const {
  const auto found = buffers_.find(buffer);
  return found == buffers_.end() ? buffer : found->second;
}

Expr Substitution::operator()(Expr expr) {
  if (const auto found = exprs_.find(expr); found != exprs_.end()) return found->second;
  if (expr->arity == 0) return expr;
  std::array<Expr, 4> operands{};
  std::ranges::transform(expr->operands(), operands.begin(), [&](Expr operand) { return (*this)(operand); });
  // `Op::If` guards loads only, and the value that replaces one needs no guard.
  const bool is_unguarded = expr->op == Op::If && operands[1]->op != Op::Load;
  Expr result = expr->op == Op::Load ? context_.load(replaced(expr->buffer), operands[0])
                : is_unguarded       ? context_.make(Op::Select, {operands[0], operands[1], operands[2]})
                                     : context_.rebuild(expr, {operands.data(), expr->arity});
  return exprs_[expr] = inherit(result, expr);
}

Expr Substitution::renew(Expr variable) { return exprs_[variable] = variable_like(context_, variable); }

Block Substitution::operator()(const Block& block) {
  Block copy;
  for (const Stmt& original : block) {
    Stmt& stmt = copy.emplace_back(original);
    map_exprs(stmt, [&](Expr expr) { return (*this)(expr); });
    if (auto* let = stmt.as<Let>()) let->variable = renew(let->variable);
    if (auto* loop = stmt.as<For>()) loop->variable = renew(loop->variable);
    if (auto* store = stmt.as<Store>()) store->buffer = replaced(store->buffer);
    if (auto* accumulate = stmt.as<Accumulate>()) accumulate->target = (*this)(accumulate->target);
    if (auto* local = stmt.as<Local>()) {
      const Buffer* fresh = context_.buffer(*local->buffer);
      buffers_[std::exchange(local->buffer, fresh)] = fresh;
    }
    if (auto* scan = stmt.as<Scan>()) {
      for (Expr& result : scan->results) result = renew(result);
    }
    if (auto* fold = stmt.as<Fold>()) {
      for (Reduction& reduction : fold->reductions) {
        for (Expr& result : reduction.results) result = renew(result);
      }
    }
    for (Block* inner : blocks_of(stmt)) *inner = (*this)(*inner);
  }
  return copy;
}

Expr inherit(Expr replacement, Expr original) {
  if (replacement->arity == 0) return replacement;
  if (replacement->name.empty()) replacement->name = original->name;
  if (replacement->line == 0) replacement->line = original->line;
  return replacement;
}

Expr variable_like(Context& context, Expr variable) {
  Expr copy = context.variable(variable->name, variable->type, variable->role);
  copy->label = variable->label;
  copy->is_ordered = variable->is_ordered;
  copy->hint = variable->hint;
  return copy;
}

Stmt copy_loop(Context& context, const For& loop, Expr begin, Expr end, const Location& location) {
  Expr variable = variable_like(context, loop.variable);
  return {For{variable, begin, end, Substitution(context).replace(loop.variable, variable)(loop.body)}, location};
}

Stmt unless_empty(Context& context, const For& loop, Block body, const Location& location) {
  return {If{.condition = context.make(Op::Lt, {loop.begin, loop.end}), .then_body = std::move(body)}, location};
}

std::vector<const For*> rectangular_nest(const For& outermost) {
  std::vector<const For*> nest{&outermost};
  const Dependence changes = Dependence::on_loop(outermost);
  while (const For* inner = sole_loop(nest.back()->body)) {
    if (changes(inner->begin) || changes(inner->end)) return {};
    nest.push_back(inner);
  }
  return contains<For>(nest.back()->body) ? std::vector<const For*>{} : nest;
}

Block nested_in(const std::vector<const For*>& loops, Block body, const Location& location) {
  for (const For* loop : loops | std::views::reverse)
    body = {{For{loop->variable, loop->begin, loop->end, std::move(body)}, location}};
  return body;
}

void append(Block& block, Block more) {
  block.insert(block.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

void rewrite_inside(Facts& facts, Stmt& stmt, const std::function<Block(const Block&)>& rewrite) {
  if (auto* loop = stmt.as<For>()) {
    const Facts::Scope scope(facts, *loop);
    loop->body = rewrite(loop->body);
  } else if (auto* branch = stmt.as<If>()) {
    for (const bool truth : {true, false}) {
      const Facts::Scope scope(facts, branch->condition, truth);
      Block& side = truth ? branch->then_body : branch->else_body;
      side = rewrite(side);
    }
  } else if (auto* fold = stmt.as<Fold>()) {
    const Facts::Scope scope(facts);
    fold->body = rewrite(fold->body);
  }
  facts.learn(stmt);
}

Block rewrite_loops_upward(Workspace& workspace, const Block& block, const LoopRewrite& rewrite) {
  const Facts::Scope scope(workspace.facts);
  Block result;
  for (Stmt stmt : block) {
    rewrite_inside(workspace.facts, stmt,
                   [&](const Block& inner) { return rewrite_loops_upward(workspace, inner, rewrite); });
    append(result, offer(std::move(stmt), rewrite));
  }
  return result;
}

Block rewrite_loops_downward(Workspace& workspace, const Block& block, const LoopRewrite& rewrite) {
  const Facts::Scope scope(workspace.facts);
  Block result;
  for (const Stmt& original : block) {
    for (Stmt& stmt : offer(original, rewrite)) {
      rewrite_inside(workspace.facts, stmt,
                     [&](const Block& inner) { return rewrite_loops_downward(workspace, inner, rewrite); });
      result.push_back(std::move(stmt));
    }
  }
  return result;
}

}  // namespace lanewise::ir
