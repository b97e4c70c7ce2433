#include "vectorize/scopes.h"

#include <algorithm>
#include <ranges>

namespace lanewise::vectorize {

Block Scopes::close() {
  Block block = std::move(scopes_.back().block);
  scopes_.pop_back();
  return block;
}

Stmt Scopes::located(Stmt stmt) const {
  if (stmt.line == 0) stmt.line = origin_;
  return stmt;
}

void Scopes::add_at(std::size_t level, Stmt stmt) { scopes_[level].block.push_back(located(std::move(stmt))); }

void Scopes::add_all(Block block) {
  for (Stmt& stmt : block) add(std::move(stmt));
}

void Scopes::note_check_in_all() {
  for (OpenBlock& scope : scopes_) scope.has_check = true;
}

Value Scopes::declare(Value variable, std::size_t level) {
  if (variable->id >= levels_.size()) levels_.resize((2 * std::size_t{variable->id}) + 1);
  levels_[variable->id] = level;
  return variable;
}

std::size_t Scopes::level_of(Value value) const {
  if (value->op == Op::Variable) return levels_.at(value->id);
  std::size_t level = 0;
  for (Value operand : value->operands) level = std::max(level, level_of(operand));
  return level;
}

std::size_t Scopes::place_for(std::size_t level, bool loads) const {
  std::size_t position = innermost();
  for (std::size_t at = innermost(); at > level; --at) {
    const OpenBlock& scope = scopes_[at];
    if (scope.kind == ScopeKind::Function || (loads && (scope.kind == ScopeKind::Branch || scope.has_check))) break;
    if (scope.kind == ScopeKind::Loop) position = at - 1;
  }
  return position;
}

Value Scopes::find(ir::Expr expr, Form form) const {
  for (const OpenBlock& scope : scopes_ | std::views::reverse) {
    const auto& values = scope.values[static_cast<std::size_t>(form)];
    if (const auto found = values.find(expr); found != values.end()) return found->second;
  }
  return nullptr;
}

void Scopes::bind(ir::Expr variable, Form form, Value value) {
  scopes_.back().values[static_cast<std::size_t>(form)][variable] = value;
}

void Scopes::remember(ir::Expr expr, Form form, Value value) {
  // A loop's body adds no fact about what the loop does not change, unless it checks something. Its lanes do differ
  // from those of the loop's other bodies.
  std::size_t at = innermost();
  if (form != Form::Vector && scopes_[at].kind == ScopeKind::Loop && !scopes_[at].has_check && at > level_of(value))
    --at;
  scopes_[at].values[static_cast<std::size_t>(form)][expr] = value;
}

}  // namespace lanewise::vectorize
