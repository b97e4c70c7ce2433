// Joins neighbouring loops that touch the same buffers, so that a value stays in a register, or a row in the cache.

#include "ir/transform/fuse.h"

#include <algorithm>
#include <deque>

#include "heuristics/contraction.h"
#include "heuristics/scheduler.h"
#include "ir/analysis/order.h"
#include "ir/transform/rewrite.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

Block fuse_neighbours(Scheduler& scheduler, const Block& body);

namespace {

/// A larger innermost loop would gain less from the cache than it loses in registers and compile time.
constexpr std::size_t kMaxInnermostNodes = 600;
constexpr std::size_t kMaxNodes = 2000;
/// Fewer rows would leave threads idle. Shorter ones are better vectorized across rows, which needs separate nests.
constexpr double kLeastRows = 8;
constexpr double kLeastRowLength = 16;

/// The perfectly nested loops at the top of a nest, less the iterations that it is to share with another.
class OuterLoops {
 public:
  OuterLoops(Facts& facts, const For& outermost) : facts_(facts), outermost_(outermost), innermost_(&outermost) {
    for (const For* loop = &outermost;
         loop != nullptr && as_integer(loop->begin) == 0 && is_fixed_at_entry(loop->end) && !runs_in_order(*loop);
         loop = sole_loop(loop->body)) {
      left_.emplace_back(loop->variable, facts.polynomial(loop->end));
      innermost_ = loop;
    }
  }

  /// Takes from both the most outer iterations that they can share, and gives their typical number: 256 for [8, 32, 5]
  /// and [256, 7].
  double share_with(OuterLoops& other) {
    double rows = 1;
    while (!left_.empty() && !other.left_.empty()) {
      const Polynomial& ours = left_.front().second;
      const Polynomial& theirs = other.left_.front().second;
      const Polynomial length = exact_ratio(facts_, ours, theirs) ? theirs : ours;
      if (!exact_ratio(facts_, ours, length) || !exact_ratio(facts_, theirs, length)) break;
      rows *= typical(length);
      share(length);
      other.share(length);
    }
    return rows;
  }

  bool has_rows() const { return !left_.empty() || contains<For>(innermost_->body); }

  /// Whether what is left are long rows, which are no less contiguous than the shared loops.
  bool runs_along_rows() const {
    if (!has_rows()) return true;
    // Nests that were fused before keep the rows that they have.
    const auto holds_loop = [](const Stmt& stmt) { return contains<For>({stmt}); };
    if (!left_.empty() && std::ranges::count_if(innermost_->body, holds_loop) > 1) return false;
    double length = longest_nest(innermost_->body);
    for (const auto& [variable, trips] : left_) length *= typical(trips);
    return length >= kLeastRowLength && most_contiguous(false) >= most_contiguous(true);
  }

 private:
  double typical(const Polynomial& length) const {
    return static_cast<double>(typical_value(facts_, facts_.algebra().expr(length)));
  }

  void share(const Polynomial& length) {
    auto& [variable, trips] = left_.front();
    trips = trips.divide(length).first;
    if (trips != Polynomial(1)) return;
    shared_.push_back(variable);
    left_.pop_front();
  }

  double longest_nest(const Block& block) const {
    double longest = 1;
    for (const Stmt& stmt : block) {
      const double trips = stmt.as<For>() != nullptr ? typical_trips(facts_, *stmt.as<For>()) : 1;
      for (const Block* inner : blocks_of(stmt)) longest = std::max(longest, trips * longest_nest(*inner));
    }
    return longest;
  }

