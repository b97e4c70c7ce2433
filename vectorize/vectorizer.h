#pragma once

#include <functional>
#include <map>

#include "heuristics/plan.h"
#include "heuristics/target.h"
#include "ir/analysis/access.h"
#include "ir/kernel.h"
#include "vectorize/builder.h"
#include "vectorize/narrow.h"
#include "vectorize/report.h"
#include "vectorize/scopes.h"

namespace lanewise::vectorize {

/// Lowers a normalized kernel to the vector IR, in one walk that keeps `Facts` current. Every value but short index
/// arithmetic gets a variable, outside all loops that do not change it. A file holds each group of the methods.
class Vectorizer {
 public:
  Vectorizer(Function& function, ir::Facts& facts, const heuristics::Plan& plan, const heuristics::Settings& settings,
             Report& report);

  void lower_kernel(const ir::Kernel& kernel);

 private:
  /// The vector whose code is being built.
  struct Lanes {
    ir::LaneShapes& shapes;
    ir::LaneGroup group;
    Value count;  ///< How many lanes are in range, in a tail; or null.
    Value mask;   ///< The lanes that the `if`s around let through, within the count; or null.
    Narrower narrower;
    std::size_t level;  ///< Of the scope that holds the body.
  };

  /// A reduction in progress. It has an accumulator for each width of vector that feeds it.
  struct Accumulators {
    const ir::Reduction* reduction;
    std::size_t level;
    bool per_lane;  ///< Its `Fold` is inside the vector loop, so each lane has a result of its own.
    bool cascades;
    std::map<int, const Accumulator*> by_lanes;
    std::vector<const Accumulator*> offsets;  ///< Sums that it holds in excess, and gives up at its end.
  };

  /// A `var`, which is declared with its first value.
  struct Variable {
    std::size_t level;
    int lanes;
    Value storage = nullptr;
  };

  /// What the parts of one vector loop share.
  struct VectorLoop {
    const ir::For& loop;
    const heuristics::LoopPlan& plan;
    ir::LaneShapes& shapes;
    ir::Polynomial begin;
    ir::Polynomial trips;
  };

  // vectorize.cpp
  void bind_parameters(const ir::Kernel& kernel);
  void check_sizes(const ir::Kernel& kernel);
  void test_assumptions();
  void decline_unless(const std::vector<ir::Expr>& conditions);

  // statements.cpp
  /// The block of a new scope, which `fill` adds to.
  Block in_scope(ScopeKind kind, const std::function<void()>& fill);
  void lower_block(const ir::Block& block);
  void lower_statement(const ir::Stmt& stmt);
  void outline(const ir::Stmt& stmt);
  void lower(const ir::Let& let, const ir::Location& location);
  void lower(const ir::If& branch, const ir::Location& location);
  void lower_masked_side(const ir::Block& body, Value condition);

  // checks.cpp
  void lower(const ir::Check& check, const ir::Location& location);
  Value failing_lanes(const ir::Check& check);

  // locals.cpp
  const Buffer* declare_buffer(const ir::Buffer& buffer, Storage storage);
  void lower(const ir::Local& local, const ir::Location& location);
  void lower(const ir::Release& release, const ir::Location& location);
  /// Gives the open function a pool of its own, if `body` releases locals.
  void open_pool_for(const ir::Block& body);

  // reductions.cpp
  void lower(const ir::Fold& fold, const ir::Location& location);
  void lower(const ir::Accumulate& accumulate, const ir::Location& location);
  const Accumulator* accumulator(Accumulators& accumulators, int lanes);
  const Accumulator* merged(Accumulators& accumulators);
  double most_terms(const ir::Block& block, ir::Expr target);

  // ordered.cpp
  Value define_mutable(std::size_t level, std::string name, Value first);
  Value storage_of(const ir::Buffer& variable);
  Value read_variable(const ir::Buffer& variable, Form form);
  void assign_variable(const ir::Store& store);
  /// Lowers the body of a scalar loop. `running` has the lanes that have not left it, or is null if none leaves alone.
  void lower_steps(const ir::For& loop, Value running);
  Value start_running(const ir::For& loop);
  void lower(const ir::Break& exit, const ir::Location& location);

  // scans.cpp
  void start_scans(const ir::For& loop);
  void lower(const ir::Scan& scan, const ir::Location& location);
  std::vector<Value> scan_lanes(const ir::Scan& scan, std::vector<Value> values);
  std::vector<Value> combine(const ir::Scan& scan, const std::vector<Value>& earlier, const std::vector<Value>& later);

  // groups.cpp
  /// Lowers a loop over one group of narrow products to one step for each sum, if it is such a loop.
  bool lower_as_groups(const ir::For& loop);
  bool can_load_groups(ir::Expr load, const ir::For& loop);
  Value load_groups(ir::Expr load, const ir::For& loop);

