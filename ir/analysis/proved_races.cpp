// A race is proved by a witness: a few iterations of each loop are run without data, and touch one element.
//
// Sizes are large and unrelated numbers, so offsets meet only if they do so for all sizes. Data is a random number
// that stands for any. It takes part in `+`, `-` and `*`; all else makes of it another that depends on the operands
// alone. A race must show in each order of the sizes that is tried, unless its loop writes too little there.

#include "ir/analysis/proved_races.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "ir/analysis/algebra.h"
#include "ir/analysis/order.h"
#include "ir/analysis/walk.h"
#include "ir/evaluate.h"
#include "ir/node_table.h"

namespace lanewise::ir {
namespace {

/// For one walk. What it has not reached by then stays unproved.
constexpr std::int64_t kMostSteps = 400'000;
constexpr std::uint64_t kLeastSize = 1U << 14U;
/// Sizes lie far apart, within this factor, so that one may hold several times another.
constexpr double kSizeSpread = 4096;
/// Of the constants in a loop's offsets, so many are tried as distances between iterations.
constexpr std::size_t kMostDistances = 3;
/// Deeper nests are tried at their first iterations only.
constexpr int kMostFarDepth = 3;
/// A loop with bounds from data may be kept short on purpose, but hardly this short.
constexpr std::uint64_t kFarthestInRaggedLoop = 4;
/// Of the sizes, so many are tried as the largest.
constexpr std::size_t kMostLargestSizes = 6;

Bits mix(Bits a, Bits b) {
  const Bits bits = (a ^ (a >> 29U) ^ (b * 0x9E3779B97F4A7C15)) * 0xBF58476D1CE4E5B9 + 1;
  return (bits ^ (bits >> 32U)) * 0x94D049BB133111EB;
}

/// The buffers that could race, and the loops that write them.
class Suspects {
 public:
  struct Loop {
    int height = 1;  ///< Of the nest that it heads.
    std::set<std::uint64_t> distances;
  };

  explicit Suspects(const Block& body) {
    BufferSet read = buffers_read(body);
    std::unordered_map<const Buffer*, bool> only_adds;
    for_each_stmt(body, [&](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      if (store == nullptr || store->buffer->is_variable || store->buffer->is_window) return;
      const auto [first, is_first] = only_adds.try_emplace(store->buffer, store->adds);
      if (read.contains(store->buffer) || !(is_first || (first->second && store->adds))) buffers_.insert(store->buffer);
    });
    if (!buffers_.empty()) survey(body);
  }

  bool is_empty() const { return loops_.empty(); }
  bool has(const Buffer* buffer) const { return buffers_.contains(buffer); }
  const Loop* find(const For& loop) const {
    const auto found = loops_.find(&loop);
    return found != loops_.end() ? &found->second : nullptr;
  }

 private:
  /// The height of the block's highest nest that writes a suspect: 0 for a bare store, and -1 for none.
  int survey(const Block& block) {
    int height = -1;
    for (const Stmt& stmt : block) {
      if (const auto* store = stmt.as<Store>(); store != nullptr && has(store->buffer)) height = std::max(height, 0);
      for (const Block* inner : blocks_of(stmt)) {
        int below = survey(*inner);
        if (const auto* loop = stmt.as<For>(); loop != nullptr && below >= 0) {
          ++below;
          loops_[loop] = {below, below <= kMostFarDepth ? distances_in(*loop) : std::set<std::uint64_t>{}};
        }
        height = std::max(height, below);
      }
    }
    return height;
  }

  /// The `c` of each `variable + c` and `variable - c`.
  static std::set<std::uint64_t> distances_in(const For& loop) {
    std::set<std::uint64_t> distances;
    const Dependence moves(loop.variable);
    for_each_node(loop.body, [&](Expr node) {
      if (!is_index_arithmetic(node) || (node->op != Op::Add && node->op != Op::Sub)) return;
      for (Expr operand : node->operands()) {
        const std::int64_t number = as_integer(operand).value_or(0);
        if (number > 2 && distances.size() < kMostDistances && moves(node)) distances.insert(number);
      }
    });
    return distances;
  }

