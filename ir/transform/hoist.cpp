#include <algorithm>

#include "ir/transform/rewrite.h"
#include "ir/transform/speculation.h"

namespace lanewise::ir {
namespace {

class Hoister {
 public:
  Hoister(Workspace& workspace, const For& loop)
      : context_(workspace.context),
        facts_(workspace.facts),
        loop_(loop),
        speculation_(workspace.facts),
        changes_(loop.variable),
        written_(buffers_written(loop.body)),
        runs_(workspace.facts.proves_at_most(loop.begin, loop.end, 1) ? context_.boolean(true)
                                                                      : context_.make(Op::Lt, {loop.begin, loop.end})) {
  }

  /// The statement as it would stand ahead of the loop, if it can; each of the body's must be offered in turn.
  std::optional<Stmt> lift(const Stmt& stmt) {
    if (!after_break_ && can_move(stmt)) return guarded(stmt);
    if (const auto* check = stmt.as<Check>(); check != nullptr && !after_break_) {
      if (auto at_ends = over_whole_range(*check)) return guarded({std::move(*at_ends), stmt.location});
    }
    after_break_ = after_break_ || stmt.as<Break>() != nullptr;
    for (Expr variable : variables_bound_by(stmt)) changes_.add(variable);
    if (const auto* local = stmt.as<Local>()) written_.insert(local->buffer);
    after_check_ = after_check_ || guards_accesses(stmt);
    return std::nullopt;
  }

 private:
  bool can_move(const Stmt& stmt) {
    const auto* let = stmt.as<Let>();
    const auto* check = stmt.as<Check>();
    Expr load = let != nullptr ? load_of(*let) : nullptr;
    if (check == nullptr && (load == nullptr ? !is_bound_from_data(stmt) : written_.contains(load->buffer)))
      return false;
    // Under a guard, a check on the sizes would no longer tell the loop's body anything.
    if (check != nullptr && !is_true(runs_) && is_fixed_at_entry(check->condition)) return false;
    return std::ranges::all_of(exprs_of(stmt), [&](Expr expr) {
      if (changes_(expr)) return false;
      // Only a load itself can be guarded against a loop that does not run.
      const bool loads_are_guarded =
          is_true(runs_) || (load != nullptr && (load->operand(0)->sources & kFromLoads) == 0 && let->value == load);
      return (loads_are_guarded && !after_check_) || speculation_.is_safe(expr);
    });
  }

  bool is_bound_from_data(const Stmt& stmt) const {
    const auto* let = stmt.as<Let>();
    return let != nullptr && let->value->type == Type::I64 && (let->value->sources & kFromLoads) != 0 &&
           std::ranges::none_of(buffers_read({stmt}), [&](const Buffer* buffer) { return written_.contains(buffer); });
  }

  /// For bounds from data, which no test of the sizes can cover: an offset that moves steadily is inside its buffer
  /// if its first and last values are.
  std::optional<Check> over_whole_range(Check check) {
    if (check.kind != CheckKind::Bounds || check.value == nullptr || has_break(loop_)) return std::nullopt;
    if (is_index_like(loop_.begin) && is_index_like(loop_.end)) return std::nullopt;
    if ((check.condition->sources & kFromLoads) != 0 || (check.value->sources & kFromLoads) != 0) return std::nullopt;
    if (check.limit == nullptr || !is_fixed_at_entry(check.limit)) return std::nullopt;
    {
      const Facts::Scope scope(facts_, loop_);
      const auto is_steady = [&](Expr side) {
        const auto [slope, rest] = facts_.polynomial(side).split(loop_.variable);
        return slope.partition(changes_).first.is_zero() && rest.partition(changes_).first.is_zero() &&
               facts_.is_exact(facts_.polynomial(side));
      };
      const auto is_monotonic = [&](Expr part) {
        return part->op >= Op::Lt && part->op <= Op::Ge && part->operand(0)->type == Type::I64 &&
               std::ranges::all_of(part->operands(), is_steady);
      };
      if (!is_steady(check.value) || !std::ranges::all_of(flatten(Op::And, check.condition), is_monotonic))
        return std::nullopt;
    }
    Algebra& algebra = facts_.algebra();
    Substitution first(context_);
    Substitution last(context_);
    first.replace(loop_.variable, loop_.begin);
    last.replace(loop_.variable, context_.make(Op::Sub, {loop_.end, context_.integer(1)}));
    check.value = context_.make(Op::Select, {first(check.condition), last(check.value), first(check.value)});
    check.condition = algebra.both(first(check.condition), last(check.condition));
    return check;
  }

  Stmt guarded(Stmt stmt) const {
    if (is_true(runs_)) return stmt;
    if (auto* check = stmt.as<Check>())
      check->condition = context_.make(Op::Or, {context_.make(Op::Not, {runs_}), check->condition});
    if (auto* let = stmt.as<Let>(); let != nullptr && let->value->op == Op::Load) {
      let->value = context_.make(Op::If, {runs_, let->value, context_.constant(let->value->type, 0)});
    }
    return stmt;
  }

  Context& context_;
  Facts& facts_;
  const For& loop_;
  Speculation speculation_;
  Dependence changes_;
  BufferSet written_;
  Expr runs_;
  bool after_check_ = false;
  bool after_break_ = false;
};

}  // namespace

Block hoist(Workspace& workspace, const Block& body) {
  return rewrite_loops_upward(workspace, body, [&](const For& loop, const Location& location) -> std::optional<Block> {
    Hoister hoister(workspace, loop);
    Block ahead;
    For rest{loop.variable, loop.begin, loop.end, {}};
    for (const Stmt& stmt : loop.body) {
      const auto lifted = hoister.lift(stmt);
      if (lifted && stmt.as<Check>() != nullptr)
        workspace.remark(stmt.location, "a check moved out of the loop over " + loop.variable->name);
      (lifted ? ahead : rest.body).push_back(lifted.value_or(stmt));
    }
    if (ahead.empty()) return std::nullopt;
    ahead.push_back({std::move(rest), location});
    return ahead;
  });
}

}  // namespace lanewise::ir
