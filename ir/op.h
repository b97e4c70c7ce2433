#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "ir/type.h"

namespace lanewise::ir {

/// `If` evaluates one side only; `Select` evaluates both. A `Load`'s operand is a flat offset.
// clang-format off
enum class Op : std::uint8_t {
  Constant, Variable, Load, If, Select, Cast, Bitcast, Index, WrapIndex, Add, Sub, Mul, Div, Neg, FloorDiv, FloorMod,
  TruncDiv, TruncRem, And, Or, Xor, Not, Shl, Shr, Lt, Le, Gt, Ge, Eq, Ne, Min, Max, Abs, Sign, Pow, Fma, Sqrt, Floor,
  Ceil, Trunc, Round, Copysign, Fmod, Nextafter, Ldexp, FrexpMantissa, FrexpExponent, IsNan, IsInf, SignBit, Rsqrt,
  Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Sin, Cos, Tanh, Sigmoid, Erf, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh,
  Asinh, Acosh, Atanh, Erfc, Erfinv, Lgamma, Hypot, Rand, Randn, Randint,
};
// clang-format on

/// The type of an operation's result. Except under `Special`, all operands have one type.
enum class ResultRule : std::uint8_t { Same, Bool, I32, F32, Special };

/// One row of the table that the parser, verifier, printer, cost model and emitter all read.
struct OpInfo {
  Op op;
  std::string_view name;  ///< A function's name or an operator's symbol in `.loop` text.
  int arity;
  TypeSet accepts;
  ResultRule result;
  int cost;                       ///< Roughly, in simple instructions on one register.
  std::string_view vec_function;  ///< The function or operator of `vec/` that computes it.
  bool exact;                     ///< Approximate operations are never folded, so that one definition decides.
};

const OpInfo& info(Op op);
std::span<const OpInfo> all_ops();

constexpr bool is_comparison(Op op) { return op >= Op::Lt && op <= Op::Ne; }
constexpr bool is_integer_division(Op op) { return op >= Op::FloorDiv && op <= Op::TruncRem; }

}  // namespace lanewise::ir