  BufferSet buffers_;
  std::unordered_map<const For*, Loop> loops_;
};

class Walk {
 public:
  /// `sizes` get ascending values. With `goes_far`, it tries more than the first two iterations of each loop.
  Walk(const Kernel& kernel, const Suspects& suspects, const std::vector<Expr>& sizes, bool goes_far)
      : suspects_(suspects), goes_far_(goes_far) {
    for (const Param& param : kernel.params) {
      if (param.variable != nullptr) bind(param.variable, any());
    }
    const double ratio = std::pow(kSizeSpread, 1.0 / static_cast<double>(sizes.size() + 1));
    double size = kLeastSize;
    for (Expr variable : sizes) {
      bind(variable, {static_cast<Bits>(size) + (any().bits % kLeastSize), true});
      size *= ratio;
    }
    run(kernel.body);
    // An access outside its buffer shows that a size cannot be as large as it is here.
    if (goes_far) std::erase_if(races_, [&](const Race& race) { return overrun_.contains(race.buffer); });
  }

  const std::vector<Race>& races() const { return races_; }
  /// Whether another order of the sizes may run more.
  bool met_an_empty_loop() const { return met_an_empty_loop_; }

  /// Whether the race's loop wrote its buffer here in two iterations, and did not race.
  bool refutes(const Race& race) const {
    const auto written = writes_.find({race.loop, race.buffer});
    const auto is_same = [&](const Race& own) { return own.loop == race.loop && own.buffer == race.buffer; };
    return written != writes_.end() && written->second.size() > 1 && std::ranges::none_of(races_, is_same);
  }

 private:
  struct Access {
    const Buffer* buffer;
    Bits element;
    Touch touch;
    const Location* location;
  };
  using Accesses = std::vector<Access>;
  struct Value {
    Bits bits = 0;
    bool is_exact = false;
  };
  struct Slot {
    Value value;
    std::uint64_t statement = 0;
  };

  Value any() { return {mix(++drawn_, 1), false}; }
  void bind(Expr variable, Value value) { slots_[variable].value = value; }

  Value evaluate(Expr node) {
    if (node->op == Op::Constant) return {node->bits, true};
    if (node->arity == 0 || slots_[node].statement == statement_) return slots_[node].value;
    --steps_left_;
    const Value value = compute(node);
    slots_[node] = {value, statement_};
    return value;
  }

  Value compute(Expr node) {
    if (node->op == Op::If) {
      const Value condition = evaluate(node->operand(0));
      if (condition.is_exact) return evaluate(node->operand(condition.bits != 0 ? 1 : 2));
      if (steps_left_ > 0) run_either([&](bool truth) { evaluate(node->operand(truth ? 1 : 2)); });
      return any();
    }
    if (node->op == Op::Load) {
      const Value offset = evaluate(node->operand(0));
      if (node->buffer->kind == BufferKind::In) return {mix(number_of(node->buffer), offset.bits), false};
      touch(node->buffer, node->operand(0), Touch::Read);
      return any();
    }
    std::array<Bits, 4> operands{};
    Bits hash = mix(static_cast<Bits>(node->op), static_cast<Bits>(node->type));
    bool is_exact = info(node->op).exact;
    for (std::size_t position = 0; position < node->arity; ++position) {
      const Value operand = evaluate(node->operand(position));
      operands.at(position) = operand.bits;
      hash = mix(hash, operand.bits);
      is_exact = is_exact && operand.is_exact;
    }
    if (!is_exact && !is_index_arithmetic(node)) return {hash, false};
    return {evaluate_operation(node, {operands.data(), node->arity}), is_exact};
  }

  Bits number_of(const Buffer* buffer) { return numbers_.try_emplace(buffer, any().bits).first->second; }

  void touch(const Buffer* buffer, Expr offset, Touch touch) {
    if (!suspects_.has(buffer)) return;
    const std::optional<Bits> element = locate(*buffer, offset);
    if (!element) {
      overrun_.insert(buffer);
      return;
    }
    record({buffer, *element, touch, location_});
  }

  void record(const Access& access) {
    const auto [buffer, element, touch, location] = access;
    if (side_ != nullptr) side_->push_back(access);
    for (const auto& [loop, iteration] : open_loops_) {
      if (touch != Touch::Read) writes_[{loop, buffer}].insert(iteration);
    }
    const std::optional<Race> race = finder_.record(buffer, static_cast<std::int64_t>(element), {location, touch});
    if (race && raced_.emplace(race->loop, buffer).second) races_.push_back(*race);
  }

