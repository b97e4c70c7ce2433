#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/error.h"
#include "ir/kernel.h"
#include "ir/operand.h"

namespace lanewise::ir {

/// Builds a kernel, a statement at a time:
///
///     Builder b("row_sum");
///     Expr n = b.size("n");
///     const Buffer* x = b.buffer("x", Type::F32, BufferKind::In, {n, 8});
///     const Buffer* y = b.buffer("y", Type::F32, BufferKind::Out, {n});
///     Expr i = b.begin_for("i", 0, n);
///     Expr j = b.begin_for("j", 0, 8);
///     Expr total = b.reduce(ReduceKind::Sum, {b.call("*", {b.load(x, {i, j}), 0.5})})[0];
///     b.end_for();
///     b.store(y, {i}, total);
///     b.end_for();
///     Kernel kernel = b.finish();
///
/// A value means what it meant when it was made, and can be used until the `for` or the side of an `if` that it
/// depends on ends. Names are any text, and may repeat. A call that breaks a rule throws `SourceError`, and leaves the
/// kernel's meaning as it was.
class Builder {
 public:
  explicit Builder(std::string kernel_name);
  Builder(Builder&&) noexcept;
  Builder& operator=(Builder&&) noexcept;
  ~Builder();

  /// Errors in what is built from now on, here or at run time, name this label as their place.
  void set_label(std::string label);
  /// An error at the present place, for a front end with rules of its own.
  SourceError error(std::string cause) const;

  // Parameters, in the order of these calls. They may be added at any time.
  Expr size(std::string name);
  Expr scalar(std::string name, Type type);
  /// A parameter, or with `BufferKind::Local` scratch memory for the rest of the open block.
  const Buffer* buffer(std::string name, Type type, BufferKind kind, const Operands& extents);

  Expr apply(Op op, const Operands& operands);
  /// An operator or function as the text spells it: "+", "-" (of one operand or two), "exp", "f32", "bitcast_i32".
  /// `frexp` is "frexp_mantissa" and "frexp_exponent".
  Expr call(std::string_view name, const Operands& operands);
  /// Of a literal, this is the constant of that type.
  Expr cast(Type type, Operand value);
  Expr bitcast(Type type, Operand value);
  /// One subscript is a flat offset; otherwise there is one for each extent.
  Expr load(const Buffer* buffer, const Operands& subscripts);
  /// Names a value, for those who read the IR or the C++.
  Expr let(std::string name, Operand value);

  void store(const Buffer* buffer, const Operands& subscripts, Operand value);
  /// `buffer[subscripts] += value`.
  void store_add(const Buffer* buffer, const Operands& subscripts, Operand value);
  void check(Operand condition, std::string message = {});

  /// `var name = value`, for the rest of the open block.
  const Buffer* variable(std::string name, Operand value);
  /// The value that it has now.
  Expr read(const Buffer* variable);
  /// `variable := value`.
  void assign(const Buffer* variable, Operand value);

  /// Opens `for begin <= name < end`, and gives its variable.
  Expr begin_for(std::string name, Operand begin, Operand end);
  /// Adds an inner range to the `for` just opened, as in `for i < n, j < m`. One `end_for` closes all of them.
  Expr add_range(std::string name, Operand begin, Operand end);
  /// Folds over all ranges of the innermost open `for`. The results, which are (value), (best, position) or
  /// (mean, m2, count), can be used after its `end_for`.
  std::vector<Expr> reduce(ReduceKind kind, const Operands& operands);
  /// By its name in text, such as "reduce_sum".
  std::vector<Expr> reduce(std::string_view name, const Operands& operands);
  /// Makes the open `for`, with all its ranges so far, run `in order`.
  void in_order();
  /// Ends the open ordered `for` if `condition` holds. As its first statement, this is `while ~condition`.
  void break_if(Operand condition);
  void end_for();

  /// By its name in text, such as "scan_sum".
  Expr scan(std::string_view name, Operand value);
  /// Opens the combination of a scan over tuples, and gives its operands: the earlier tuple, then the later one.
  std::vector<Expr> begin_scan(const Operands& values, const Operands& identities);
  /// Takes the combined tuple, and gives the scan's results.
  std::vector<Expr> end_scan(const Operands& combined);

  /// Sorts the first `count` keys, stably and in place, and moves the elements of `payloads` with them. NaN is the
  /// greatest key, and -0 equals +0. With `keep`, only that many positions are specified afterwards.
  void sort(const Buffer* keys, const std::vector<const Buffer*>& payloads, Operand count, bool descending,
            std::optional<Operand> keep = std::nullopt);
  /// How many of the `count` ascending elements from offset `first` are less than `value`, or with `right` not greater.
  Expr search(const Buffer* buffer, Operand first, Operand count, Operand value, bool right);

  // A statement is `begin_if`, perhaps `begin_else()`, and `end_if()`.
  // An expression is `begin_if`, `begin_else(then_value)` and `end_if(else_value)`, which gives its value.
  void begin_if(Operand condition);
  void begin_else();
  void begin_else(Operand then_value);
  void end_if();
  Expr end_if(Operand else_value);

  /// The verified kernel. Nothing more can be built; values stay readable while the builder or the kernel lives.
  Kernel finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace lanewise::ir
