#include "ir/analysis/walk.h"

#include <algorithm>

namespace lanewise::ir {
namespace {

/// Calls `visit` on a reference to each expression of a constant or mutable statement.
template <class Statement, class Visit>
void visit_exprs(Statement& stmt, Visit&& visit) {
  const auto each = [&](auto&... exprs) { ((exprs != nullptr ? visit(exprs) : void()), ...); };
  if (auto* let = stmt.template as<Let>()) each(let->value);
  if (auto* store = stmt.template as<Store>()) each(store->offset, store->value);
  if (auto* check = stmt.template as<Check>()) each(check->condition, check->value, check->limit);
  if (auto* loop = stmt.template as<For>()) each(loop->begin, loop->end);
  if (auto* branch = stmt.template as<If>()) each(branch->condition, branch->then_value, branch->else_value);
  if (auto* exit = stmt.template as<Break>()) each(exit->condition);
  if (auto* scan = stmt.template as<Scan>()) {
    for (auto& value : scan->values) visit(value);
  }
  if (auto* accumulate = stmt.template as<Accumulate>()) {
    for (auto& operand : accumulate->operands) visit(operand);
  }
}

template <class Result, class Statement>
Result children(Statement& stmt) {
  if (auto* loop = stmt.template as<For>()) return {&loop->body};
  if (auto* fold = stmt.template as<Fold>()) return {&fold->body};
  if (auto* branch = stmt.template as<If>()) return {&branch->then_body, &branch->else_body};
  return {};
}

}  // namespace

std::vector<Expr> exprs_of(const Stmt& stmt) {
  std::vector<Expr> exprs;
  visit_exprs(stmt, [&](Expr expr) { exprs.push_back(expr); });
  return exprs;
}

void map_exprs(Stmt& stmt, const std::function<Expr(Expr)>& function) {
  visit_exprs(stmt, [&](Expr& expr) { expr = function(expr); });
}

std::vector<const Block*> blocks_of(const Stmt& stmt) { return children<std::vector<const Block*>>(stmt); }

std::vector<Block*> blocks_of(Stmt& stmt) { return children<std::vector<Block*>>(stmt); }

std::vector<Expr> variables_bound_by(const Stmt& stmt) {
  if (const auto* let = stmt.as<Let>()) return {let->variable};
  if (const auto* branch = stmt.as<If>(); branch != nullptr && branch->result != nullptr) return {branch->result};
  if (const auto* scan = stmt.as<Scan>()) return scan->results;
  std::vector<Expr> results;
  if (const auto* fold = stmt.as<Fold>()) {
    for (const Reduction& reduction : fold->reductions)
      results.insert(results.end(), reduction.results.begin(), reduction.results.end());
  }
  return results;
}

void for_each_stmt(const Block& block, const std::function<void(const Stmt&)>& visit) {
  for (const Stmt& stmt : block) {
    visit(stmt);
    for (const Block* inner : blocks_of(stmt)) for_each_stmt(*inner, visit);
  }
}

bool any_stmt(const Block& block, const std::function<bool(const Stmt&)>& test) {
  return std::ranges::any_of(block, [&](const Stmt& stmt) {
    return test(stmt) ||
           std::ranges::any_of(blocks_of(stmt), [&](const Block* inner) { return any_stmt(*inner, test); });
  });
}

void for_each_node(Expr expr, std::unordered_set<Expr>& seen, const std::function<void(Expr)>& visit) {
  if (!seen.insert(expr).second) return;
  for (Expr operand : expr->operands()) for_each_node(operand, seen, visit);
  visit(expr);
}

void for_each_node(const Block& block, const std::function<void(Expr)>& visit) {
  std::unordered_set<Expr> seen;
  for_each_stmt(block,
                [&](const Stmt& stmt) { visit_exprs(stmt, [&](Expr expr) { for_each_node(expr, seen, visit); }); });
}

std::size_t node_count(const Block& block) {
  std::size_t count = 0;
  std::unordered_set<Expr> seen;
  for (const Stmt& stmt : block) {
    ++count;
    visit_exprs(stmt,
                [&](Expr expr) { for_each_node(expr, seen, [&](Expr node) { count += node->arity > 0 ? 1 : 0; }); });
    for (const Block* inner : blocks_of(stmt)) count += node_count(*inner);
  }
  return count;
}

BufferSet buffers_read(const Block& block) {
  BufferSet buffers;
  for_each_node(block, [&](Expr node) {
    if (node->op == Op::Load) buffers.insert(node->buffer);
  });
  return buffers;
}

BufferSet buffers_written(const Block& block) {
  BufferSet buffers;
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) buffers.insert(store->buffer);
  });
  return buffers;
}

BufferSet buffers_changed(const Block& block) {
  BufferSet buffers = buffers_written(block);
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (const auto* local = stmt.as<Local>()) buffers.insert(local->buffer);
  });
  return buffers;
}

Dependence Dependence::on_loop(const For& loop) {
  Dependence dependence(loop.variable);
  dependence.add_bound_in(loop.body);
  return dependence;
}

void Dependence::add(Expr variable) {
  filter_ |= variable->variable_filter;
  known_[variable] = true;
}

void Dependence::add_bound_in(const Block& block) {
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) add(loop->variable);
    for (Expr variable : variables_bound_by(stmt)) add(variable);
  });
}

bool Dependence::operator()(Expr expr) const {
  if ((expr->variable_filter & filter_) == 0) return false;
  if (const auto found = known_.find(expr); found != known_.end()) return found->second;
  const bool depends = std::ranges::any_of(expr->operands(), [&](Expr operand) { return (*this)(operand); });
  return known_[expr] = depends;
}

}  // namespace lanewise::ir