  /// A number for the element, or none if it is outside. It goes by subscripts where there are several, since a row
  /// runs into the next only with these sizes.
  std::optional<Bits> locate(const Buffer& buffer, Expr offset) {
    Bits hash = 0;
    bool is_inside = true;
    const auto may_be_below = [&](Expr subscript, double limit) {
      const Value value = evaluate(subscript);
      const auto number = static_cast<std::int64_t>(value.bits);
      const bool is_below = number >= 0 && static_cast<double>(number) < limit;
      hash = mix(hash, value.bits);
      is_inside = is_inside && is_below;
      return is_below || !value.is_exact;
    };
    const auto extent = [&](std::size_t axis) {
      return static_cast<double>(static_cast<std::int64_t>(evaluate(buffer.extents[axis]).bits));
    };
    Expr leading = offset;
    std::size_t axis = buffer.extents.size() - 1;
    for (; axis > 0 && leading->op == Op::Add; --axis) {
      const Expr rows = leading->operand(0);
      if (rows->op != Op::Mul || rows->operand(1) != buffer.extents[axis]) break;
      if (!may_be_below(leading->operand(1), extent(axis))) return std::nullopt;
      leading = rows->operand(0);
    }
    double length = extent(axis);
    while (axis > 0) length *= extent(--axis);
    if (!may_be_below(leading, length)) return std::nullopt;
    return is_inside ? evaluate(offset).bits : hash;
  }

  /// Whether it came to its end, and to no `Break`.
  bool run(std::span<const Stmt> block) {
    for (std::size_t position = 0; position < block.size() && steps_left_-- > 0; ++position) {
      const Stmt& stmt = block[position];
      location_ = &stmt.location;
      ++statement_;
      const auto* exit = stmt.as<Break>();
      if (exit == nullptr) {
        run(stmt);
        continue;
      }
      const Value ends = evaluate(exit->condition);
      if (!ends.is_exact) run_apart([&] { run(block.subspan(position + 1)); });
      if (!ends.is_exact || ends.bits != 0) return false;
    }
    return true;
  }

  /// What data may skip proves nothing of the loops around it, but still of those in it.
  Accesses run_apart(const std::function<void()>& action) {
    Accesses accesses;
    RaceFinder outer = std::exchange(finder_, {});
    Accesses* outer_side = std::exchange(side_, &accesses);
    ++statement_;
    action();
    ++statement_;
    side_ = outer_side;
    finder_ = std::move(outer);
    return accesses;
  }

  /// For a condition on data. What both sides do happens for any data.
  void run_either(const std::function<void(bool)>& run_side) {
    const Accesses first = run_apart([&] { run_side(true); });
    std::set<std::tuple<const Buffer*, Bits, Touch>> second;
    for (const Access& access : run_apart([&] { run_side(false); }))
      second.emplace(access.buffer, access.element, access.touch);
    for (const Access& access : first) {
      if (second.contains({access.buffer, access.element, access.touch})) record(access);
    }
  }

  void run(const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) return bind(let->variable, evaluate(let->value));
    if (const auto* loop = stmt.as<For>()) return run_loop(stmt, *loop);
    if (const auto* branch = stmt.as<If>()) return run_branch(stmt, *branch);
    if (const auto* local = stmt.as<Local>()) return finder_.forget(local->buffer);
    if (const auto* store = stmt.as<Store>()) {
      evaluate(store->offset);
      evaluate(store->value);
      return touch(store->buffer, store->offset, store->adds ? Touch::Add : Touch::Write);
    }
    if (const auto* fold = stmt.as<Fold>()) run(fold->body);
    if (const auto* scan = stmt.as<Scan>()) {
      for (Expr value : scan->values) evaluate(value);
    } else {
      for (Expr expr : exprs_of(stmt)) evaluate(expr);
    }
    for (Expr result : variables_bound_by(stmt)) bind(result, any());
  }

  void run_branch(const Stmt& stmt, const If& branch) {
    const Value condition = evaluate(branch.condition);
    const auto run_side = [&](bool truth) {
      run(truth ? branch.then_body : branch.else_body);
      if (branch.result == nullptr || steps_left_ <= 0) return;
      location_ = &stmt.location;
      ++statement_;
      bind(branch.result, evaluate(truth ? branch.then_value : branch.else_value));
    };
    if (condition.is_exact) return run_side(condition.bits != 0);
    run_either(run_side);
    if (branch.result != nullptr) bind(branch.result, any());
  }

