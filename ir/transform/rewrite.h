#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "ir/transform/workspace.h"

namespace lanewise::ir {

/// Replaces expressions and buffers.
class Substitution {
 public:
  explicit Substitution(Context& context) : context_(context) {}

  Substitution& replace(Expr from, Expr to);
  Substitution& replace(const Buffer* from, const Buffer* to);

  Expr operator()(Expr expr);
  /// The copy binds new variables and locals, so it can stand beside the original. Use it for one block only.
  Block operator()(const Block& block);

 private:
  Expr renew(Expr variable);
  const Buffer* replaced(const Buffer* buffer) const;

  Context& context_;
  std::unordered_map<Expr, Expr> exprs_;
  std::unordered_map<const Buffer*, const Buffer*> buffers_;
};

/// Gives a rewritten expression the name and line of the one that it stands for.
Expr inherit(Expr replacement, Expr original);

/// A new loop variable with the name, label and order of another.
Expr variable_like(Context& context, Expr variable);
/// `loop` over another range.
Stmt copy_loop(Context& context, const For& loop, Expr begin, Expr end, const Location& location);
/// `body`, run only if `loop` has iterations.
Stmt unless_empty(Context& context, const For& loop, Block body, const Location& location);

/// The loops from this one to an innermost one, if nothing stands between them and their ranges are independent.
std::vector<const For*> rectangular_nest(const For& outermost);
/// `body` inside loops with the variables and ranges of `loops`, outermost first.
Block nested_in(const std::vector<const For*>& loops, Block body, const Location& location);

void append(Block& block, Block more);

/// Replaces each block of the statement under the facts that hold in it, and then learns what the statement tells.
void rewrite_inside(Facts& facts, Stmt& stmt, const std::function<Block(const Block&)>& rewrite);

/// What stands for a loop, or nothing to keep it. It is called under the facts outside the loop.
using LoopRewrite = std::function<std::optional<Block>(const For&, const Location&)>;
/// Offers each loop after the loops within it.
Block rewrite_loops_upward(Workspace& workspace, const Block& block, const LoopRewrite& rewrite);
/// Offers each loop, and then the loops within it or within what stands for it.
Block rewrite_loops_downward(Workspace& workspace, const Block& block, const LoopRewrite& rewrite);

}  // namespace lanewise::ir
