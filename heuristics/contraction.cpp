#include "heuristics/contraction.h"

#include <algorithm>
#include <unordered_map>

#include "ir/analysis/groups.h"
#include "ir/analysis/order.h"
#include "ir/analysis/trips.h"
#include "ir/analysis/walk.h"

namespace lanewise::heuristics {
namespace {

using ir::Expr;
using ir::For;
using ir::Op;

constexpr std::size_t kMaxLoops = 10;
constexpr std::size_t kMaxNodes = 300;
// Guesses at lengths that have no hint.
constexpr double kWindowLength = 7;
constexpr double kSoleOuterLength = 1000;
constexpr double kColumns = 512;

/// The statement that holds all the block's loops, or null.
const ir::Stmt* holder_of_loops(const ir::Block& block) {
  const auto holds_loops = [](const ir::Stmt& stmt) {
    return stmt.as<For>() != nullptr ||
           std::ranges::any_of(blocks_of(stmt), [](const ir::Block* inner) { return ir::contains<For>(*inner); });
  };
  return std::ranges::count_if(block, holds_loops) == 1 ? &*std::ranges::find_if(block, holds_loops) : nullptr;
}

/// The method that all the products share, if any.
GroupMethod method_for(const std::vector<ir::NarrowProduct>& products, const std::vector<ir::Reduction>& reductions,
                       const Target& target) {
  const auto method = [&](const ir::NarrowProduct& product) {
    return group_method(target, product.a->type, product.b->type);
  };
  const auto may_group = [](const ir::Reduction& reduction) {
    return reduction.kind == (is_float(reduction.results[0]->type) ? ir::ReduceKind::Dot : ir::ReduceKind::Sum);
  };
  if (products.empty() || !std::ranges::all_of(reductions, may_group)) return GroupMethod::None;
  return std::ranges::count(products, method(products[0]), method) == std::ssize(products) ? method(products[0])
                                                                                           : GroupMethod::None;
}

class Reader {
 public:
  Reader(ir::Facts& facts, const Target& target) : facts_(facts), target_(target) {}

  std::optional<Contraction> read(const For& outermost) {
    if (!find_loops(outermost) || result_.first_sum == 0 || node_count(outermost.body) > kMaxNodes ||
        ir::contains<ir::Local>(outermost.body))
      return std::nullopt;
    for_each_stmt(outermost.body, [&](const ir::Stmt& stmt) {
      if (const auto* let = stmt.as<ir::Let>()) definitions_[let->variable] = let->value;
    });
    const For& innermost = *result_.loops.back().source;
    if (result_.innermost() > result_.first_sum && result_.loops.back().is_alone)
      result_.method = method_for(products_of_group(innermost), fold_->reductions, target_);
    if (result_.method != GroupMethod::None) {
      result_.group = &innermost;
      result_.loops.pop_back();
    }
    const ir::Dependence changes = ir::Dependence::on_loop(outermost);
    for (Contraction::Loop& loop : result_.loops) {
      if (changes(loop.source->begin) || changes(loop.source->end)) return std::nullopt;
      measure(loop, outermost.body);
    }
    for (const ir::Stmt& stmt : innermost.body) {
      if (const auto* accumulate = stmt.as<ir::Accumulate>()) {
        if (!add_term(*accumulate)) return std::nullopt;
      } else if (stmt.as<ir::Let>() == nullptr && stmt.as<ir::Check>() == nullptr) {
        return std::nullopt;
      }
    }
    guess_lengths();
    price_epilogue();
    for (int loop = 0; loop < result_.first_sum; ++loop) {
      if (result_.rereads_across(loop)) return std::move(result_);
    }
    return std::nullopt;
  }

 private:
  bool find_loops(const For& outermost) {
    result_.loops.push_back({.source = &outermost});
    for (const ir::Block* block = &outermost.body; ir::contains<For>(*block);) {
      const ir::Stmt* next = holder_of_loops(*block);
      if (next == nullptr || next->as<ir::If>() != nullptr || result_.loops.size() == kMaxLoops) return false;
      if (const auto* loop = next->as<For>()) {
        const bool is_alone = sole_loop(result_.loops.back().source->body) == loop;
        result_.loops.push_back({.source = loop, .is_alone = is_alone, .is_reduced = fold_ != nullptr});
      } else {
        fold_ = next->as<ir::Fold>();
        result_.first_sum = result_.innermost() + 1;
      }
      block = blocks_of(*next)[0];
    }
    return true;
  }

