// For the rows i of a block that starts at b and ends at e:
//
//   widen:  for j < i + 1 { s[j] = f(j) }          =>  for j < e { s[j] = select(j < i + 1, f(j), s[j]) }
//
//   peel:   for c < d {                            =>  for c < d { for b + 1 <= j < i + 1 { ... }; o_edge[c] = o }
//             for j < i + 1 { o = reduce_dot(...) }    for c < d { for j < b + 1 { ... }; y[i, c] = o + o_edge[c] }
//             y[i, c] = o
//           }
//
// A sum of products is peeled because a mask in its tile would cost as much as the products do.

#include "ir/transform/ragged.h"

#include <fmt/core.h>

#include "ir/reducer.h"
#include "ir/transform/locals.h"
#include "ir/transform/speculation.h"

namespace lanewise::ir {
namespace {

/// Whether the block only computes values, by loads that are proved to be in bounds.
bool is_harmless(Facts& facts, const Block& block) {
  const Facts::Scope scope(facts);
  return std::ranges::all_of(block, [&](const Stmt& stmt) {
    Speculation speculation(facts);
    if (!std::ranges::all_of(exprs_of(stmt), [&](Expr expr) { return speculation.is_safe(expr); })) return false;
    if (const auto* loop = stmt.as<For>()) {
      const Facts::Scope inside(facts, *loop);
      return is_harmless(facts, loop->body);
    }
    if (const auto* fold = stmt.as<Fold>()) return is_harmless(facts, fold->body);
    facts.learn(stmt);
    return stmt.as<Let>() != nullptr || stmt.as<Accumulate>() != nullptr;
  });
}

/// The value that leaves the reduction as it is, or null if there is no single one.
Expr identity_of(Context& context, const Fold* fold, Expr target) {
  if (fold == nullptr) return nullptr;
  for (const auto& [kind, results] : fold->reductions) {
    if (results == std::vector{target}) return context.constant(target->type, Reducer(kind, target->type).results()[0]);
  }
  return nullptr;
}

/// A perfect nest, and in its innermost body the position of the only `Fold`, which only bindings precede.
struct SumNest {
  std::vector<const For*> loops;
  std::size_t position = 0;

