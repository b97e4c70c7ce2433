#pragma once

#include <functional>
#include <map>
#include <optional>

#include "codegen/narrow.h"
#include "codegen/report.h"
#include "codegen/scopes.h"
#include "heuristics/plan.h"
#include "heuristics/target.h"
#include "ir/analysis/access.h"
#include "ir/kernel.h"

namespace lanewise::codegen {

/// Applies a plan to a normalized kernel and writes its C++. Each emit_*.cpp file holds one group of the methods.
class Emitter {
 public:
  Emitter(ir::Facts& facts, const heuristics::Plan& plan, const heuristics::Settings& settings, Report& report);

  std::string emit_file(const ir::Kernel& kernel, std::string_view entry);

 private:
  /// The vector whose code is being written.
  struct Lanes {
    ir::LaneShapes& shapes;
    ir::LaneGroup group;
    std::optional<Text> count;  ///< How many lanes are in range, in a tail.
    std::optional<Text> mask;   ///< The lanes that the `if`s around let through, within the count.
    Narrower narrower;
    std::size_t level;  ///< Of the scope that holds the body.
  };

  /// A reduction in progress. It has an accumulator for each width of vector that feeds it.
  struct Accumulators {
    const ir::Reduction* reduction;
    std::size_t level;
    bool per_lane;  ///< Its `Fold` is inside the vector loop, so each lane has a result of its own.
    bool cascades;
    std::map<int, Text> by_lanes;
  };

  /// What the parts of one vector loop share.
  struct VectorLoop {
    const ir::For& loop;
    const heuristics::LoopPlan& plan;
    ir::LaneShapes& shapes;
    ir::Polynomial begin;
    ir::Polynomial trips;
  };

  // emit_kernel.cpp
  void emit_parameters(const ir::Kernel& kernel);
  void emit_length_checks(const ir::Buffer& buffer, const ir::Place& place);
  void emit_assumptions();

  // emit_statements.cpp
  void emit_block(const ir::Block& block);
  void emit_statement(const ir::Stmt& stmt);
  void emit_in_own_function(const ir::Stmt& stmt);
  void emit(const ir::Let& let, const ir::Place& place);
  void emit(const ir::Check& check, const ir::Place& place);
  void emit(const ir::Local& local, const ir::Place& place);
  void emit(const ir::Release& release, const ir::Place& place);
  /// Gives the open function a pool of its own, if `body` releases locals.
  void emit_pool_for(const ir::Block& body);
  void emit(const ir::If& branch, const ir::Place& place);
  void emit_masked_side(const ir::Block& body, const Text& condition);
  /// Makes the call, and passes on its status unless that is `kOk`.
  void emit_checked_call(const std::string& status, const Text& call);
  void emit_braced(const std::string& head, ScopeKind kind, const std::function<void()>& emit_body,
                   std::string closing = "}");

  // emit_reductions.cpp
  void emit(const ir::Fold& fold, const ir::Place& place);
  void emit(const ir::Accumulate& accumulate, const ir::Place& place);
  const Text& accumulator(Accumulators& accumulators, int lanes);
  Text merged(Accumulators& accumulators);
  double most_terms(const ir::Block& block, ir::Expr target);

  // emit_loops.cpp
  void emit(const ir::For& loop, const ir::Place& place);
  void emit_scalar_loop(const ir::For& loop, const Text& begin, const Text& end);
  void emit_shared_nest(const ir::For& loop, const heuristics::ThreadPlan& threads);
  void emit_task(const ir::For& loop, const Text& count, ir::Expr grain,
                 const std::function<void(const Text&, const Text&)>& emit_range);
  void start_loop_report(const ir::For& loop, const ir::Place& place);