  // loops.cpp
  void lower(const ir::For& loop, const ir::Location& location);
  /// Adds a loop, whose body `fill` builds from the loop's variable.
  void add_loop(const ir::For& source, std::string name, Value begin, Value end, int step,
                const std::function<void(Value)>& fill);
  void lower_scalar_loop(const ir::For& loop, Value begin, Value end);
  void lower_parallel_nest(const ir::For& loop, const heuristics::ThreadPlan& threads);
  void add_tasks(const ir::For& loop, Value count, ir::Expr grain, const std::function<void(Value, Value)>& fill);
  void start_loop_report(const ir::For& loop, const ir::Location& location);

  // vector_loops.cpp
  void lower_vector_loop(const ir::For& loop, const heuristics::LoopPlan& plan);
  void lower_long_loop(const VectorLoop& vector);
  void add_main_loop(const VectorLoop& vector, const ir::Polynomial& steps, bool overlaps);
  void add_constant_tail(const VectorLoop& vector, std::int64_t done);
  void add_varying_tail(const VectorLoop& vector, const ir::Polynomial& done);
  void add_whole_vectors(const VectorLoop& vector, Value begin, Value end, int lanes, int copies, bool overlaps);
  Block lone_vector(const VectorLoop& vector, Value first, ir::LaneGroup group, Value count);
  void lower_body(const VectorLoop& vector, Value variable, ir::LaneGroup group, Value count);

  // values.cpp
  bool varies(ir::Expr expr) const { return lanes_ != nullptr && lanes_->shapes.varies(expr); }
  int lane_count() const { return lanes_ != nullptr ? lanes_->group.lanes : 1; }
  Form form_of(ir::Expr expr) const { return varies(expr) ? Form::Vector : Form::Scalar; }
  Value scalar(ir::Expr expr) { return value(expr, Form::Scalar); }
  Value scalar(const ir::Polynomial& polynomial);
  /// Broadcasts a uniform value.
  Value vector(ir::Expr expr);
  /// A vector if it varies, and else a scalar.
  Value natural(ir::Expr expr) { return value(expr, form_of(expr)); }
  Value in_form(ir::Expr expr, Form form) { return form == Form::Vector ? vector(expr) : scalar(expr); }
  Value value(ir::Expr expr, Form form);
  Value hoist(ir::Expr expr, Value computed, bool loads);
  Value define(std::size_t level, std::string name, Value value);
  Value define(std::string name, Value value) { return define(scopes_.innermost(), std::move(name), value); }
  Value lane_pattern(ir::Expr expr);
  Value operation(ir::Expr expr, Form form);
  Value division(ir::Expr expr, Form form);
  Value divider(ir::Expr divisor, ir::Type type);

  // memory.cpp
  void lower(const ir::Store& store, const ir::Location& location);
  void lower_vector_store(const ir::Store& store, const ir::Access& access);
  void lower_interleaved(const std::vector<const ir::Store*>& stores, const ir::Location& location);
  void lower_transposing_copy(const ir::For& rows, const heuristics::LoopPlan& plan, const ir::Location& location);
  /// Lowers a loop that copies between rows and the lanes' own tiles, if it is such a loop.
  bool lower_as_transpose(const ir::For& loop, const ir::Location& location);
  Value load(ir::Expr expr, Form form);
  Value vector_load(ir::Expr load, Value guard);
  Value shuffled_load(ir::Expr load, const ir::Access& access);
  Value element(const ir::Buffer* buffer, const ir::Polynomial& offset);
  Value first_offset(const ir::Buffer* buffer, const ir::Polynomial& offset);
  std::pair<Value, Value> offset_and_distances(const ir::Buffer* buffer, ir::Expr offset);
  bool has_32_bit_length(const ir::Buffer& buffer);
  /// Null if all are.
  Value active_lanes();
  /// `mask`, within the active lanes.
  Value and_active(Value mask);
  void report_access(int line, const ir::Buffer& buffer, std::string_view action, const ir::Access& access,
                     bool masked);

  Function& function_;
  Builder make_;
  ir::Facts& facts_;
  ir::Context& context_;
  const heuristics::Plan& plan_;
  const heuristics::Settings& settings_;
  heuristics::Target target_;
  Report& report_;

  Scopes scopes_;
  Lanes* lanes_ = nullptr;
  std::unordered_map<const ir::Buffer*, const Buffer*> buffers_;
  ir::BufferSet released_;  ///< The locals that have a `Release`.
  std::unordered_map<ir::Expr, Accumulators> reductions_;
  std::unordered_map<const ir::Buffer*, Variable> variables_;
  std::unordered_map<const ir::Scan*, std::vector<Value>> totals_;
  Value running_ = nullptr;  ///< Of the innermost scalar loop.
  std::int64_t stack_bytes_ = 0;
  Value max_size_ = nullptr;  ///< The variable for `ir::kMaxSize`.

  const ir::For* vector_loop_ = nullptr;
  bool in_task_ = false;
  bool reporting_ = true;  ///< A loop's body is lowered several times, and reported the first time.
  bool in_innermost_loop_ = false;
  std::vector<AccessReport> outer_accesses_;
};

}  // namespace lanewise::vectorize