  void measure(Contraction::Loop& loop, const ir::Block& nest) {
    loop.most_trips = trip_range(facts_, *loop.source).high;
    loop.trips = typical_trips(facts_, *loop.source);
    loop.is_constant = facts_.algebra().trips(*loop.source).is_constant();
    loop.stores_apart = any_stmt(nest, [&](const ir::Stmt& stmt) {
      const auto* store = stmt.as<ir::Store>();
      return store != nullptr && ir::Dependence(loop.source->variable)(store->offset) &&
             facts_.polynomial(store->offset).split(loop.source->variable).first != ir::Polynomial(1);
    });
  }

  /// Whether the loop slides over the elements that an outer one does, as in `x[i + p]`.
  bool is_window(int sum) const {
    return std::ranges::any_of(result_.values, [&](const Contraction::Value& value) {
      const auto is_unit = [](const Contraction::Stride& stride) {
        return stride.elements == 1 || stride.elements == -1;
      };
      return !value.strides.empty() && is_unit(value.strides[sum]) &&
             std::any_of(value.strides.begin(), value.strides.begin() + result_.first_sum, is_unit);
    });
  }

  void guess_lengths() {
    for (int index = 0; index <= result_.innermost(); ++index) {
      Contraction::Loop& loop = result_.loops[index];
      loop.is_known = loop.is_constant || has_hint(loop.source->end);
      if (loop.is_known) continue;
      if (index >= result_.first_sum && is_window(index)) loop.trips = std::min(loop.trips, kWindowLength);
      if (index == result_.first_sum - 1 && is_fixed_at_entry(loop.source->end))
        loop.trips = std::min(index == 0 ? kSoleOuterLength : kColumns, static_cast<double>(loop.most_trips));
    }
  }

  void price_epilogue() {
    std::unordered_set<Expr> seen;
    for (const ir::Stmt& stmt : result_.loops[result_.first_sum - 1].source->body) {
      if (stmt.as<ir::Fold>() != nullptr) continue;
      for (Expr expr : exprs_of(stmt)) {
        ir::for_each_node(expr, seen, [&](Expr node) {
          if (node->arity > 0 && !is_index_like(node)) result_.epilogue += info(node->op).cost;
        });
      }
    }
  }

  bool add_term(const ir::Accumulate& accumulate) {
    const auto reduction = std::ranges::find(fold_->reductions, accumulate.target,
                                             [](const ir::Reduction& each) { return each.results[0]; });
    if (reduction == fold_->reductions.end()) return false;
    result_.reductions.push_back(&*reduction);
    for (Expr operand : accumulate.operands) {
      Contraction::Value& term = add_value(operand, only(result_.innermost() + 1) - 1);
      term.is_fused = is_sum(reduction->kind) && term.expr->op == Op::Mul &&
                      (is_float(term.expr->type) || result_.group != nullptr);
    }
    return true;
  }

  Contraction::Value& add_value(Expr expr, LoopSet reader) {
    if (result_.group != nullptr && expr->op == Op::Cast) expr = expr->operand(0);
    while (definitions_.contains(expr)) expr = definitions_.at(expr);
    if (!positions_.contains(expr)) {
      Contraction::Value value{.expr = expr, .loops = loops_of(expr)};
      if (Expr load = value.is_guarded() ? expr->operand(1) : expr; load->op == Op::Load) {
        value.buffer = load->buffer;
        for (int loop = 0; loop <= result_.innermost(); ++loop) value.strides.push_back(stride(load->operand(0), loop));
        if (result_.group != nullptr) count_in_groups(value);
      } else if ((value.loops & result_.sum_loops()) != 0 && !is_index_like(expr)) {
        const auto operands = expr->operands();
        for (auto operand = operands.begin(); operand != operands.end(); ++operand) {
          if (std::find(operands.begin(), operand, *operand) == operand) add_value(*operand, value.loops);
        }
      }
      positions_[expr] = result_.values.size();
      result_.values.push_back(std::move(value));
    }
    Contraction::Value& value = result_.values[positions_.at(expr)];
    value.readers |= reader;
    ++value.users;
    return value;
  }