  void run_loop(const Stmt& stmt, const For& loop) {
    const Value begin = evaluate(loop.begin);
    const Value end = evaluate(loop.end);
    const Suspects::Loop* suspect = suspects_.find(loop);
    const bool is_exact = begin.is_exact && end.is_exact;
    if (suspect == nullptr && depth_ == 0) return;
    if (is_exact && static_cast<std::int64_t>(end.bits) <= static_cast<std::int64_t>(begin.bits)) {
      met_an_empty_loop_ = met_an_empty_loop_ || ((loop.begin->sources | loop.end->sources) & ~kFromLoops) != 0;
      return;
    }

    // With bounds from data this is huge, unless the two differ by a constant.
    const std::uint64_t trips = end.bits - begin.bits;
    std::set<std::uint64_t> iterations{0, 1};
    if (goes_far_ && suspect != nullptr && depth_ + suspect->height <= kMostFarDepth) {
      iterations.insert(2);
      if (is_exact) iterations.insert({trips - 2, trips - 1});
      for (const std::uint64_t distance : suspect->distances) {
        if (is_exact || distance <= kFarthestInRaggedLoop) iterations.insert(distance);
        if (is_exact) iterations.insert(trips - 1 - distance);
      }
    }
    ++depth_;
    open_loops_.emplace_back(&stmt, 0);
    finder_.enter(stmt, loop.variable->is_ordered);
    for (const std::uint64_t iteration : iterations) {
      if (iteration >= trips) break;
      finder_.begin_iteration();
      open_loops_.back().second = iteration;
      bind(loop.variable, {begin.bits + iteration, is_exact});
      // The iterations that are skipped may have ended the loop.
      if (!run(loop.body) || (iteration == 1 && has_break(loop))) break;
    }
    finder_.leave();
    open_loops_.pop_back();
    --depth_;
  }

  const Suspects& suspects_;
  bool goes_far_;
  std::int64_t steps_left_ = kMostSteps;
  std::uint64_t statement_ = 1;
  std::uint64_t drawn_ = 0;
  int depth_ = 0;
  const Location* location_ = nullptr;
  NodeTable<Slot> slots_;
  std::unordered_map<const Buffer*, Bits> numbers_;
  RaceFinder finder_;
  Accesses* side_ = nullptr;  ///< Of the innermost side that data may skip.
  bool met_an_empty_loop_ = false;
  std::vector<std::pair<const Stmt*, std::uint64_t>> open_loops_;                    ///< Each with its iteration.
  std::map<std::pair<const Stmt*, const Buffer*>, std::set<std::uint64_t>> writes_;  ///< The iterations that wrote.
  BufferSet overrun_;
  std::set<std::pair<const Stmt*, const Buffer*>> raced_;
  std::vector<Race> races_;
};

/// Whether it found any.
bool order_some(const Kernel& kernel, const Suspects& suspects, bool goes_far, std::vector<Race>& races) {
  std::vector<Expr> sizes;
  for (const Param& param : kernel.params) {
    if (param.variable != nullptr && param.variable->role == Role::Size) sizes.push_back(param.variable);
  }
  std::deque<Walk> walks;
  const Walk& ascending = walks.emplace_back(kernel, suspects, sizes, goes_far);
  if (ascending.races().empty() && !ascending.met_an_empty_loop()) return false;
  const Walk& descending = walks.emplace_back(kernel, suspects, std::vector(sizes.rbegin(), sizes.rend()), goes_far);
  const bool tries_more = ascending.met_an_empty_loop() && descending.met_an_empty_loop();
  for (std::size_t largest = 1; tries_more && largest + 1 < std::min(sizes.size(), kMostLargestSizes); ++largest) {
    std::vector<Expr> order = sizes;
    std::swap(order[largest], order.back());
    walks.emplace_back(kernel, suspects, order, goes_far);
  }
  const std::size_t before = races.size();
  for (const Walk& witness : walks) {
    for (const Race& race : witness.races()) {
      const bool holds = std::ranges::none_of(walks, [&](const Walk& walk) { return walk.refutes(race); });
      if (holds && !std::exchange(race.variable()->is_ordered, true)) races.push_back(race);
    }
  }
  return races.size() > before;
}

}  // namespace

std::vector<Race> order_racing_loops(const Kernel& kernel) {
  const Suspects suspects(kernel.body);
  std::vector<Race> races;
  if (suspects.is_empty()) return races;
  for (const bool goes_far : {false, true}) {
    // One loop's race can hide that of a loop inside it.
    while (order_some(kernel, suspects, goes_far, races)) {
    }
  }
  std::ranges::sort(races, {}, [](const Race& race) { return race.variable()->id; });
  return races;
}

}  // namespace lanewise::ir