  // emit_vector_loops.cpp
  void emit_vector_loop(const ir::For& loop, const heuristics::LoopPlan& plan);
  void emit_long_loop(const VectorLoop& vector);
  void emit_main_loop(const VectorLoop& vector, const ir::Polynomial& turns, bool overlaps);
  void emit_constant_rest(const VectorLoop& vector, std::int64_t done);
  void emit_varying_rest(const VectorLoop& vector, const ir::Polynomial& done);
  void emit_turns(const VectorLoop& vector, const Text& begin, const Text& end, int lanes, int copies, bool overlaps);
  void emit_vector(const VectorLoop& vector, const Text& first, ir::LaneGroup group, std::optional<Text> count,
                   bool first_is_named = false);

  // emit_values.cpp
  bool varies(ir::Expr expr) const { return lanes_ != nullptr && lanes_->shapes.varies(expr); }
  int lane_count() const { return lanes_ != nullptr ? lanes_->group.lanes : 1; }
  Value scalar(ir::Expr expr) { return value(expr, Form::Scalar); }
  Text scalar(const ir::Polynomial& polynomial);
  /// Broadcasts a uniform value.
  Value vector(ir::Expr expr);
  /// A vector if it varies, and else a scalar.
  Value natural(ir::Expr expr) { return value(expr, varies(expr) ? Form::Vector : Form::Scalar); }
  Value value(ir::Expr expr, Form form);
  Value settle(ir::Expr expr, Form form, Value computed, bool loads);
  Text define(std::size_t level, std::string_view name, const std::string& type, const Text& text);
  std::optional<Text> lane_pattern(ir::Expr expr);
  Text operation(ir::Expr expr, Form form);
  Text operator_call(ir::Expr expr, Form form);
  Text division(ir::Expr expr, Form form);
  Text divider(ir::Expr divisor, ir::Type type);
  Value define_divider(ir::Expr key, ir::Expr divisor);

  // emit_memory.cpp
  void emit(const ir::Store& store, const ir::Place& place);
  void emit_transposing_copy(const ir::For& rows, const heuristics::LoopPlan& plan, const ir::Place& place);
  void emit_interleaved(const std::vector<const ir::Store*>& stores, const ir::Place& place);
  void emit_vector_store(const ir::Store& store, const ir::Access& access);
  Text load(ir::Expr expr, Form form);
  Text vector_load(ir::Expr load, const std::optional<Text>& guard);
  Text shuffled_load(ir::Expr load, const ir::Access& access);
  Text address(const ir::Buffer* buffer, const ir::Polynomial& offset);
  std::pair<Text, Text> base_and_offsets(const ir::Buffer* buffer, ir::Expr offset);
  bool has_32_bit_length(const ir::Buffer& buffer);
  std::optional<Text> active_lanes() const;
  void report_access(int line, const ir::Buffer& buffer, std::string_view action, const ir::Access& access,
                     bool masked);

  ir::Facts& facts_;
  ir::Context& context_;
  const heuristics::Plan& plan_;
  const heuristics::Settings& settings_;
  heuristics::Target target_;
  Report& report_;

  Scopes scopes_;
  Lanes* lanes_ = nullptr;
  std::unordered_map<const ir::Buffer*, Text> buffers_;
  /// The locals that have a `Release`, and the `PooledScratch` of each; none for one on the stack.
  std::unordered_map<const ir::Buffer*, std::string> released_;
  std::string pool_ = "nullptr";  ///< Points to the `ScratchPool` of the kernel, or of the open task.
  std::unordered_map<ir::Expr, Accumulators> reductions_;
  std::unordered_map<ir::Expr, int> uses_;
  /// The level that the operands of the value being written have reached so far.
  std::size_t operand_level_ = 0;
  std::int64_t stack_bytes_ = 0;

  const ir::For* vector_loop_ = nullptr;
  bool in_task_ = false;
  bool reporting_ = true;  ///< A loop's body is written several times, and reported the first time.
  bool in_innermost_loop_ = false;
  std::vector<AccessReport> outer_accesses_;
};

}  // namespace lanewise::codegen