  void count_in_groups(Contraction::Value& load) {
    const std::int64_t size = as_integer(result_.group->end).value_or(1);
    load.needs_packing =
        facts_.polynomial(load.expr->operand(0)).split(result_.group->variable).first != ir::Polynomial(1);
    if (load.needs_packing) return;
    for (Contraction::Stride& stride : load.strides) {
      const bool is_whole = stride.elements && *stride.elements % size == 0;
      stride = {stride.is_affine, is_whole ? std::optional(*stride.elements / size) : std::nullopt,
                stride.typical / size};
    }
  }

  /// The `c` for which `v // c` and `v % c` are all that bends in the sum, or else 0.
  static std::int64_t block_of(const ir::Polynomial& moving, Expr v) {
    std::int64_t block = 0;
    for (const ir::Term& term : moving.terms()) {
      for (Expr atom : term.atoms()) {
        if (atom == v || !ir::Dependence(v)(atom)) continue;
        const bool cuts = (atom->op == Op::FloorDiv || atom->op == Op::FloorMod) && atom->operand(0) == v;
        const std::int64_t divisor = cuts ? as_integer(atom->operand(1)).value_or(0) : 0;
        if (divisor < 2 || (block != 0 && divisor != block)) return 0;
        block = divisor;
      }
    }
    return block;
  }

  LoopSet loops_of(Expr expr) {
    if (const auto found = known_.find(expr); found != known_.end()) return found->second;
    LoopSet loops = definitions_.contains(expr) ? loops_of(definitions_.at(expr)) : 0;
    for (int loop = 0; loop <= result_.innermost(); ++loop) loops |= expr == variable(loop) ? only(loop) : 0;
    for (Expr operand : expr->operands()) loops |= loops_of(operand);
    return known_[expr] = loops;
  }

  Contraction::Stride stride(Expr offset, int loop) {
    const auto [step, rest] = facts_.polynomial(offset).split(variable(loop));
    const auto moves = [&](Expr atom) { return (loops_of(atom) & only(loop)) != 0; };
    const bool is_affine = step.partition(moves).first.is_zero() && rest.partition(moves).first.is_zero();
    const ir::Polynomial all_moving = facts_.polynomial(offset).partition(moves).first;
    Expr moving = all_moving.as_atom();
    const bool repeats = moving != nullptr && moving->op == Op::FloorDiv && moving->operand(0) == variable(loop) &&
                         as_integer(moving->operand(1)) > 0;
    return {is_affine, is_affine && step.is_constant() ? std::optional(step.constant()) : std::nullopt,
            is_affine ? typical_value(facts_, facts_.algebra().expr(step)) : 0, repeats,
            block_of(all_moving, variable(loop))};
  }

  Expr variable(int loop) const { return result_.loops[loop].source->variable; }

