#include "bench/work.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <set>
#include <unordered_set>

#include "api/arguments.h"
#include "api/kernel.h"
#include "ir/analysis/walk.h"
#include "ir/evaluate.h"
#include "ir/node_table.h"
#include "ir/scalar.h"

namespace lanewise::bench {
namespace {

using ir::Expr;
using ir::Op;
using Number = std::optional<std::int64_t>;
using Loops = std::set<Expr>;  // By their variables.

/// Evaluates integers that follow from the arguments and the loop variables, without running the kernel.
class Integers {
 public:
  Integers(const Kernel& kernel, const Inputs& inputs) {
    const api::BoundArguments bound(kernel, inputs.arguments());
    const ir::Kernel& source = kernel.state().ir;
    for (std::size_t position = 0; position < source.params.size(); ++position) {
      const auto [variable, buffer] = source.params[position];
      if (buffer == nullptr) set(variable, ir::read_scalar(variable->type, bound.pointers()[position]));
      if (buffer != nullptr && buffer->kind == ir::BufferKind::In) arrays_[buffer] = &inputs.arrays.at(buffer->name);
    }
    ir::for_each_stmt(source.body, [&](const ir::Stmt& stmt) {
      if (const auto* let = stmt.as<ir::Let>()) definitions_[let->variable] = let->value;
    });
  }

  void set(Expr variable, Number value) {
    variables_[variable] = value;
    ++epoch_;
  }

  /// Visits the nodes of `root` that are not `done`, operands first. A name's one operand is its definition.
  template <class Done, class Visit>
  void walk(Expr root, Done done, Visit visit) const {
    for (std::vector<Expr> pending{root}; !pending.empty();) {
      const Expr node = pending.back();
      const std::size_t height = pending.size();
      if (!done(node)) std::ranges::remove_copy_if(operands_of(node), std::back_inserter(pending), done);
      if (pending.size() > height) continue;
      pending.pop_back();
      if (!done(node)) visit(node);
    }
  }

  std::span<const Expr> operands_of(Expr node) const {
    const auto definition = node->op == Op::Variable ? definitions_.find(node) : definitions_.end();
    return definition != definitions_.end() ? std::span(&definition->second, 1) : node->operands();
  }

  Number value(Expr root) {
    const auto is_done = [&](Expr node) { return values_[node].epoch == epoch_; };
    walk(root, is_done, [&](Expr node) { values_[node] = {compute(node), epoch_}; });
    return values_[root].number;
  }

 private:
  struct Cached {
    Number number;
    std::uint64_t epoch = 0;
  };

  Number compute(Expr node) {
    if (ir::is_real(node->type)) return std::nullopt;
    if (node->op == Op::Constant) return node->bits;
    const std::span<const Expr> operands = operands_of(node);
    if (operands.empty()) return variables_[node];
    const Number first = values_[operands[0]].number;
    if (!first || node->op == Op::Variable) return first;
    if (node->op == Op::If || node->op == Op::Select) return values_[operands[*first != 0 ? 1 : 2]].number;
    if (node->op == Op::Load) {
      const auto array = arrays_.find(node->buffer);
      if (array == arrays_.end() || *first < 0 || *first >= array->second->length()) return std::nullopt;
      return ir::read_scalar(node->type, array->second->element(*first));
    }
    std::array<ir::Bits, 4> bits{};
    for (std::size_t position = 0; position < operands.size(); ++position) {
      const Number operand = values_[operands[position]].number;
      if (!operand) return std::nullopt;
      bits.at(position) = *operand;
    }
    return ir::evaluate_operation(node, {bits.data(), operands.size()});
  }

  std::unordered_map<const ir::Buffer*, const Tensor*> arrays_;
  std::unordered_map<Expr, Expr> definitions_;
  ir::NodeTable<Number> variables_;
  ir::NodeTable<Cached> values_;
  std::uint64_t epoch_ = 1;
};

/// A loop, or one side of a branch.
struct Level {
  const ir::For* loop = nullptr;
  Expr condition = nullptr;
  bool side = true;

  auto operator<=>(const Level&) const = default;
};
/// The levels around a statement, outermost first.
using Path = std::span<const Level>;

/// The elements of one buffer that are read, or that are written.
struct Touched {
  std::vector<bool> marked;
  double estimated = 0;  ///< Of accesses that were not enumerated.