  /// The most accesses within rows that are contiguous along one of the shared loops, or along one of the others.
  std::ptrdiff_t most_contiguous(bool is_shared) const {
    const Block nest{{outermost_, {}}};
    std::vector<Expr> offsets;
    std::vector<Expr> inner;
    for_each_node(nest, [&](Expr node) {
      if (node->op == Op::Load) offsets.push_back(node->operand(0));
    });
    for_each_stmt(nest, [&](const Stmt& stmt) {
      if (const auto* store = stmt.as<Store>()) offsets.push_back(store->offset);
      if (const auto* loop = stmt.as<For>(); loop != nullptr && std::ranges::count(shared_, loop->variable) == 0)
        inner.push_back(loop->variable);
    });
    Dependence moves_in_row;
    for (Expr variable : inner) moves_in_row.add(variable);
    std::ptrdiff_t most = 0;
    for (Expr variable : is_shared ? shared_ : inner) {
      most = std::max(most, std::ranges::count_if(offsets, [&](Expr offset) {
                        return moves_in_row(offset) && facts_.polynomial(offset).split(variable).first == Polynomial(1);
                      }));
    }
    return most;
  }

  Facts& facts_;
  const For& outermost_;
  const For* innermost_;
  std::deque<std::pair<Expr, Polynomial>> left_;  ///< Each loop's variable and length.
  std::vector<Expr> shared_;
};

/// For loops of different lengths, of which the longer would be cut into rows.
bool rows_pay(Scheduler& scheduler, const For& first, const For& second) {
  if (scheduler.given("parallel", first) != nullptr || scheduler.given("parallel", second) != nullptr) return false;
  OuterLoops earlier(scheduler.facts, first);
  OuterLoops later(scheduler.facts, second);
  double rows = earlier.share_with(later);
  for (const For& outer : scheduler.facts.loops()) rows *= typical_trips(scheduler.facts, outer);
  return rows >= kLeastRows && earlier.has_rows() && earlier.runs_along_rows() && later.runs_along_rows();
}

/// Whether two joined loops, once those inside them are joined too, are a single contraction.
bool becomes_one_contraction(const Scheduler& scheduler, const Trial& trial) {
  Workspace& workspace = scheduler.workspace;
  Scheduler sandbox = scheduler;
  const std::size_t labels = workspace.labels.mark();
  const auto notes = workspace.notes;
  workspace.labels.take_again(trial.labels);
  const Block joined = fuse_neighbours(sandbox, trial.result);
  workspace.labels.give_back(labels);
  workspace.notes = notes;
  const For* loop = fusible_loop(joined.front());
  const auto nest = loop != nullptr ? as_contraction(workspace.facts, *loop) : std::nullopt;
  if (!nest) return false;
  // A reduction of the results ties the loops to their order, so each tile of rows passes over all the other operand.
  const bool is_tied = nest->first_free() > 0;
  const auto is_in_panels = [](const Contraction::Value& value) {
    return std::ranges::any_of(value.strides, [](const Contraction::Stride& stride) { return stride.block > 0; });
  };
  if (is_tied && std::ranges::any_of(nest->values, is_in_panels)) return false;
  return !is_tied || nest->bytes_reread_across(0) <= static_cast<double>(scheduler.target.l2_bytes) / 2;
}

/// Whether no access of the loop is contiguous along it, so that the lanes will go across another.
bool walks_down_columns(Facts& facts, const For& loop) {
  bool is_strided = true;
  const auto examine = [&](Expr offset) {
    is_strided = is_strided && facts.polynomial(offset).split(loop.variable).first != Polynomial(1);
  };
  for_each_node(loop.body, [&](Expr node) {
    if (node->op == Op::Load) examine(node->operand(0));
  });
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) examine(store->offset);
  });
  return is_strided;
}

/// Whether a store in the loop's inner loops moves to the next element with this one.
bool stores_down_columns(Facts& facts, const For& loop) {
  Dependence inner;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (const auto* each = stmt.as<For>()) inner.add(each->variable);
  });
  return any_stmt(loop.body, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    return store != nullptr && inner(store->offset) &&
           facts.polynomial(store->offset).split(loop.variable).first == Polynomial(1);
  });
}

/// A nest that only transposes what the first computes goes in blocks while it has enough columns, and else lane by
/// lane.
bool only_transposes(Facts& facts, const For& first, const For& second) {
  const double columns = typical_trips(facts, second);
  return !contains<Fold>(second.body) && !involves_order(second.body) && columns >= kLeastRows &&
         columns < kLeastRowLength * typical_trips(facts, first) && stores_down_columns(facts, second) &&
         !stores_down_columns(facts, first) && !buffers_passed(first.body, second.body).empty();
}

