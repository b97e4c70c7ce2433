// Simplifying statements.

#include <algorithm>
#include <ranges>

#include "ir/transform/rewrite.h"
#include "ir/transform/simplifier.h"

namespace lanewise::ir {
namespace {

/// A loop would take years to get here from a small beginning, so it may as well end here.
constexpr std::int64_t kNeverReached = std::int64_t{1} << 61;

class BlockSimplifier {
 public:
  explicit BlockSimplifier(Workspace& workspace)
      : context_(workspace.context), facts_(workspace.facts), uses_ranges_(workspace.options.uses_ranges) {}

  /// The caller opens a scope for the facts that the block adds.
  Block run(const Block& block) {
    Block result;
    Simplifier simplifier(facts_, &aliases_, uses_ranges_);
    for (const Stmt& stmt : block) add(stmt, simplifier, result);
    return result;
  }

 private:
  void add(const Stmt& original, Simplifier& simplifier, Block& result) {
    if (const auto* loop = original.as<For>()) return add_loop(*loop, original.location, simplifier, result);
    if (const auto* branch = original.as<If>()) return add_branch(*branch, original.location, simplifier, result);
    if (const auto* fold = original.as<Fold>()) {
      const Facts::Scope scope(facts_);
      result.push_back({Fold{fold->reductions, run(fold->body)}, original.location});
      return;
    }
    if (const auto* check = original.as<Check>(); check != nullptr && is_true(simplifier(check->condition))) return;
    Stmt stmt = original;
    map_exprs(stmt, [&](Expr expr) { return simplifier(expr); });
    if (const auto* let = stmt.as<Let>(); let != nullptr && let->value->arity == 0) {
      aliases_[let->variable] = let->value;
      return;
    }
    if (const auto* exit = stmt.as<Break>(); exit != nullptr && is_false(exit->condition)) return;
    if (auto* check = stmt.as<Check>(); check != nullptr && uses_ranges_) {
      check->condition = still_to_check(*check);
      if (is_true(check->condition)) return;
    }
    facts_.learn(stmt);
    result.push_back(std::move(stmt));
  }

  void add_loop(const For& original, const Location& location, Simplifier& simplifier, Block& result) {
    For loop{original.variable, simplifier(original.begin), simplifier(original.end), {}, original.is_brief};
    if (facts_.proves_at_most(loop.end, loop.begin)) return;
    if (facts_.algebra().trips(loop) == Polynomial(1) && facts_.proves_at_most(loop.begin, loop.end) &&
        !is_indivisible(original)) {
      aliases_[loop.variable] = shallow(loop.begin, location, result);
      for (const Stmt& stmt : original.body) add(stmt, simplifier, result);
      return;
    }
    if (!facts_.is_small(facts_.polynomial(loop.begin))) {
      loop.begin = shallow(loop.begin, location, result);
      count_from_zero(loop);
    }
    loop.end = within_reach(loop.end);
    // The range of a loop that may end early is no reason to assume anything about the sizes.
    std::optional<Facts::Scope> may_end_early;
    if (has_break(original)) may_end_early.emplace(facts_, context_.boolean(true), true);
    const Facts::Scope scope(facts_, loop);
    loop.body = run(original.body);
    if (!loop.body.empty()) result.push_back({std::move(loop), location});
  }

  /// Puts a deep `begin` in a variable. It stands for the loop's own in the bounds of inner loops, where depths add up.
  Expr shallow(Expr begin, const Location& location, Block& result) {
    constexpr std::uint32_t kMaxDepth = 60;
    if (begin->depth <= kMaxDepth) return begin;
    Expr first = context_.variable("first", Type::I64, Role::Value);
    result.push_back({Let{first, begin}, location});
    facts_.learn(result.back());
    return first;
  }

  /// Keeps `end - begin` from wrapping, for a small `begin`.
  Expr within_reach(Expr end) {
    const Interval ends = facts_.range(end);
    if (ends.low < -kNeverReached) end = context_.make(Op::Max, {end, context_.integer(-kNeverReached)});
    return ends.high > kNeverReached ? context_.make(Op::Min, {end, context_.integer(kNeverReached)}) : end;
  }