  ir::Facts& facts_;
  const Target& target_;
  Contraction result_;
  const ir::Fold* fold_ = nullptr;
  std::unordered_map<Expr, Expr> definitions_;
  std::unordered_map<Expr, LoopSet> known_;
  std::unordered_map<Expr, std::size_t> positions_;
};

}  // namespace

bool has_hint(Expr expr) {
  std::unordered_set<Expr> seen;
  bool found = false;
  ir::for_each_node(expr, seen, [&](Expr node) { found = found || node->hint > 0; });
  return found;
}

int Contraction::first_free() const {
  int loop = first_sum - 1;
  while (loops[loop].is_alone) --loop;
  return loop;
}

double Contraction::terms() const {
  double count = 1;
  for (int sum = first_sum; sum <= innermost(); ++sum) count *= loops[sum].trips;
  return count;
}

double Contraction::rows_sharing(const Value& load) const {
  double rows = 1;
  for (int loop = 0; loop < first_sum; ++loop) rows *= (load.loops & only(loop)) == 0 ? loops[loop].trips : 1;
  return rows;
}

bool Contraction::is_long() const {
  constexpr double kFewTerms = 8;
  double most = group != nullptr ? 2 : 1;
  for (int sum = first_sum; sum <= innermost(); ++sum) most *= static_cast<double>(loops[sum].most_trips);
  return most >= kFewTerms;
}

bool Contraction::rereads_across(int loop) const {
  return std::ranges::any_of(values, [&](const Value& value) {
    return value.buffer != nullptr && (value.loops & sum_loops()) != 0 && (value.loops & only(loop)) == 0;
  });
}

double Contraction::bytes_reread_across(int loop) const {
  double total = 0;
  for (const Value& value : values) {
    if (value.buffer == nullptr || (value.loops & only(loop)) != 0) continue;
    double bytes = size_of(value.expr->type);
    for (int inner = loop + 1; inner <= innermost(); ++inner)
      bytes *= (value.loops & only(inner)) != 0 ? loops[inner].trips : 1;
    total += bytes;
  }
  return total;
}

std::optional<Contraction> as_contraction(ir::Facts& facts, const For& outermost, const Target& target) {
  if (runs_in_order(outermost) || involves_order(outermost.body)) return std::nullopt;
  return Reader(facts, target).read(outermost);
}

int group_size(ir::Facts& facts, const Contraction& nest, const Target& target) {
  const For& sum = *nest.loops.back().source;
  const std::vector<ir::NarrowProduct> products = narrow_products(sum);
  std::vector<ir::Reduction> reductions;
  reductions.reserve(nest.reductions.size());
  for (const ir::Reduction* reduction : nest.reductions) reductions.push_back(*reduction);
  if (nest.group != nullptr || method_for(products, reductions, target) == GroupMethod::None) return 1;
  const int size = products[0].group_size();
  const ir::Polynomial trips = facts.algebra().trips(sum);
  return trips.content() % size == 0 && trips.constant() % size == 0 ? size : 1;
}

namespace {

/// Whether neighbouring results take some of the same elements, as under a filter's window.
bool overlaps(const Contraction& nest, const Contraction::Value& load) {
  for (int outer = 0; outer < nest.first_sum; ++outer) {
    for (int sum = nest.first_sum; sum <= nest.innermost(); ++sum) {
      const std::int64_t step = load.strides[outer].elements.value_or(0);
      const std::int64_t tap = load.strides[sum].elements.value_or(0);
      const double span = static_cast<double>(tap) * nest.loops[sum].trips;
      if (step > 0 && tap > 0 && step % tap == 0 && static_cast<double>(step) < span) return true;
    }
  }
  return false;
}

/// Whether each load overlaps itself, or misses some loop of the nest or one around it.
bool rereads_everything(ir::Facts& facts, const Contraction& nest) {
  const LoopSet all = only(nest.innermost() + 1) - 1;
  return std::ranges::all_of(nest.values, [&](const Contraction::Value& value) {
    const auto is_missed = [&](const For& around) { return !ir::Dependence(around.variable)(value.expr); };
    return value.buffer == nullptr || value.loops != all || overlaps(nest, value) ||
           std::ranges::any_of(facts.loops(), is_missed);
  });
}

}  // namespace

Reuse reuse_across(ir::Facts& facts, const For& loop) {
  constexpr double kEnoughRows = 8;
  const auto nest = as_contraction(facts, loop);
  if (!nest || !nest->is_long()) return Reuse::None;
  // With an operand that is read just once, as in a softmax over a sum with a bias, a tile gains less than fusing does.
  if (!rereads_everything(facts, *nest)) return Reuse::None;
  LoopSet long_loops = 0;
  for (int inner = 1; inner < nest->first_sum; ++inner)
    long_loops |= nest->loops[inner].trips >= kEnoughRows ? only(inner) : 0;
  const bool is_sole = std::ranges::any_of(nest->values, [&](const Contraction::Value& value) {
    return value.buffer != nullptr && (value.loops & nest->sum_loops()) != 0 &&
           (~value.loops & (long_loops | only(0))) == only(0);
  });
  return is_sole ? Reuse::Sole : Reuse::Shared;
}

}  // namespace lanewise::heuristics