/// What joins a loop that runs in order loses its own threads, and beside `in order` its lanes too.
bool bears_order(Scheduler& scheduler, const For& ordered, const For& other) {
  if (!runs_in_order(ordered) || other.variable->is_ordered) return true;
  if (contains<For>(other.body)) return false;
  if (ordered.variable->is_ordered || contains<For>(ordered.body)) return walks_down_columns(scheduler.facts, other);
  return !scheduler.facts.loops().empty() || scheduler.cost({{other, {}}}) <= scheduler.cost({{ordered, {}}});
}

std::optional<Block> join(Scheduler& scheduler, const Stmt& previous, const Stmt& next) {
  const auto* first = previous.as<For>();
  const For* second = fusible_loop(next);
  if (first == nullptr || second == nullptr) return std::nullopt;
  if (!bears_order(scheduler, *first, *second) || !bears_order(scheduler, *second, *first)) return std::nullopt;
  const bool is_one_range = first->begin == second->begin && first->end == second->end;
  const bool over_rows = !is_one_range || (contains<For>(first->body) && contains<For>(second->body));
  const Reuse reuse = is_enabled(scheduler.settings, "register_tiles")
                          ? std::max(reuse_across(scheduler.facts, *first), reuse_across(scheduler.facts, *second))
                          : Reuse::None;
  const bool pays = is_one_range || (next.as<Fold>() == nullptr && rows_pay(scheduler, *first, *second));
  const bool keeps_results_near = reuse != Reuse::None || !scheduler.facts.loops().empty();
  if (keeps_results_near && only_transposes(scheduler.facts, *first, *second)) return std::nullopt;
  if (!pays && reuse == Reuse::None) return std::nullopt;
  if (node_count(first->body) + node_count(second->body) > (over_rows ? kMaxNodes : kMaxInnermostNodes))
    return std::nullopt;

  const bool passes_values = !buffers_passed(first->body, second->body).empty();
  const BufferSet first_reads = buffers_read(first->body);
  const bool read_alike = std::ranges::any_of(buffers_read(second->body),
                                              [&](const Buffer* buffer) { return first_reads.contains(buffer); });
  if (!passes_values && !read_alike) return std::nullopt;
  const Block apart{previous, next};
  auto trial = scheduler.attempt(apart, {Step{"fuse", {label_of(*first), label_of(*second)}}});
  if (!trial || (!passes_values && !over_rows && scheduler.cost(trial->result) > scheduler.cost(apart)))
    return std::nullopt;
  // A product takes in what follows each of its results. Anything else in its rows would stand in a tile's way.
  if ((!pays || reuse == Reuse::Sole) && !becomes_one_contraction(scheduler, *trial)) return std::nullopt;
  Block both = scheduler.accept(std::move(*trial), next.location,
                                "the loop over " + second->variable->name + " joined the one before it");
  // The next loop must find a contraction here.
  return reuse == Reuse::None ? both : fuse_neighbours(scheduler, both);
}

}  // namespace

Block fuse_neighbours(Scheduler& scheduler, const Block& body) {
  const Facts::Scope scope(scheduler.facts);
  Block result;
  /// Whether it joined any loops inside the last statement.
  const auto finish_last = [&] {
    if (result.empty()) return false;
    const std::size_t steps = scheduler.steps().size();
    rewrite_inside(scheduler.facts, result.back(),
                   [&](const Block& inner) { return fuse_neighbours(scheduler, inner); });
    return scheduler.steps().size() > steps;
  };
  for (const Stmt& stmt : body) {
    auto both = result.empty() ? std::nullopt : join(scheduler, result.back(), stmt);
    // Once its inner loops are joined, a nest may have more rows to share.
    if (!both && finish_last()) both = join(scheduler, result.back(), stmt);
    if (both) {
      result.back() = std::move(both->front());
    } else {
      result.push_back(stmt);
    }
  }
  finish_last();
  return result;
}

}  // namespace lanewise::heuristics