  std::size_t count() const {
    return std::min<double>(marked.size(), estimated + static_cast<double>(std::ranges::count(marked, true)));
  }
};

double flops_of(Expr node, bool is_data) {
  if (node->op >= Op::Rand) return ir::info(node->op).cost;
  const bool is_arithmetic = node->op >= Op::Add && !is_comparison(node->op);
  if (!is_arithmetic || node->type == ir::Type::Bool || !(is_data || ir::is_real(node->type))) return 0;
  return node->op == Op::Fma ? 2 : ir::info(node->op).exact ? 1 : ir::info(node->op).cost;
}

double flops_of(ir::ReduceKind kind) {
  return kind == ir::ReduceKind::Dot ? 2 : kind == ir::ReduceKind::Welford ? 4 : 1;
}

class Counter {
 public:
  Counter(const Kernel& kernel, const Inputs& inputs)
      : source_(kernel.state().ir), inputs_(inputs), integers_(kernel, inputs) {}

  Work count() {
    find_live_values();
    visit(source_.body);
    for (const auto& [where, each] : operations_) {
      const Runs runs = runs_of(where.first, where.second, kSamplesOfOperations);
      work_.flops += runs.count * each.flops;
      work_.f32_flops += runs.count * each.f32_flops;
      work_.stores += runs.count * each.stores;
      work_.has_flops = work_.has_flops && runs.is_known;
    }
    for (const ir::Param& param : source_.params) {
      if (param.buffer == nullptr) continue;
      const std::size_t read = reads_[param.buffer].count() * size_of(param.type());
      const std::size_t written = writes_[param.buffer].count() * size_of(param.type());
      const std::size_t updated = std::min(read, written);
      work_.traffic.read += read - updated;
      work_.traffic.written += written - updated;
      work_.traffic.updated += updated;
    }
    return work_;
  }

 private:
  static constexpr double kSamplesOfOperations = 1 << 14;
  static constexpr double kSamplesOfAnAccess = 256;
  static constexpr double kMostRunsOfAnAccess = 1 << 15;

  struct Properties {
    bool is_set = false;
    Loops loops;           ///< Those that its value depends on.
    bool is_data = false;  ///< It depends on memory.
  };
  struct Operations {
    double flops = 0;
    double f32_flops = 0;
    double stores = 0;
  };
  struct Runs {
    double count = 0;
    bool is_known = true;
  };

  // ---- Finding the operations and accesses ----

  /// The expansion of a `sort` is full of values that nothing reads.
  void find_live_values() {
    const auto is_done = [&](Expr node) { return live_.contains(node); };
    ir::for_each_stmt(source_.body, [&](const ir::Stmt& stmt) {
      if (stmt.as<ir::Let>() != nullptr) return;
      for (Expr root : ir::exprs_of(stmt)) integers_.walk(root, is_done, [&](Expr node) { live_.insert(node); });
    });
  }

  void visit(const ir::Block& block) {
    for (const ir::Stmt& stmt : block) {
      if (const auto* let = stmt.as<ir::Let>(); let != nullptr && !live_.contains(let->variable)) continue;
      for (Expr expr : ir::exprs_of(stmt)) visit(expr);
      for (Expr variable : stmt.as<ir::Let>() != nullptr ? std::vector<Expr>() : ir::variables_bound_by(stmt)) {
        properties_[variable] = {true, loops_around(), true};
      }
      std::visit([&](const auto& node) { visit_statement(node); }, stmt.node);
    }
  }

  void visit_inside(const Level& level, const ir::Block& block) {
    path_.push_back(level);
    visit(block);
    path_.pop_back();
  }

  void visit_statement(const auto& /*other*/) {}
  void visit_statement(const ir::For& loop) { visit_inside({&loop}, loop.body); }
  void visit_statement(const ir::Local& local) { loops_around_locals_[local.buffer] = loops_around(); }
  void visit_statement(const ir::Break& /*exit*/) { work_.has_flops = false; }

  void visit_statement(const ir::If& branch) {
    visit_inside({nullptr, branch.condition, true}, branch.then_body);
    visit_inside({nullptr, branch.condition, false}, branch.else_body);
  }

  void visit_statement(const ir::Fold& fold) {
    for (const auto& [kind, results] : fold.reductions) reductions_[results[0]] = kind;
    visit(fold.body);
  }

  void visit_statement(const ir::Accumulate& step) {
    add({}, flops_of(reductions_.at(step.target)), step.operands[0]->type);
  }

  void visit_statement(const ir::Scan& scan) {
    for (Expr result : scan.results) add({}, 1, result->type);
  }

  void visit_statement(const ir::Store& store) {
    if (store.adds) add({}, 1, store.value->type);
    if (store.adds) touch(reads_, store.buffer, store.offset);
    touch(writes_, store.buffer, store.offset);
    ++operations_[{path_, {}}].stores;
  }

