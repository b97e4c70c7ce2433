#include "ir/transform/tables.h"

#include <fmt/core.h>

#include <functional>
#include <numeric>
#include <ranges>

#include "ir/analysis/trips.h"

namespace lanewise::ir {
namespace {

constexpr std::size_t kMaxTables = 32;
constexpr std::int64_t kMaxEntries = std::int64_t{1} << 20;
/// A table of more dimensions is read once for each outer iteration, so it must stay in the cache.
constexpr std::int64_t kMaxPlaneEntries = std::int64_t{1} << 14;

/// Whether hints say that the loops have at most `most` iterations in all, and that count cannot overflow.
bool is_hinted_within(Facts& facts, const std::vector<For>& dimensions, std::int64_t most) {
  double typical = 1;
  Polynomial count = 1;
  for (const For& dimension : dimensions) {
    if (!is_hinted(dimension.begin) || !is_hinted(dimension.end)) return false;
    typical *= typical_trips(facts, dimension);
    count = count * facts.algebra().trips(dimension);
  }
  return typical <= static_cast<double>(most) && facts.assumptions().allowed() && facts.is_small(count);
}

Polynomial position_in(Algebra& algebra, const std::vector<For>& dimensions) {
  Polynomial position;
  for (const For& dimension : dimensions) {
    position = algebra.multiply(position, algebra.trips(dimension)) + Polynomial::of_atom(dimension.variable) -
               algebra.polynomial(dimension.begin);
  }
  return position;
}

class InnerLoopWalker {
 public:
  InnerLoopWalker(Facts& facts, const std::function<void(const InnerLoop&)>& visitor)
      : facts_(facts), visitor_(visitor) {}

  void visit(Block& block, bool after_check) {
    for (Stmt& stmt : block) {
      if (auto* fold = stmt.as<Fold>()) visit(fold->body, after_check);
      if (auto* loop = stmt.as<For>()) visit(*loop, stmt.location, after_check);
      after_check = after_check || guards_accesses(stmt);
    }
  }

 private:
  void visit(For& loop, const Location& location, bool after_check) {
    if (!is_fixed_at_entry(loop.begin) || !is_fixed_at_entry(loop.end)) return;
    if (!contains<For>(loop.body)) return visitor_({loop, location, between_, after_check});
    const Facts::Scope scope(facts_, loop);
    between_.push_back({loop.variable, loop.begin, loop.end, {}});
    visit(loop.body, after_check);
    between_.pop_back();
  }