  /// A loop near the limits of `i64` would wrap when a vector steps past its end.
  void count_from_zero(For& loop) {
    Expr done = variable_like(context_, loop.variable);
    aliases_[loop.variable] = context_.make(Op::Add, {loop.begin, done});
    Expr zero = context_.integer(0);
    Expr trips = context_.make(Op::Sub, {context_.make(Op::Max, {loop.end, loop.begin}), loop.begin});
    Expr wraps = context_.make(Op::Lt, {trips, zero});
    loop = {done, zero, context_.make(Op::Select, {wraps, context_.integer(kNeverReached), trips}), {}};
  }

  void add_branch(const If& original, const Location& location, Simplifier& simplifier, Block& result) {
    Expr condition = simplifier(original.condition);
    if (condition->op == Op::Constant) {
      for (const Stmt& stmt : is_true(condition) ? original.then_body : original.else_body)
        add(stmt, simplifier, result);
      return;
    }
    const auto side = [&](const Block& body, bool truth) {
      if (body.empty()) return Block();
      const Facts::Scope scope(facts_, condition, truth);
      return run(body);
    };
    If branch{condition, side(original.then_body, true), side(original.else_body, false)};
    if (!branch.then_body.empty() || !branch.else_body.empty()) result.push_back({std::move(branch), location});
  }

  /// Without the parts that an earlier check covers, or that a test of the sizes at entry can stand for.
  Expr still_to_check(const Check& check) {
    Expr rest = context_.boolean(true);
    const bool may_assume = check.kind == CheckKind::Bounds || check.kind == CheckKind::Index;
    for (Expr part : flatten(Op::And, check.condition)) {
      if (facts_.decide(part) != true && !(may_assume && assume_at_entry(part)))
        rest = facts_.algebra().both(rest, part);
    }
    return rest;
  }

  bool assume_at_entry(Expr condition) {
    if (!facts_.assumptions().allowed() || condition->op != Op::Lt || condition->operand(0)->type != Type::I64)
      return false;
    if (!is_index_like(condition) || facts_.loops().empty() || facts_.is_conditional()) return false;
    const Polynomial& lesser = facts_.polynomial(condition->operand(0));
    const Polynomial& greater = facts_.polynomial(condition->operand(1));
    if (!facts_.is_small(lesser) || !facts_.is_small(greater)) return false;
    const auto sufficient = facts_.sufficient_at_entry(greater - lesser - 1);
    if (!sufficient || facts_.proves_nonnegative(-*sufficient - 1) || !facts_.is_small(*sufficient)) return false;
    facts_.assumptions().assume(facts_.algebra().apply(Op::Le, 0, *sufficient));
    return true;
  }

  Context& context_;
  Facts& facts_;
  bool uses_ranges_;
  Simplifier::Aliases aliases_;
};

/// Drops unused `Let`s, and locals that nothing reads.
class Sweeper {
 public:
  explicit Sweeper(const Block& body) : read_(buffers_read(body)) {
    for_each_stmt(body, [&](const Stmt& stmt) {
      const auto* local = stmt.as<Local>();
      if (local != nullptr && !read_.contains(local->buffer)) unread_.insert(local->buffer);
    });
  }

  void sweep(Block& block) {
    Block kept;
    for (Stmt& stmt : block | std::views::reverse) {
      for (Block* inner : blocks_of(stmt)) sweep(*inner);
      if (is_dead(stmt)) continue;
      for (Expr expr : exprs_of(stmt)) for_each_node(expr, used_, [](Expr /*node*/) {});
      kept.push_back(std::move(stmt));
    }
    std::ranges::reverse(kept);
    block = std::move(kept);
  }

 private:
  bool is_dead(const Stmt& stmt) const {
    if (const auto* let = stmt.as<Let>()) return !used_.contains(let->variable);
    if (const auto* scan = stmt.as<Scan>())
      return std::ranges::none_of(scan->results, [&](Expr result) { return used_.contains(result); });
    if (const auto* store = stmt.as<Store>()) return unread_.contains(store->buffer);
    if (const auto* local = stmt.as<Local>()) return unread_.contains(local->buffer);
    if (const auto* loop = stmt.as<For>()) return loop->body.empty();
    return false;
  }

  BufferSet read_;
  BufferSet unread_;
  std::unordered_set<Expr> used_;
};

}  // namespace

Block simplify(Workspace& workspace, const Block& body) {
  const Facts::Scope scope(workspace.facts);
  Block result = BlockSimplifier(workspace).run(body);
  Sweeper(result).sweep(result);
  return result;
}

}  // namespace lanewise::ir
