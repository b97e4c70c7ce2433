#include "ir/transform/row_uses.h"

#include "ir/analysis/lane_shape.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

/// How a value depends on the outer loop.
struct Reach {
  Expr row = nullptr;     ///< Only through this index, in the offsets of its loads.
  bool is_mixed = false;  ///< In some other way.
};

class RowUseFinder {
 public:
  RowUseFinder(Facts& facts, const For& outer, const For& inner)
      : context_(facts.context()),
        facts_(facts),
        across_(Dependence::on_loop(outer)),
        along_(inner.variable),
        found_{.any_row = context_.variable("row", Type::I64, Role::Loop)} {
    across_.remove(inner.variable);
  }

  RowUses find(const Block& body) {
    for (const Stmt& stmt : body) {
      // The load of a `Let` stays where it is, since its buffer changes.
      const auto* let = stmt.as<Let>();
      if (!blocks_of(stmt).empty() || (let != nullptr && load_of(*let) != nullptr)) continue;
      for (Expr expr : exprs_of(stmt)) collect(expr);
    }
    if (!found_.uses.empty()) bound_rows();
    return std::move(found_);
  }

 private:
  Reach reach(Expr expr) {
    if (!across_(expr)) return {};
    if (const auto found = reaches_.find(expr); found != reaches_.end()) return found->second;
    Reach all{.is_mixed = expr->arity == 0 || expr->op == Op::If};
    const auto join = [&](const Reach& part) {
      all.is_mixed =
          all.is_mixed || part.is_mixed || (all.row != nullptr && part.row != nullptr && all.row != part.row);
      if (part.row != nullptr) all.row = part.row;
    };
    if (expr->op == Op::Load) {
      for (const Term& term : facts_.polynomial(expr->operand(0)).terms()) {
        for (Expr atom : term.atoms()) {
          if (across_(atom)) join({atom, !is_index_like(atom) || along_(atom)});
        }
      }
      all.is_mixed = all.is_mixed || all.row == nullptr;
    } else {
      for (Expr operand : expr->operands()) join(reach(operand));
    }
    return reaches_[expr] = all;
  }

  /// Finds the largest values that depend on one row.
  void collect(Expr expr) {
    if (!across_(expr) || !along_(expr) || expr->op == Op::If || !seen_.insert(expr).second) return;
    const auto [row, is_mixed] = reach(expr);
    if (is_mixed) {
      for (Expr operand : expr->operands()) collect(operand);
    } else if (const int loads = irregular_loads(expr); loads > 0) {
      found_.uses.push_back({expr, row, for_any_row(expr, row), loads});
    }
  }

  void bound_rows() {
    constexpr std::int64_t kFar = 1 << 24;
    Interval rows = facts_.range(found_.uses[0].row);
    for (const RowUses::Use& use : found_.uses) rows = unite(rows, facts_.range(use.row));
    const auto is_natural = [&](const RowUses::Use& use) {
      return facts_.proves_at_most(context_.integer(0), use.row);
    };
    if (rows.low < 0 && std::ranges::all_of(found_.uses, is_natural)) rows.low = 0;
    if (rows.low < -kFar || rows.low > kFar) return;
    found_.first_row = rows.low;
    if (rows.high <= kFar) {
      found_.last_row = rows.high;
      return;
    }
    // Otherwise a row may be clamped to a size.
    for (const RowUses::Use& clamped : found_.uses) {
      if (clamped.row->op != Op::Min) continue;
      for (Expr limit : clamped.row->operands()) {
        const auto is_within = [&](const RowUses::Use& use) { return facts_.proves_at_most(use.row, limit); };
        if (limit->sources == kFromSizes && facts_.is_small(facts_.polynomial(limit)) &&
            std::ranges::all_of(found_.uses, is_within))
          found_.last_row = facts_.polynomial(limit);
      }
    }
  }

  Expr for_any_row(Expr value, Expr row) {
    Substitution any_row(context_);
    std::unordered_set<Expr> seen;
    // Only whole offsets are replaced, since one row's index may be a part of another's.
    for_each_node(value, seen, [&](Expr node) {
      if (node->op != Op::Load || !across_(node)) return;
      Expr offset = facts_.algebra().expr(facts_.polynomial(node->operand(0)));
      offset = Substitution(context_).replace(row, found_.any_row)(offset);
      any_row.replace(node, context_.load(node->buffer, facts_.algebra().expr(facts_.polynomial(offset))));
    });
    return any_row(value);
  }

  int irregular_loads(Expr value) {
    int count = 0;
    std::unordered_set<Expr> seen;
    for_each_node(value, seen, [&](Expr node) {
      if (node->op != Op::Load) return;
      const auto bends = [&](Expr atom) { return atom->arity > 0 && along_(atom); };
      count += facts_.polynomial(node->operand(0)).partition(bends).first.is_zero() ? 0 : 1;
    });
    return count;
  }

  Context& context_;
  Facts& facts_;
  Dependence across_;
  Dependence along_;
  RowUses found_;
  std::unordered_map<Expr, Reach> reaches_;
  std::unordered_set<Expr> seen_;
};

}  // namespace

RowUses find_row_uses(Facts& facts, const For& outer, const For& inner) {
  const Facts::Scope in_outer(facts, outer);
  const Facts::Scope in_inner(facts, inner);
  return RowUseFinder(facts, outer, inner).find(inner.body);
}

}  // namespace lanewise::ir
