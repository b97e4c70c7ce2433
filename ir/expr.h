#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "ir/op.h"
#include "ir/type.h"

namespace lanewise::ir {

struct Node;
/// Expressions are immutable and hash-consed: equal expressions of one `Context` are the same pointer.
using Expr = const Node*;

enum class BufferKind : std::uint8_t { In, Out, InOut, Local };

struct Buffer {
  std::string name;
  Type type;
  BufferKind kind;
  std::vector<Expr> extents;  ///< `i64` expressions of sizes. A negative extent counts as 0.
  /// For a table of offsets, about how far apart neighbouring entries are. A hint that only speed depends on.
  std::optional<double> slope;
  bool is_window = false;    ///< It carries values from one iteration of a loop to the next, which orders that loop.
  bool is_variable = false;  ///< A `var`: a local of one element, which only ordered loops may change.
  bool is_small = false;     ///< The step that made it has bounded its length, which so needs no check.
};

/// What binds a variable: a parameter (`Size`, `Scalar`), a `For`, or a `Let`, `If`, `Fold` or `Scan` (`Value`).
enum class Role : std::uint8_t { None, Size, Scalar, Loop, Value };

/// The kinds of leaf that an expression can hold, a bit for each.
enum Source : std::uint8_t { kFromSizes = 1, kFromScalars = 2, kFromLoops = 4, kFromValues = 8, kFromLoads = 16 };

struct Node {
  Op op;
  Type type;
  Role role = Role::None;
  std::uint8_t arity = 0;
  std::uint8_t sources = 0;
  std::uint64_t variable_filter = 0;  ///< A bit for each variable within; variables may share a bit.
  std::uint32_t id = 0;               ///< In order of creation: an order that is the same on every run.
  std::uint32_t depth = 0;            ///< The longest path to a leaf.
  Bits bits = 0;                      ///< A constant's value.
  const Buffer* buffer = nullptr;
  std::array<Expr, 4> slots{};

  // For people only, and no part of a node's identity. Two variables may share a name.
  mutable std::string name;
  mutable int line = 0;

  mutable std::string label;        ///< Of a loop's variable: the loop's identity in a schedule.
  mutable bool is_ordered = false;  ///< Of a loop's variable: an iteration may read what earlier ones wrote.
  mutable std::int64_t hint = 0;    ///< Of a size: its likely value, or 0. Only speed depends on it.

  std::span<const Expr> operands() const { return {slots.data(), arity}; }
  Expr operand(std::size_t position) const { return slots[position]; }
};

/// The value of a constant of an integer type or `bool`, unless it is a `u64` too large for the result.
std::optional<std::int64_t> as_integer(Expr expr);
/// The value of an `f32` or `f64` constant.
std::optional<double> as_float(Expr expr);
inline bool is_true(Expr expr) { return expr->op == Op::Constant && expr->type == Type::Bool && expr->bits != 0; }
inline bool is_false(Expr expr) { return expr->op == Op::Constant && expr->type == Type::Bool && expr->bits == 0; }

/// Whether `expr` is the same throughout a call, and known at its entry.
inline bool is_fixed_at_entry(Expr expr) { return (expr->sources & ~(kFromSizes | kFromScalars)) == 0; }
/// Whether `expr` is free of anything read from memory.
inline bool is_index_like(Expr expr) { return (expr->sources & (kFromValues | kFromLoads)) == 0; }

/// Owns the expressions and buffers of a kernel. It neither checks types nor simplifies. Not thread-safe.
class Context {
 public:
  Context() = default;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  Expr constant(Type type, Bits bits);
  Expr integer(std::int64_t value, Type type = Type::I64);
  Expr real(double value, Type type);
  Expr boolean(bool value) { return constant(Type::Bool, value ? 1 : 0); }
  /// A new variable, distinct from every other.
  Expr variable(std::string name, Type type, Role role);
  Expr load(const Buffer* buffer, Expr offset);
  Expr cast(Type type, Expr operand);
  Expr bitcast(Type type, Expr operand);
  /// Any other operation; its type follows from its operands.
  Expr make(Op op, std::span<const Expr> operands);
  Expr make(Op op, std::initializer_list<Expr> operands) { return make(op, {operands.begin(), operands.size()}); }
  /// `expr` with other operands.
  Expr rebuild(Expr expr, std::span<const Expr> operands);

  const Buffer* buffer(Buffer buffer) { return &buffers_.emplace_back(std::move(buffer)); }

 private:
  struct Hash {
    std::size_t operator()(Expr node) const;
  };
  struct Equal {
    bool operator()(Expr a, Expr b) const;
  };

  Expr intern(Node node, std::span<const Expr> operands);

  std::uint32_t loop_count_ = 0;
  std::deque<Node> nodes_;
  std::deque<Buffer> buffers_;
  std::unordered_set<Expr, Hash, Equal> interned_;
};

}  // namespace lanewise::ir