  void visit(Expr root) {
    const auto is_done = [&](Expr node) { return properties_[node].is_set; };
    integers_.walk(root, is_done, [&](Expr node) {
      Properties own{true, node->role == ir::Role::Loop ? Loops{node} : Loops(), node->op == Op::Load};
      for (Expr operand : integers_.operands_of(node)) {
        own.loops.insert(properties_[operand].loops.begin(), properties_[operand].loops.end());
        own.is_data = own.is_data || properties_[operand].is_data;
      }
      if (node->op == Op::Load && node->buffer->kind != ir::BufferKind::In) own.loops.merge(ordered_loops_around());
      if (node->op == Op::Load) own.loops.merge(Loops(loops_around_locals_[node->buffer]));
      properties_[node] = own;
      if (node->op == Op::Load && node->buffer->kind != ir::BufferKind::Out)
        touch(reads_, node->buffer, node->operand(0));
      add(other_loops(own.loops), flops_of(node, own.is_data), node->type);
    });
  }

  Loops loops_around() const {
    Loops loops;
    for (const Level& level : path_) {
      if (level.loop != nullptr) loops.insert(level.loop->variable);
    }
    return loops;
  }

  Loops ordered_loops_around() const {
    Loops loops = loops_around();
    std::erase_if(loops, [](Expr variable) { return !variable->is_ordered; });
    return loops;
  }

  /// Those of the loops around that are not among `used`.
  Loops other_loops(const Loops& used) const {
    Loops loops = loops_around();
    std::erase_if(loops, [&](Expr variable) { return used.contains(variable); });
    return loops;
  }

  /// A value need not be computed again in the loops `invariant`.
  void add(const Loops& invariant, double flops, ir::Type type) {
    if (flops == 0) return;
    Operations& operations = operations_[{path_, invariant}];
    operations.flops += flops;
    operations.f32_flops += flops * size_of(type) / 4;
  }

  // ---- Counting how often they run ----

  /// The loops of `path` on which later bounds or conditions depend.
  Loops controlling_loops(Path path) {
    Loops loops;
    for (const auto& [loop, condition, side] : path) {
      for (Expr expr : loop != nullptr ? std::vector{loop->begin, loop->end} : std::vector{condition})
        loops.insert(properties_[expr].loops.begin(), properties_[expr].loops.end());
    }
    return loops;
  }

  bool is_skipped(const Level& branch) {
    const Number condition = integers_.value(branch.condition);
    return condition && (*condition != 0) != branch.side;
  }

  /// Each of the loops `once` counts as one iteration.
  Runs runs_of(Path path, const Loops& once, double most_samples) {
    const Loops sampled = controlling_loops(path);
    const double samples = std::pow(most_samples, 1.0 / static_cast<double>(std::max<std::size_t>(sampled.size(), 1)));
    bool is_known = true;
    const std::function<double(Path)> count = [&](Path rest) -> double {
      if (rest.empty()) return 1;
      const ir::For* loop = rest[0].loop;
      if (loop == nullptr) return is_skipped(rest[0]) ? 0 : count(rest.subspan(1));
      const Number begin = integers_.value(loop->begin);
      const Number end = integers_.value(loop->end);
      is_known = is_known && begin && end;
      if (!begin || !end || *end <= *begin) return 0;
      const double trips = static_cast<double>(*end) - static_cast<double>(*begin);
      const int taken = sampled.contains(loop->variable) ? static_cast<int>(std::min(trips, samples + 0.01)) : 1;
      double sum = 0;
      for (int sample = 0; sample < taken; ++sample) {
        // Evenly spaced samples could all meet the same phase of a periodic condition.
        const double jitter = taken < trips ? std::generate_canonical<float, 24>(random_) : 0;
        integers_.set(loop->variable, *begin + static_cast<std::int64_t>((sample + jitter) * trips / taken));
        sum += count(rest.subspan(1));
      }
      integers_.set(loop->variable, std::nullopt);
      return sum / taken * (once.contains(loop->variable) ? 1 : trips);
    };
    const double total = count(path);
    return {total, is_known};
  }

  // ---- Marking the elements that they touch ----

  bool is_affine(Expr offset, Expr variable) {
    std::unordered_map<Expr, int> degrees;
    const auto is_done = [&](Expr node) { return degrees.contains(node); };
    integers_.walk(offset, is_done, [&](Expr node) {
      int sum = 0;
      int highest = node == variable ? 1 : 0;
      for (Expr operand : integers_.operands_of(node)) {
        sum += degrees.at(operand);
        highest = std::max(highest, degrees.at(operand));
      }
      const bool keeps_degree =
          std::ranges::count(std::array{Op::Variable, Op::Add, Op::Sub, Op::Neg, Op::Index}, node->op) > 0;
      degrees[node] = std::min(2, keeps_degree ? highest : node->op == Op::Mul ? sum : 2 * sum);
    });
    return degrees.at(offset) <= 1;
  }

