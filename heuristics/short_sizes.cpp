// A short run-time size costs most as an inner loop's length, a stride or a divisor: only a constant there lets loops
// be unrolled or collapsed, and accesses be shuffled. Elsewhere it stays open, so that one version serves more calls.

#include "heuristics/short_sizes.h"

#include <algorithm>

#include "ir/analysis/walk.h"
#include "ir/transform/specialize.h"

namespace lanewise::heuristics {
namespace {

using ir::Expr;
using ir::For;
using ir::Op;

/// A wider stride is read lane by lane even if it is known.
constexpr std::int64_t kMaxStride = 8;

class SizeFinder {
 public:
  std::vector<ir::Step> take() { return std::move(steps_); }

  /// `window` has the bounds of the loops just around `block`, up to other statements. `is_inside` tells that there
  /// are loops beyond those.
  void visit(const ir::Block& block, const std::vector<Expr>& window, bool is_inside) {
    for (const ir::Stmt& stmt : block) {
      const auto* loop = stmt.as<For>();
      const bool continues = loop != nullptr && block.size() == 1;
      const bool has_outer = is_inside || (!continues && !window.empty());
      if (loop == nullptr) {
        for (const ir::Block* inner : blocks_of(stmt)) visit(*inner, {}, has_outer);
        continue;
      }
      std::vector<Expr> bounds = continues ? window : std::vector<Expr>{};
      bounds.insert(bounds.end(), {loop->begin, loop->end});
      if (ir::contains<For>(loop->body)) {
        visit(loop->body, bounds, has_outer);
        continue;
      }
      if (is_inside || !window.empty()) fix({loop->begin, loop->end}, ir::kMaxFixedSize, "an inner loop's length");
      if (has_outer) fix(bounds, ir::kMaxFixedSize, "an inner loop's length");
      visit_indices(*loop);
    }
  }

 private:
  void visit_indices(const For& loop) {
    const ir::Dependence changes(loop.variable);
    for_each_node(loop.body, [&](Expr node) {
      if (node->type != ir::Type::I64 || node->arity != 2 || !is_index_like(node)) return;
      Expr a = node->operand(0);
      Expr b = node->operand(1);
      if (node->op == Op::Mul && changes(a) != changes(b)) fix({changes(a) ? b : a}, kMaxStride, "a stride");
      if (is_integer_division(node->op) && changes(a)) fix({b}, ir::kMaxFixedSize, "a divisor");
    });
  }

  /// Fixes the sizes in `exprs`, if that makes them constants and each has a hint of at most `most`.
  void fix(const std::vector<Expr>& exprs, std::int64_t most, const char* use) {
    std::vector<Expr> sizes;
    std::unordered_set<Expr> seen;
    for (Expr expr : exprs) {
      if ((expr->sources & ~ir::kFromSizes) != 0) return;
      for_each_node(expr, seen, [&](Expr node) {
        if (node->role == ir::Role::Size) sizes.push_back(node);
      });
    }
    if (!std::ranges::all_of(sizes, [&](Expr size) { return size->hint > 0 && size->hint <= most; })) return;
    for (Expr size : sizes) {
      ir::Step step{.verb = "specialize",
                    .subjects = {ir::schedule_name(size->name)},
                    .reason = std::string("it is short, and ") + use};
      step.with("at", size->hint);
      if (std::ranges::count(steps_, step) == 0) steps_.push_back(std::move(step));
    }
  }

  std::vector<ir::Step> steps_;
};

}  // namespace

std::vector<ir::Step> fix_short_sizes(const ir::Block& body) {
  SizeFinder finder;
  finder.visit(body, {}, false);
  return finder.take();
}

}  // namespace lanewise::heuristics
