#pragma once

#include <concepts>
#include <cstdint>
#include <vector>

#include "ir/expr.h"

namespace lanewise::ir {

/// A number that has no type yet: it takes one from what stands beside it.
struct Literal {
  bool is_integer = false;
  double value = 0;             ///< With its sign; for an integer, the nearest `double`.
  std::uint64_t magnitude = 0;  ///< Of an integer, exactly.
};

/// An expression or a literal. Expressions, integers, floats and `bool`s convert to it.
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor): so that operands can be written as `{x, 1}`.
  Operand(Expr expr) : expr_(expr) {}
  Operand(Literal literal) : literal_(literal), kind_(Kind::Number) {}
  template <std::floating_point Real>
  Operand(Real value) : Operand(Literal{.value = static_cast<double>(value)}) {}
  template <std::integral Integer>
  Operand(Integer value) : Operand(Literal{true, static_cast<double>(value), static_cast<std::uint64_t>(value)}) {
    if (literal_.value < 0) literal_.magnitude = 0 - literal_.magnitude;
    if (std::same_as<Integer, bool>) kind_ = Kind::Truth;
  }
  // NOLINTEND(google-explicit-constructor)

  bool is_literal() const { return kind_ != Kind::Expression; }
  /// Whether it is `true` or `false`, as a literal 1 or 0.
  bool is_truth() const { return kind_ == Kind::Truth; }
  /// Null for a literal.
  Expr expr() const { return expr_; }
  const Literal& literal() const { return literal_; }

 private:
  enum class Kind : std::uint8_t { Expression, Number, Truth };

  Expr expr_ = nullptr;
  Literal literal_;
  Kind kind_ = Kind::Expression;
};

using Operands = std::vector<Operand>;

}  // namespace lanewise::ir