  const Block& body() const { return loops.back()->body; }
  const Fold& fold() const { return *body()[position].as<Fold>(); }
};

SumNest read_sum_nest(const Stmt& stmt) {
  SumNest nest;
  for (const For* loop = stmt.as<For>(); loop != nullptr; loop = sole_loop(loop->body)) {
    if (as_integer(loop->begin) != 0 || (loop->end->sources & ~kFromSizes) != 0)
      throw IllegalStep(label_of(*loop) + " must start at 0, and end where sizes alone say");
    nest.loops.push_back(loop);
  }
  if (!nest.loops.empty()) {
    const Block& body = nest.body();
    while (nest.position < body.size() && body[nest.position].as<Let>() != nullptr) ++nest.position;
    const Fold* fold = nest.position < body.size() ? body[nest.position].as<Fold>() : nullptr;
    if (fold != nullptr && sole_loop(fold->body) != nullptr && buffers_changed(fold->body).empty() &&
        !feeds_outer_fold({body[nest.position]}) && std::ranges::all_of(fold->reductions, is_sum, &Reduction::kind))
      return nest;
  }
  throw IllegalStep("a loop to peel must only add up, and come first in a perfect nest");
}

}  // namespace

bool RaggedRows::varies(Expr expr) const {
  Dependence changes(rows_.position());
  changes.add_bound_in(bindings_);
  return changes(expr);
}

Expr RaggedRows::limit(Expr bound, End end, bool& is_tight) {
  if (!varies(bound)) return bound;
  for (const Stmt& stmt : bindings_) {
    if (stmt.as<Let>()->variable == bound) return limit(stmt.as<Let>()->value, end, is_tight);
  }
  if (bound->op == Op::Min || bound->op == Op::Max) {
    Expr first = limit(bound->operand(0), end, is_tight);
    Expr second = limit(bound->operand(1), end, is_tight);
    if (first != nullptr && second != nullptr) return context_.make(bound->op, {first, second});
    const bool one_suffices = (bound->op == Op::Min) == (end == End::Greatest);
    return one_suffices ? (first != nullptr ? first : second) : nullptr;
  }
  Algebra& algebra = workspace_.algebra;
  const Polynomial value = algebra.polynomial(bound);
  const auto [slope, rest] = value.split(rows_.position());
  const Facts::Scope scope(workspace_.facts, rows_.positions());
  if (slope.is_constant() && !varies(algebra.expr(rest)) && workspace_.facts.is_small(value)) {
    const bool is_last = (slope.constant() > 0) == (end == End::Greatest);
    return algebra.expr(is_last ? rest + slope * (algebra.trips(rows_.positions()) - 1) : rest);
  }
  is_tight = false;
  return nullptr;
}

For RaggedRows::with_near_bounds(const For& loop) {
  Facts& facts = workspace_.facts;
  const Facts::Scope scope(facts, rows_.positions());
  for (const Stmt& stmt : bindings_) facts.learn(stmt);
  const auto near = [&](Expr bound, Op op, std::int64_t limit) {
    return facts.is_small(facts.polynomial(bound)) ? bound : context_.make(op, {bound, context_.integer(limit)});
  };
  return {loop.variable,
          near(loop.begin, Op::Min, facts.range(loop.end).high),
          near(loop.end, Op::Max, facts.range(loop.begin).low),
          {}};
}

Expr RaggedRows::extreme(Expr bound, End end, Block& ahead) {
  Expr& known = extremes_[{bound, end}];
  if (known != nullptr) return known;
  bool is_tight = true;
  Expr closed = limit(bound, end, is_tight);
  if (is_tight) return known = closed;

  Facts& facts = workspace_.facts;
  const Facts::Scope scope(facts, rows_.positions());
  for (const Stmt& stmt : bindings_) facts.learn(stmt);
  if (!facts.is_small(facts.polynomial(bound))) throw IllegalStep("the bounds of a ragged loop may be too large");
  Expr found = context_.variable(end == End::Least ? "least" : "greatest", Type::I64, Role::Value);
  found->hint = std::max<std::int64_t>(typical_value(facts, bound), 1);
  Block each_row = bindings_;
  each_row.push_back({Accumulate{found, {bound}}, location_});
  ahead.push_back(
      {Fold{{{end == End::Least ? ReduceKind::Min : ReduceKind::Max, {found}}}, rows_.over_positions(each_row)},
       location_});
  // These clamps change nothing. They state what no analysis knows of a reduction's result.
  const auto clamp = [&](Op op, End side, std::int64_t constant) {
    bool ignored = true;
    Expr symbolic = limit(bound, side, ignored);
    found = context_.make(op, {found, symbolic != nullptr ? symbolic : context_.integer(constant)});
  };
  const Interval range = facts.range(bound);
  clamp(Op::Max, End::Least, range.low);
  clamp(Op::Min, End::Greatest, range.high);
  return known = found;
}

bool RaggedRows::can_blend(const Store& store, const For& loop) {
  Facts& facts = workspace_.facts;
  const auto [slope, rest] = facts.polynomial(store.offset).split(loop.variable);
  const bool has_other_element = any_stmt(loop.body, [&](const Stmt& stmt) {
    const auto element = element_of(stmt);
    return element && element->buffer == store.buffer && element->offset != store.offset;
  });
  Speculation speculation(facts);
  return own_.contains(store.buffer) && !store.adds && !has_other_element && slope.is_constant() && !slope.is_zero() &&
         !Dependence::on_loop(loop)(workspace_.algebra.expr(rest)) && speculation.is_safe(store.value) &&
         speculation.is_safe(store.offset) && facts.proves_inside(*store.buffer, store.offset);
}

Block RaggedRows::predicated(const For& loop, Expr is_inside, const Fold* fold) {
  Facts& facts = workspace_.facts;
  const Facts::Scope scope(facts, loop);
  const auto choose = [&](Expr inside, Expr outside) {
    return context_.make(Op::Select, {is_inside, inside, outside});
  };
  Block result;
  for (auto next = loop.body.begin(); next != loop.body.end(); ++next) {
    Stmt stmt = *next;
    auto* store = stmt.as<Store>();
    auto* accumulate = stmt.as<Accumulate>();
    if (store != nullptr && can_blend(*store, loop)) {
      Expr old = context_.variable("old", store->buffer->type, Role::Value);
      result.push_back({Let{old, context_.load(store->buffer, store->offset)}, stmt.location});
      store->value = choose(store->value, old);
    } else if (Expr identity = accumulate != nullptr ? identity_of(context_, fold, accumulate->target) : nullptr;
               identity != nullptr && is_harmless(facts, {stmt})) {
      accumulate->operands[0] = choose(accumulate->operands[0], identity);
    } else if (feeds_outer_fold({stmt}) || !is_harmless(facts, {stmt})) {
      result.push_back({If{.condition = is_inside, .then_body = {next, loop.body.end()}}, stmt.location});
      break;
    }
    facts.learn(stmt);
    result.push_back(std::move(stmt));
  }
  return result;
}

Stmt RaggedRows::widen(Stmt pass, Block& ahead) {
  auto* fold = pass.as<Fold>();
  For& loop = *(fold != nullptr ? fold->body[0] : pass).as<For>();
  Algebra& algebra = workspace_.algebra;
  const For row = with_near_bounds(loop);
  Expr is_inside = context_.boolean(true);
  if (varies(row.begin)) is_inside = context_.make(Op::Le, {row.begin, loop.variable});
  if (varies(row.end)) is_inside = algebra.both(is_inside, context_.make(Op::Lt, {loop.variable, row.end}));
  loop.begin = extreme(row.begin, End::Least, ahead);
  loop.end = extreme(row.end, End::Greatest, ahead);
  const Facts::Scope scope(workspace_.facts, rows_.positions());
  for (const Stmt& stmt : bindings_) workspace_.facts.learn(stmt);
  loop.body = predicated(loop, is_inside, fold);
  return pass;
}

std::vector<Stmt> RaggedRows::peel(const Stmt& nest, Block& ahead) {
  const SumNest sums = read_sum_nest(nest);
  const For terms = with_near_bounds(*sole_loop(sums.fold().body));
  const Dependence changes = Dependence::on_loop(*sums.loops[0]);
  if (changes(terms.begin) || changes(terms.end))
    throw IllegalStep(fmt::format("the bounds of {} change within {}", label_of(terms), label_of(*sums.loops[0])));
  Expr begin = extreme(terms.begin, End::Greatest, ahead);
  Expr end = extreme(terms.end, End::Least, ahead);

  Algebra& algebra = workspace_.algebra;
  std::vector<Expr> extents{context_.integer(workspace_.facts.range(rows_.positions().end).high)};
  Polynomial position = Polynomial::of_atom(rows_.position());
  for (const For* loop : sums.loops) {
    extents.push_back(loop->end);
    position = algebra.multiply(position, algebra.polynomial(loop->end)) + Polynomial::of_atom(loop->variable);
  }
  require_small(workspace_, extents, "the sums of the edges");
  std::vector<const Buffer*> edges;
  for (const Reduction& reduction : sums.fold().reductions) {
    Expr sum = reduction.results[0];
    edges.push_back(context_.buffer({.name = sum->name + "_edge",
                                     .type = sum->type,
                                     .kind = BufferKind::Local,
                                     .extents = extents,
                                     .is_small = true}));
    ahead.push_back({Local{edges.back()}, location_});
  }

  std::vector<Stmt> nests;
  const auto after_fold = sums.body().begin() + static_cast<std::ptrdiff_t>(sums.position) + 1;
  const auto add_part = [&](Expr from, Expr to, bool is_last) {
    Block body(sums.body().begin(), after_fold);
    For& part = *body.back().as<Fold>()->body[0].as<For>();
    part.begin = from;
    part.end = to;
    Substitution total(context_);
    Block finish = is_last ? Block(after_fold, sums.body().end()) : Block();
    for (std::size_t index = 0; index < edges.size(); ++index) {
      Expr sum = sums.fold().reductions[index].results[0];
      if (!is_last) finish.push_back({Store{edges[index], algebra.expr(position), sum}, location_});
      if (nests.empty()) continue;
      Expr earlier = context_.variable(edges[index]->name, sum->type, Role::Value);
      body.push_back({Let{earlier, context_.load(edges[index], algebra.expr(position))}, location_});
      total.replace(sum, context_.make(Op::Add, {sum, earlier}));
    }
    append(body, total(finish));
    nests.push_back(nested_in(sums.loops, std::move(body), nest.location)[0]);
  };
  if (varies(terms.begin)) add_part(terms.begin, context_.make(Op::Min, {terms.end, begin}), false);
  if (varies(terms.end)) add_part(context_.make(Op::Max, {begin, end}), terms.end, false);
  add_part(begin, end, true);
  return nests;
}

}  // namespace lanewise::ir