  Facts& facts_;
  const std::function<void(const InnerLoop&)>& visitor_;
  std::vector<For> between_;
};

}  // namespace

void for_each_inner_loop(Facts& facts, For& outer, const std::function<void(const InnerLoop&)>& visit) {
  const Facts::Scope scope(facts, outer);
  InnerLoopWalker(facts, visit).visit(outer.body, false);
}

void stage_in_tables(Workspace& workspace, Block& region, const Step& step, const Tabulation& tabulation) {
  const std::string& label = step.values("values_in")[0];
  require_loops(workspace, region, label);
  bool is_found = false;
  bool has_tables = false;
  rewrite_loop(workspace, region, step.values("before")[0], [&](const For& outer, const Location& location) {
    For rewritten = outer;
    const std::vector<const For*> named = loops_named(rewritten.body, label);
    Block block;
    for_each_inner_loop(workspace.facts, rewritten, [&](const InnerLoop& inner) {
      if (std::ranges::count(named, &inner.loop) == 0) return;
      is_found = true;
      append(block, tabulation(outer, inner));
    });
    has_tables = has_tables || !block.empty();
    block.push_back({std::move(rewritten), location});
    return block.size() > 1 ? simplify(workspace, block) : block;
  });
  if (!is_found) {
    throw IllegalStep(fmt::format(
        "{} must be an innermost loop that each iteration of {} reaches, through loops whose bounds are known at entry",
        label, step.values("before")[0]));
  }
  if (!has_tables) throw IllegalStep(fmt::format("{} has no such value that is as costly as asked", label));
}

bool can_tabulate(Workspace& workspace, const std::vector<For>& dimensions) {
  // A table is declared outside the loops that read it, where what they tell of the sizes does not hold.
  Facts facts(workspace.algebra, workspace.assumptions);
  Interval entries{1, 1};
  for (const For& dimension : dimensions) {
    if (((dimension.begin->sources | dimension.end->sources) & ~kFromSizes) != 0) return false;
    entries = entries * Interval{0, std::max<std::int64_t>(trip_range(facts, dimension).high, 0)};
  }
  // A version that trusts its hints leaves room for sizes to grow, and declines a call past that.
  const std::int64_t most = dimensions.size() > 1 ? kMaxPlaneEntries : kMaxEntries / 4;
  if (entries.high > most && is_hinted_within(facts, dimensions, most)) return true;
  if (dimensions.size() > 1) return entries.high <= kMaxPlaneEntries;
  const bool is_sized = (dimensions[0].begin->sources | dimensions[0].end->sources) != 0;
  return entries.high <= kMaxEntries || (is_sized && entries.high != kHighest && workspace.assumptions.allowed());
}

void assume_table_is_small(Workspace& workspace, Expr extent) {
  Context& context = workspace.context;
  // Where nothing may be assumed, `can_tabulate` has proved it.
  if (extent->op != Op::Constant && workspace.assumptions.allowed())
    workspace.assumptions.assume(context.make(Op::Le, {extent, context.integer(kMaxEntries)}));
}

TableMaker::TableMaker(Workspace& workspace, const For& outer, const For& innermost, std::vector<For> dimensions,
                       double least_cost)
    : workspace_(workspace),
      context_(workspace.context),
      dimensions_(std::move(dimensions)),
      excluded_(Dependence::on_loop(outer)),
      written_(buffers_changed(outer.body)),
      innermost_(innermost.variable),
      speculation_(workspace.facts),
      shapes_(workspace.facts, innermost),
      lanes_(natural_lanes(innermost, workspace.options.rules.register_bytes)),
      least_cost_(least_cost) {
  // The body may be a copy, whose variables and locals `outer` does not know.
  excluded_.add_bound_in(innermost.body);
  written_.merge(buffers_changed(innermost.body));
  Algebra& algebra = workspace.algebra;
  for (const For& dimension : dimensions_) {
    excluded_.remove(dimension.variable);
    extents_.push_back(algebra.expr(algebra.trips(dimension)));
  }
  position_ = algebra.expr(position_in(algebra, dimensions_));
}

Block TableMaker::rewrite(const Block& body, bool after_check) {
  after_check_ = after_check;
  Block rest;
  for (Stmt stmt : body) {
    location_ = stmt.location;
    if (stmt.as<Check>() != nullptr && std::ranges::all_of(exprs_of(stmt), [&](Expr expr) { return can_move(expr); })) {
      fill_.push_back(std::move(stmt));
      continue;
    }
    if (blocks_of(stmt).empty()) {
      // The load of a `Let` stays where it is, since its buffer changes.
      const auto* let = stmt.as<Let>();
      Expr pinned = let != nullptr && load_of(*let) != nullptr ? let->value : nullptr;
      if (pinned != nullptr) note_if_steady(*let);
      map_exprs(stmt, [&](Expr expr) { return expr == pinned ? expr : replace(expr); });
    }
    // An unrolled reduction is straight-line code too.
    if (auto* fold = stmt.as<Fold>(); fold != nullptr && std::ranges::all_of(fold->body, [](const Stmt& each) {
                                        return each.as<Accumulate>() != nullptr;
                                      })) {
      for (Stmt& each : fold->body) map_exprs(each, [&](Expr expr) { return replace(expr); });
    }
    after_check_ = after_check_ || guards_accesses(stmt);
    rest.push_back(std::move(stmt));
  }
  Block result = reads_;
  append(result, std::move(rest));
  return result;
}

void TableMaker::note_if_steady(const Let& let) {
  if (written_.contains(load_of(let)->buffer) || !can_move(let.value)) return;
  excluded_.remove(let.variable);
  if (innermost_(let.value)) innermost_.add(let.variable);
  steady_loads_[let.variable] = let.value;
  fill_.push_back({let, location_});
}

bool TableMaker::can_move(Expr expr) { return !excluded_(expr) && (!after_check_ || speculation_.is_safe(expr)); }

Expr TableMaker::replace(Expr expr) {
  if (expr->arity == 0 || !innermost_(expr)) return expr;
  if (const auto found = replaced_.find(expr); found != replaced_.end()) return found->second;
  Expr result = nullptr;
  if (is_index_arithmetic(expr) && workspace_.facts.polynomial(expr).as_atom() != expr) {
    result = replace_terms(expr);
  } else if (can_move(expr) && is_worth_a_table(expr)) {
    result = read_table(expr);
  } else if (expr->op == Op::If) {
    // The load is safe only under its guard.
    Expr load = expr->operand(1);
    result = context_.make(
        Op::If, {replace(expr->operand(0)), inherit(context_.load(load->buffer, replace(load->operand(0))), load),
                 expr->operand(2)});
  } else {
    std::vector<Expr> operands;
    for (Expr operand : expr->operands()) operands.push_back(replace(operand));
    result = context_.rebuild(expr, operands);
  }
  return replaced_[expr] = inherit(result, expr);
}

/// The terms of an offset that can move do so together, and the plain multiples of the variable stay plain.
Expr TableMaker::replace_terms(Expr sum) {
  Algebra& algebra = workspace_.algebra;
  const Polynomial& whole = algebra.polynomial(sum);
  Polynomial movable;
  for (const Term& term : whole.terms()) {
    const auto atoms = term.atoms();
    if (std::ranges::any_of(atoms, std::cref(innermost_)) &&
        std::ranges::all_of(atoms, [&](Expr atom) { return can_move(atom); }))
      movable = movable + Polynomial(term);
  }
  Polynomial result = whole.constant();
  Expr moved = algebra.expr(movable);
  const bool is_linear =
      movable.partition([&](Expr atom) { return atom->arity > 0 && innermost_(atom); }).first.is_zero();
  if (!is_linear && is_worth_a_table(moved)) {
    const auto [entry, is_new] = replaced_.try_emplace(moved, nullptr);
    if (is_new) entry->second = read_table(moved);
    result = result + Polynomial::of_atom(entry->second);
  } else {
    movable = 0;
  }
  for (const Polynomial staying = whole - movable; const Term& term : staying.terms()) {
    Polynomial product = term.coefficient;
    for (Expr atom : term.atoms()) product = product * Polynomial::of_atom(replace(atom));
    result = result + product;
  }
  return algebra.expr(result);
}

bool TableMaker::is_worth_a_table(Expr expr) {
  if (tables_.size() >= kMaxTables) return false;
  // Lanes that repeat within a few vectors are constants or shuffles anyway.
  constexpr std::int64_t kMaxCopies = 7;
  const auto periodicity = shapes_.periodicity(expr);
  const auto period = periodicity                 ? periodicity->period
                      : is_index_arithmetic(expr) ? period_of(shapes_, expr)
                                                  : std::nullopt;
  if (period && std::lcm(*period, lanes_) <= kMaxCopies * lanes_) return false;
  double cost = expr->type == Type::Bool ? -2 : 0;
  std::unordered_set<Expr> seen;
  const std::function<void(Expr)> add = [&](Expr node) {
    if (const auto steady = steady_loads_.find(node); steady != steady_loads_.end()) node = steady->second;
    if (node->arity == 0 || !innermost_(node) || cost >= least_cost_ || !seen.insert(node).second) return;
    if (node->op == Op::Load) {
      const Access access = classify_load(shapes_, {lanes_, lanes_, lanes_, 0}, workspace_.options.rules, node, false);
      cost += access.kind == AccessKind::Contiguous ? 1
              : access.kind == AccessKind::Shuffled ? 2.0 * static_cast<double>(access.pieces.size()) - 1
                                                    : lanes_;
      if (access.kind != AccessKind::Scattered) return;
    }
    cost += is_index_arithmetic(node) ? 0.5 : info(node->op).cost;
    for (Expr operand : node->operands()) add(operand);
  };
  add(expr);
  return cost >= least_cost_;
}

Expr TableMaker::read_table(Expr expr) {
  const bool narrows = expr->type == Type::I64 && workspace_.facts.fits_32_bits(expr);
  const Type type = narrows ? Type::I32 : expr->type;
  const std::string name = expr->name.empty() ? "entry" : expr->name;
  const Buffer* table = context_.buffer(
      {name + "_table", type, BufferKind::Local, extents_, is_integer(type) ? shapes_.slope(expr) : std::nullopt});
  tables_.push_back(table);
  fill_.push_back({Store{table, position_, narrows ? context_.cast(type, expr) : expr}, location_});
  Expr entry = context_.variable(name, type, Role::Value);
  Expr load = context_.load(table, position_);
  load->line = location_.line;
  reads_.push_back({Let{entry, load}, location_});
  return narrows ? context_.cast(Type::I64, entry) : entry;
}

Block TableMaker::filling(Expr condition, const Location& location) const {
  Block result;
  for (const Buffer* table : tables_) result.push_back({Local{table}, location});
  Polynomial entries = 1;
  for (Expr extent : extents_) entries = workspace_.algebra.multiply(entries, workspace_.algebra.polynomial(extent));
  assume_table_is_small(workspace_, workspace_.algebra.expr(entries));
  Block nest = fill_;
  for (const For& dimension : dimensions_ | std::views::reverse)
    nest = nested_in({&dimension}, std::move(nest), location);
  nest = Substitution(context_)(nest);
  // The schedule's later steps on the loops that read are not meant for these copies of them.
  for (const For* loop = sole_loop(nest); loop != nullptr; loop = sole_loop(loop->body))
    loop->variable->label = workspace_.labels.derive(context_, loop->variable, "table")->label;
  result.push_back({If{.condition = condition, .then_body = std::move(nest)}, location});
  return result;
}

}  // namespace lanewise::ir
