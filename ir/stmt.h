#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/expr.h"

namespace lanewise::ir {

struct Stmt;
using Block = std::vector<Stmt>;

/// Binds `variable` for the rest of the block. Like every statement, it evaluates its expressions where it stands.
struct Let {
  Expr variable;
  Expr value;

  bool operator==(const Let&) const = default;
};

struct Store {
  const Buffer* buffer;
  Expr offset;
  Expr value;
  bool adds = false;

  bool operator==(const Store&) const = default;
};

/// Why a check exists. A source has `User` checks only; the others make its implicit failures explicit.
enum class CheckKind : std::uint8_t { User, Bounds, Index, Division, RandomRange, Size, Length };

struct Check {
  Expr condition;
  CheckKind kind = CheckKind::User;
  std::string subject;   ///< The user's message, or the name of the buffer or size.
  Expr value = nullptr;  ///< The offending `i64`, for the message; may be null.
  Expr limit = nullptr;  ///< The `i64` that it was held against; may be null.

  bool operator==(const Check&) const = default;
};

/// Declares scratch memory for the rest of the block.
struct Local {
  const Buffer* buffer;

  bool operator==(const Local&) const = default;
};

/// Ends, ahead of its block's end, a local that the same block declares. Later locals may take its memory.
struct Release : Local {};

/// `begin <= variable < end`, in independent iterations unless the variable `is_ordered`.
struct For {
  Expr variable;
  Expr begin;
  Expr end;
  Block body;
  bool is_brief = false;  ///< A hint that the loop takes too little time to be worth vector code.

  bool operator==(const For&) const = default;
};

/// Ends the ordered loop in whose body it stands, if `condition` holds. `while c` is a first `Break` on `~c`.
struct Break {
  Expr condition;

  bool operator==(const Break&) const = default;
};

/// With a `result`, it binds that variable after itself to the value of the side taken, evaluated at that side's end.
struct If {
  Expr condition;
  Block then_body;
  Block else_body;
  Expr result = nullptr;
  Expr then_value = nullptr;
  Expr else_value = nullptr;

  bool operator==(const If&) const = default;
};

enum class ReduceKind : std::uint8_t { Sum, Prod, Min, Max, Any, Xor, ArgMin, ArgMax, Welford, Dot };

constexpr bool is_sum(ReduceKind kind) { return kind == ReduceKind::Sum || kind == ReduceKind::Dot; }

struct Reduction {
  ReduceKind kind;
  std::vector<Expr> results;  ///< Variables: (value), (best, position) or (mean, m2, count). The first identifies it.

  bool operator==(const Reduction&) const = default;
};

/// Starts its reductions at their identities, runs `body`, and binds their results after itself.
/// `for i < n, j < m { s = reduce_sum(v) }` is a `Fold` around two `For`s around an `Accumulate`.
struct Fold {
  std::vector<Reduction> reductions;
  Block body;

  bool operator==(const Fold&) const = default;
};

/// Feeds the reduction, of any `Fold` around it, whose first result is `target`. Several may feed one reduction.
struct Accumulate {
  Expr target;
  std::vector<Expr> operands;  ///< (v), (v, position) or (mean, m2, count). A `Dot` has (a, b), or once normalized (v).

  bool operator==(const Accumulate&) const = default;
};

/// An associative function of two tuples. It uses nothing but its own variables and constants, and cannot fail.
struct Combination {
  std::vector<Expr> earlier;
  std::vector<Expr> later;
  std::vector<Let> steps;
  std::vector<Expr> results;

  bool operator==(const Combination&) const = default;
};

/// Binds `results` to the fold of `values` over this iteration, and the earlier ones, of the innermost loop.
struct Scan {
  std::vector<Expr> results;
  std::vector<Expr> values;
  std::vector<Expr> identities;  ///< Constants.
  Combination combination;
  std::optional<ReduceKind> kind;  ///< Of `scan_sum` and its like.

  bool operator==(const Scan&) const = default;
};

/// Where a statement came from: a line of text, or the label given to the builder.
struct Location {
  int line = 0;
  std::string label;

  bool operator==(const Location&) const = default;
};

struct Stmt {
  std::variant<Let, Store, Check, Local, Release, For, Break, If, Fold, Accumulate, Scan> node;
  Location location;

  bool operator==(const Stmt&) const = default;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&node);
  }
  template <class Kind>
  Kind* as() {
    return std::get_if<Kind>(&node);
  }
};

}  // namespace lanewise::ir