  /// One access: the loops that are enumerated, and the innermost, which is marked as a run if it has a fixed stride.
  struct Access {
    Expr offset;
    Loops enumerated;
    Expr strided = nullptr;
    std::vector<bool>& marked;
  };

  void touch(std::map<const ir::Buffer*, Touched>& all, const ir::Buffer* buffer, Expr offset) {
    if (buffer->kind == ir::BufferKind::Local) return;
    Touched& touched = all[buffer];
    touched.marked.resize(inputs_.arrays.at(buffer->name).length());
    work_.elements = std::max(work_.elements, touched.marked.size());
    const auto length = static_cast<double>(touched.marked.size());
    if (touched.estimated >= length) return;

    Access access{offset, properties_[offset].loops, nullptr, touched.marked};
    const Runs elements = runs_of(path_, other_loops(access.enumerated), kSamplesOfAnAccess);
    for (const Level& level : path_) {
      if (level.loop != nullptr && access.enumerated.contains(level.loop->variable))
        access.strided = level.loop->variable;
    }
    const Loops controlling = controlling_loops(path_);
    access.enumerated.insert(controlling.begin(), controlling.end());
    if (controlling.contains(access.strided) || !is_affine(offset, access.strided)) access.strided = nullptr;
    access.enumerated.erase(access.strided);

    std::vector<Level> loops_only;
    std::ranges::copy_if(path_, std::back_inserter(loops_only),
                         [](const Level& level) { return level.loop != nullptr; });
    const double runs = runs_of(loops_only, other_loops(access.enumerated), kSamplesOfAnAccess).count;
    const bool is_affordable = runs <= std::min(kMostRunsOfAnAccess, runs_left_) && elements.count <= 64 * length;
    if (is_affordable) runs_left_ -= runs;
    if (!is_affordable || !mark(path_, access)) touched.estimated += elements.is_known ? elements.count : length;
  }

  /// False if an offset or a bound is not known.
  bool mark(Path rest, const Access& access) {
    if (rest.empty()) return mark_run(access);
    const ir::For* loop = rest[0].loop;
    if (loop == nullptr) return is_skipped(rest[0]) || mark(rest.subspan(1), access);
    const Number begin = integers_.value(loop->begin);
    const Number end = integers_.value(loop->end);
    if (!begin || !end) return false;
    if (loop->variable == access.strided) run_ = {*begin, *end};
    bool is_known = true;
    for (std::int64_t i = *begin; i < *end && is_known; ++i) {
      integers_.set(loop->variable, i);
      is_known = mark(rest.subspan(1), access);
      if (!access.enumerated.contains(loop->variable)) break;
    }
    integers_.set(loop->variable, std::nullopt);
    return is_known;
  }

  bool mark_run(const Access& access) {
    const Number first = integers_.value(access.offset);
    if (!first) return false;
    std::uint64_t count = 1;
    std::uint64_t stride = 0;
    if (access.strided != nullptr) {
      integers_.set(access.strided, run_.first + 1);
      stride = static_cast<std::uint64_t>(integers_.value(access.offset).value_or(*first)) - *first;
      integers_.set(access.strided, run_.first);
      if (stride != 0) count = static_cast<std::uint64_t>(run_.second) - run_.first;
    }
    // A guarded load may lie outside its buffer.
    const std::uint64_t length = access.marked.size();
    std::uint64_t offset = *first;
    if (stride == 1 && offset < length) {
      std::fill_n(access.marked.begin() + *first, std::min(count, length - offset), true);
      return true;
    }
    for (; count > 0; --count, offset += stride) {
      if (offset < length) access.marked[offset] = true;
    }
    return true;
  }

  const ir::Kernel& source_;
  const Inputs& inputs_;
  Integers integers_;
  std::unordered_set<Expr> live_;
  std::vector<Level> path_;
  std::unordered_map<Expr, Properties> properties_;
  std::map<const ir::Buffer*, Loops> loops_around_locals_;
  std::unordered_map<Expr, ir::ReduceKind> reductions_;
  std::map<std::pair<std::vector<Level>, Loops>, Operations> operations_;
  std::map<const ir::Buffer*, Touched> reads_;
  std::map<const ir::Buffer*, Touched> writes_;
  std::pair<std::int64_t, std::int64_t> run_;  ///< The range of the strided loop.
  double runs_left_ = 8 * kMostRunsOfAnAccess;
  std::mt19937 random_;  // NOLINT(cert-msc51-cpp,bugprone-random-generator-seed): the counts must repeat
  Work work_;
};

}  // namespace

Work count_work(const Kernel& kernel, const Inputs& inputs) { return Counter(kernel, inputs).count(); }

}  // namespace lanewise::bench
