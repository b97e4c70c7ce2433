#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/stmt.h"

namespace lanewise::ir {

/// The expressions that a statement itself evaluates, in order.
std::vector<Expr> exprs_of(const Stmt& stmt);
/// Replaces each of them.
void map_exprs(Stmt& stmt, const std::function<Expr(Expr)>& function);
std::vector<const Block*> blocks_of(const Stmt& stmt);
std::vector<Block*> blocks_of(Stmt& stmt);
/// The variables that a statement binds for the rest of its block. A loop's own is not among them.
std::vector<Expr> variables_bound_by(const Stmt& stmt);

/// Visits every statement at any depth, parents first.
void for_each_stmt(const Block& block, const std::function<void(const Stmt&)>& visit);
/// Whether a statement at any depth satisfies `test`.
bool any_stmt(const Block& block, const std::function<bool(const Stmt&)>& test);
/// Visits once each node that the block evaluates, operands first.
void for_each_node(const Block& block, const std::function<void(Expr)>& visit);
void for_each_node(Expr expr, std::unordered_set<Expr>& seen, const std::function<void(Expr)>& visit);

template <class Kind>
bool contains(const Block& block) {
  return any_stmt(block, [](const Stmt& stmt) { return stmt.as<Kind>() != nullptr; });
}

/// The loop that is all of `block`, or null.
inline const For* sole_loop(const Block& block) { return block.size() == 1 ? block.front().as<For>() : nullptr; }

/// A measure of how much code a block becomes.
std::size_t node_count(const Block& block);

using BufferSet = std::unordered_set<const Buffer*>;
BufferSet buffers_read(const Block& block);
BufferSet buffers_written(const Block& block);
/// Those that it writes or declares.
BufferSet buffers_changed(const Block& block);

/// Tells whether expressions hold any of a set of variables.
class Dependence {
 public:
  Dependence() = default;
  explicit Dependence(Expr variable) { add(variable); }
  /// All that a loop binds: its own variable, and those of its body.
  static Dependence on_loop(const For& loop);

  /// Only for a variable that no expression asked about so far holds.
  void add(Expr variable);
  /// The same for every variable that is bound within `block`, those of its loops included.
  void add_bound_in(const Block& block);
  void remove(Expr variable) { known_.erase(variable); }
  bool operator()(Expr expr) const;

 private:
  std::uint64_t filter_ = 0;
  mutable std::unordered_map<Expr, bool> known_;
};

}  // namespace lanewise::ir
