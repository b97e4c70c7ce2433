#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/kernel.h"
#include "ir/node_table.h"
#include "ir/operand.h"
#include "ir/scopes.h"

namespace lanewise::ir {

/// A kernel under construction: what the parser and the builder share. It keeps the open blocks and checks each
/// statement as it comes. A broken rule throws a plain `Error` with the cause, before anything has changed.
class Draft {
 public:
  explicit Draft(std::string kernel_name);

  Context& context() const { return *kernel_.context; }
  const Kernel& kernel() const { return kernel_; }
  /// Given to the statements that follow.
  Location& location() { return location_; }
  /// Gives `expr` back if it is in scope and within the limits.
  Expr admit(Expr expr);

  /// A size or scalar. It can be used before `add_parameter` gives it its position.
  Expr new_parameter(std::string name, Type type, Role role);
  void add_parameter(Param param);
  /// A parameter, or a `Local` statement.
  const Buffer* add_buffer(std::string name, Type type, BufferKind kind, std::span<const Operand> extents);

  Expr flat_offset(const Buffer* buffer, std::span<const Operand> subscripts);
  Expr let(std::string name, const Operand& value);
  /// Evaluates `value` now, into a variable that the next `let` may name.
  Expr evaluate_now(Expr value);
  /// How many statements the open block has.
  std::size_t position() const { return frames_.back().body.size(); }
  /// Evaluates `value` where the open block had `position` statements, so that later ones cannot change it.
  Expr evaluate_at(std::size_t position, Expr value);
  void store(const Buffer* buffer, Expr offset, const Operand& value, bool adds);
  void check(Check check);
  void release(const Buffer* buffer);

  /// `var name = value`. It is read by `read`, and changed by `assign`.
  const Buffer* add_variable(std::string name, const Operand& value);
  Expr read(const Buffer* variable);
  void assign(const Buffer* variable, const Operand& value);

  Expr bound(const Operand& operand);
  /// With `joins`, it is a further range of the `for` just opened.
  Expr begin_for(std::string name, Expr begin, Expr end, bool joins);
  /// A new reduction over the innermost `for`, fed here.
  Reduction reduce(ReduceKind kind, std::span<const Operand> operands);
  /// Marks all ranges of the `for` just opened as `in order`.
  void order_loop();
  void break_if(const Operand& condition);
  void end_for();

  Expr scan(ReduceKind kind, const Operand& value);
  /// Opens a scan's combination, and gives its operands: the earlier tuple, and then the later one.
  std::vector<Expr> begin_scan(std::span<const Operand> values, std::span<const Operand> identities);
  std::vector<Expr> end_scan(std::span<const Operand> combined);

  // These two expand into the statements above.
  /// Without `count`, the whole of `buffers[0]`, which holds the keys. Without `keep`, all positions.
  void sort(std::span<const Buffer* const> buffers, const std::optional<Operand>& count, bool descending,
            const std::optional<Operand>& keep);
  Expr search(const Buffer* buffer, const Operand& first, const std::optional<Operand>& count, const Operand& value,
              bool right);
  /// The constant that `expr` comes to, also through named values, or null.
  Expr constant_of(Expr expr);
  /// The trips of each open loop that is not ordered: a constant, an expression of sizes, or else null.
  std::vector<Expr> independent_trips();

  Reduction new_reduction(ReduceKind kind, Type type) const;
  void begin_fold(std::vector<Reduction> reductions);
  void accumulate(const Reduction& reduction, std::span<const Operand> operands);
  void end_fold();

  void begin_if(const Operand& condition);
  void begin_else(const std::optional<Operand>& then_value);
  /// The value, or null if the sides have none.
  Expr end_if(const std::optional<Operand>& else_value);

  Kernel finish(Location kernel_location);

 private:
  /// An open block.
  struct Frame {
    Stmt owner;  ///< The `For`, `If`, `Fold` or `Scan` that gets `body`. The outermost frame has none of those.
    Block body;
    bool joins = false;
    bool in_else = false;
    std::vector<Reduction> reductions;
    std::optional<Operand> then_value;
    std::unordered_set<Expr> known;  ///< In a scan's combination.
  };

  template <class Kind>
  Kind& innermost(std::string_view problem);
  /// The frame of the first range of the innermost open `for`, which is the innermost open block.
  std::size_t first_range(std::string_view problem);
  const Buffer* new_variable(std::string name, Type type);
  void require_loop_to_scan() const;
  /// If a combination is open, requires that it can hold `stmt`.
  void check_for_combination(const Stmt& stmt);
  std::vector<Expr> append_scan(Scan scan, Location location);
  /// Runs `write`, and takes its statements back if it throws.
  void all_or_nothing(const std::function<void()>& write);
  Expr constant_of(Expr expr, std::size_t& budget);
  void open(Stmt owner);
  Frame close();
  void append(Stmt stmt);
  void append_fold(Fold fold, Location location);
  Expr new_value(Type type) const;
  /// `extent` with each named value replaced by its definition.
  Expr write_out(Expr extent, Expr guard, std::size_t& budget);

  Kernel kernel_;
  Location location_;
  Scopes scopes_;
  std::vector<Frame> frames_;
  NodeTable<Expr> size_definitions_;                          ///< Of the named values that depend on sizes alone.
  std::unordered_map<const Buffer*, std::size_t> variables_;  ///< How many frames were open at each declaration.
  Expr unnamed_ = nullptr;                                    ///< What the last statement bound, if it has no name yet.
  std::size_t statements_ = 0;
  std::size_t extent_operations_ = 0;
};

}  // namespace lanewise::ir
