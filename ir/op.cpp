#include "ir/op.h"

#include <array>

namespace lanewise::ir {
namespace {

constexpr TypeSet kBool = type_set(Type::Bool);
constexpr TypeSet kI64 = type_set(Type::I64);
constexpr TypeSet kIntegers = type_set(TypeClass::Signed) | type_set(TypeClass::Unsigned);
constexpr TypeSet kFloats = type_set(TypeClass::Float);
constexpr TypeSet kAnyType = kBool | kIntegers | kFloats | type_set(TypeClass::StorageFloat);

constexpr auto kOps = std::to_array<OpInfo>({
    {Op::Constant, "", 0, kAnyType, ResultRule::Special, 0, "", true},
    {Op::Variable, "", 0, kAnyType, ResultRule::Special, 0, "", true},
    {Op::Load, "", 1, kAnyType, ResultRule::Special, 1, "", true},
    {Op::If, "", 3, kAnyType, ResultRule::Special, 1, "", true},
    {Op::Select, "select", 3, kAnyType, ResultRule::Special, 1, "select", true},
    {Op::Cast, "", 1, kAnyType, ResultRule::Special, 1, "cast", true},
    {Op::Bitcast, "", 1, kAnyType, ResultRule::Special, 0, "bitcast", true},
    {Op::Index, "index", 2, kI64, ResultRule::Same, 1, "", true},
    {Op::WrapIndex, "wrap_index", 2, kI64, ResultRule::Same, 3, "", true},
    {Op::Add, "+", 2, kIntegers | kFloats, ResultRule::Same, 1, "+", true},
    {Op::Sub, "-", 2, kIntegers | kFloats, ResultRule::Same, 1, "-", true},
    {Op::Mul, "*", 2, kIntegers | kFloats, ResultRule::Same, 1, "*", true},
    {Op::Div, "/", 2, kFloats, ResultRule::Same, 6, "/", true},
    {Op::Neg, "-", 1, kIntegers | kFloats, ResultRule::Same, 1, "-", true},
    {Op::FloorDiv, "//", 2, kIntegers, ResultRule::Same, 8, "floordiv", true},
    {Op::FloorMod, "%", 2, kIntegers, ResultRule::Same, 8, "floormod", true},
    {Op::TruncDiv, "truncdiv", 2, kIntegers, ResultRule::Same, 8, "truncdiv", true},
    {Op::TruncRem, "truncrem", 2, kIntegers, ResultRule::Same, 8, "truncrem", true},
    {Op::And, "&", 2, kIntegers | kBool, ResultRule::Same, 1, "&", true},
    {Op::Or, "|", 2, kIntegers | kBool, ResultRule::Same, 1, "|", true},
    {Op::Xor, "^", 2, kIntegers | kBool, ResultRule::Same, 1, "^", true},
    {Op::Not, "~", 1, kIntegers | kBool, ResultRule::Same, 1, "~", true},
    {Op::Shl, "<<", 2, kIntegers, ResultRule::Same, 1, "shift_left", true},
    {Op::Shr, ">>", 2, kIntegers, ResultRule::Same, 1, "shift_right", true},
    {Op::Lt, "<", 2, kIntegers | kFloats | kBool, ResultRule::Bool, 1, "<", true},
    {Op::Le, "<=", 2, kIntegers | kFloats | kBool, ResultRule::Bool, 1, "<=", true},
    {Op::Gt, ">", 2, kIntegers | kFloats | kBool, ResultRule::Bool, 1, ">", true},
    {Op::Ge, ">=", 2, kIntegers | kFloats | kBool, ResultRule::Bool, 1, ">=", true},
    {Op::Eq, "==", 2, kIntegers | kFloats | kBool, ResultRule::Bool, 1, "==", true},
    {Op::Ne, "!=", 2, kIntegers | kFloats | kBool, ResultRule::Bool, 1, "!=", true},
    {Op::Min, "min", 2, kIntegers | kFloats | kBool, ResultRule::Same, 2, "minimum", true},
    {Op::Max, "max", 2, kIntegers | kFloats | kBool, ResultRule::Same, 2, "maximum", true},
    {Op::Abs, "abs", 1, kIntegers | kFloats, ResultRule::Same, 1, "abs", true},
    {Op::Sign, "sign", 1, kIntegers | kFloats, ResultRule::Same, 3, "sign", true},
    {Op::Pow, "pow", 2, kIntegers | kFloats, ResultRule::Same, 60, "pow", false},
    {Op::Fma, "fma", 3, kFloats, ResultRule::Same, 1, "fma", true},
    {Op::Sqrt, "sqrt", 1, kFloats, ResultRule::Same, 8, "sqrt", true},
    {Op::Floor, "floor", 1, kFloats, ResultRule::Same, 1, "floor", true},
    {Op::Ceil, "ceil", 1, kFloats, ResultRule::Same, 1, "ceil", true},
    {Op::Trunc, "trunc", 1, kFloats, ResultRule::Same, 1, "trunc", true},
    {Op::Round, "round", 1, kFloats, ResultRule::Same, 1, "round", true},
    {Op::Copysign, "copysign", 2, kFloats, ResultRule::Same, 2, "copysign", true},
    {Op::Fmod, "fmod", 2, kFloats, ResultRule::Same, 80, "fmod", true},
    {Op::Nextafter, "nextafter", 2, kFloats, ResultRule::Same, 10, "nextafter", true},
    {Op::Ldexp, "ldexp", 2, kFloats, ResultRule::Special, 10, "ldexp", true},
    {Op::FrexpMantissa, "frexp_mantissa", 1, kFloats, ResultRule::Same, 8, "frexp_mantissa", true},
    {Op::FrexpExponent, "frexp_exponent", 1, kFloats, ResultRule::I32, 8, "frexp_exponent", true},
    {Op::IsNan, "isnan", 1, kFloats, ResultRule::Bool, 1, "isnan", true},
    {Op::IsInf, "isinf", 1, kFloats, ResultRule::Bool, 1, "isinf", true},
    {Op::SignBit, "signbit", 1, kFloats, ResultRule::Bool, 1, "signbit", true},
    {Op::Rsqrt, "rsqrt", 1, kFloats, ResultRule::Same, 12, "rsqrt", false},
    {Op::Exp, "exp", 1, kFloats, ResultRule::Same, 16, "exp", false},
    {Op::Exp2, "exp2", 1, kFloats, ResultRule::Same, 14, "exp2", false},
    {Op::Expm1, "expm1", 1, kFloats, ResultRule::Same, 22, "expm1", false},
    {Op::Log, "log", 1, kFloats, ResultRule::Same, 22, "log", false},
    {Op::Log2, "log2", 1, kFloats, ResultRule::Same, 24, "log2", false},
    {Op::Log10, "log10", 1, kFloats, ResultRule::Same, 24, "log10", false},
    {Op::Log1p, "log1p", 1, kFloats, ResultRule::Same, 28, "log1p", false},
    {Op::Sin, "sin", 1, kFloats, ResultRule::Same, 30, "sin", false},
    {Op::Cos, "cos", 1, kFloats, ResultRule::Same, 30, "cos", false},
    {Op::Tanh, "tanh", 1, kFloats, ResultRule::Same, 24, "tanh", false},
    {Op::Sigmoid, "sigmoid", 1, kFloats, ResultRule::Same, 24, "sigmoid", false},
    {Op::Erf, "erf", 1, kFloats, ResultRule::Same, 26, "erf", false},
    {Op::Tan, "tan", 1, kFloats, ResultRule::Same, 50, "tan", false},
    {Op::Asin, "asin", 1, kFloats, ResultRule::Same, 40, "asin", false},
    {Op::Acos, "acos", 1, kFloats, ResultRule::Same, 40, "acos", false},
    {Op::Atan, "atan", 1, kFloats, ResultRule::Same, 40, "atan", false},
    {Op::Atan2, "atan2", 2, kFloats, ResultRule::Same, 50, "atan2", false},
    {Op::Sinh, "sinh", 1, kFloats, ResultRule::Same, 40, "sinh", false},
    {Op::Cosh, "cosh", 1, kFloats, ResultRule::Same, 40, "cosh", false},
    {Op::Asinh, "asinh", 1, kFloats, ResultRule::Same, 50, "asinh", false},
    {Op::Acosh, "acosh", 1, kFloats, ResultRule::Same, 50, "acosh", false},
    {Op::Atanh, "atanh", 1, kFloats, ResultRule::Same, 40, "atanh", false},
    {Op::Erfc, "erfc", 1, kFloats, ResultRule::Same, 60, "erfc", false},
    {Op::Erfinv, "erfinv", 1, kFloats, ResultRule::Same, 80, "erfinv", false},
    {Op::Lgamma, "lgamma", 1, kFloats, ResultRule::Same, 150, "lgamma", false},
    {Op::Hypot, "hypot", 2, kFloats, ResultRule::Same, 30, "hypot", false},
    {Op::Rand, "rand", 2, kI64, ResultRule::F32, 80, "rand", true},
    {Op::Randn, "randn", 2, kI64, ResultRule::F32, 140, "randn", false},
    {Op::Randint, "randint", 4, kI64, ResultRule::Same, 160, "randint", true},
});

constexpr bool rows_follow_the_enum() {
  for (std::size_t row = 0; row < kOps.size(); ++row) {
    if (static_cast<std::size_t>(kOps[row].op) != row) return false;
  }
  return true;
}
static_assert(rows_follow_the_enum());

}  // namespace

const OpInfo& info(Op op) { return kOps[static_cast<std::size_t>(op)]; }

std::span<const OpInfo> all_ops() { return kOps; }

}  // namespace lanewise::ir
