#include "codegen/scopes.h"

#include <ranges>

namespace lanewise::codegen {

void Scopes::open(ScopeKind kind) { scopes_.push_back({.kind = kind}); }

Lines Scopes::close() {
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  for (std::string& name : scope.names) {
    if (scope.kind == ScopeKind::Preamble) {
      scopes_.back().names.push_back(std::move(name));
    } else {
      names_.release(name);
    }
  }
  return std::move(scope.lines);
}

void Scopes::add_at(std::size_t level, Line line) {
  if (line.origin == 0 && !line.text.empty()) line.origin = origin_;
  scopes_[level].lines.push_back(std::move(line));
}

void Scopes::add_all(Lines lines) {
  for (Line& line : lines) add(std::move(line));
}

std::string Scopes::name_at(std::size_t level, std::string_view wish) {
  // A name for an outer scope is declared ahead of inner blocks that have closed already, and must not be hidden there.
  return scopes_[level].names.emplace_back(names_.take(wish, level != innermost()));
}

std::size_t Scopes::place_for(std::size_t level, bool loads) const {
  std::size_t place = innermost();
  for (std::size_t at = innermost(); at > level; --at) {
    const Scope& scope = scopes_[at];
    if (scope.kind == ScopeKind::Function || (loads && (scope.kind == ScopeKind::Branch || scope.has_check))) break;
    if (scope.kind == ScopeKind::Loop) place = at - 1;
  }
  return place;
}

const Value* Scopes::find(ir::Expr expr, Form form) const {
  for (const Scope& scope : scopes_ | std::views::reverse) {
    const auto& values = scope.values[static_cast<std::size_t>(form)];
    if (const auto found = values.find(expr); found != values.end()) return &found->second;
  }
  return nullptr;
}

void Scopes::bind(ir::Expr variable, Form form, Value value) {
  scopes_[value.level].values[static_cast<std::size_t>(form)][variable] = std::move(value);
}

void Scopes::remember(ir::Expr expr, Form form, Value value) {
  // A loop's body adds no fact about what the loop does not change, unless it checks something. Its lanes do differ
  // from those of the loop's other bodies.
  std::size_t at = innermost();
  if (form != Form::Vector && at > value.level && scopes_[at].kind == ScopeKind::Loop && !scopes_[at].has_check) --at;
  scopes_[at].values[static_cast<std::size_t>(form)][expr] = std::move(value);
}

}  // namespace lanewise::codegen
