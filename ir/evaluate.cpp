#include "ir/evaluate.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include "ir/error.h"
#include "ir/scalar.h"

namespace lanewise::ir {
namespace {

[[noreturn]] void cannot_evaluate(Op op) {
  throw InternalError("operation '" + std::string(info(op).name) + "' has no value for these operands");
}

template <class T>
bool compare(Op op, T a, T b) {
  switch (op) {
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    case Op::Gt: return a > b;
    case Op::Ge: return a >= b;
    case Op::Eq: return a == b;
    default: return a != b;
  }
}

// Integers are computed in 128 bits, which hold every value of every type, and wrapped afterwards.
using Wide = __int128;

Wide widen(Type type, Bits bits) { return is_signed(type) ? Wide{static_cast<std::int64_t>(bits)} : Wide{bits}; }

Wide divide(Op op, Wide a, Wide b) {
  if (b == 0) return 0;
  const bool rounds_down = (op == Op::FloorDiv || op == Op::FloorMod) && a % b != 0 && (a < 0) != (b < 0);
  const Wide quotient = a / b - (rounds_down ? 1 : 0);
  return op == Op::FloorDiv || op == Op::TruncDiv ? quotient : a - quotient * b;
}

Wide power(Wide base, Wide exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  Bits result = 1;
  auto square = static_cast<Bits>(base);
  for (auto rest = static_cast<Bits>(exponent); rest != 0; rest >>= 1U, square *= square) {
    if ((rest & 1U) != 0) result *= square;
  }
  return result;
}

Wide integer_operation(Op op, Type type, Wide a, Wide b) {
  const bool count_fits = b >= 0 && b < Wide{8} * size_of(type);
  const Wide sign_fill = a < 0 ? -1 : 0;
  switch (op) {
    case Op::Index: return a;
    case Op::WrapIndex: return a < 0 ? a + b : a;
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return Wide{static_cast<Bits>(a) * static_cast<Bits>(b)};
    case Op::Neg: return -a;
    case Op::FloorDiv:
    case Op::FloorMod:
    case Op::TruncDiv:
    case Op::TruncRem: return divide(op, a, b);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Not: return type == Type::Bool ? 1 - a : ~a;
    case Op::Shl: return count_fits ? a << b : 0;
    case Op::Shr: return count_fits ? a >> b : sign_fill;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Abs: return a < 0 ? -a : a;
    case Op::Sign: return a > 0 ? 1 : sign_fill;
    case Op::Pow: return power(a, b);
    default: cannot_evaluate(op);
  }
}

long double inverse_erf(long double x) {
  const long double size = std::abs(x);
  if (size == 1) return x * std::numeric_limits<long double>::infinity();
  if (std::isnan(x) || size > 1) return std::numeric_limits<long double>::quiet_NaN();
  // Newton's method. In the tail, the logarithm of erfc keeps the digits and is nearly a parabola.
  constexpr int kSteps = 10;
  const bool in_tail = size > 0.5L;
  long double y = in_tail ? std::sqrt(-std::log(1 - size)) : size;
  for (int step = 0; step < kSteps; ++step) {
    const long double slope = 2 * std::numbers::inv_sqrtpi_v<long double> * std::exp(-y * y);
    y += (in_tail ? std::log(std::erfc(y) / (1 - size)) * std::erfc(y) : size - std::erf(y)) / slope;
  }
  return std::copysign(y, x);
}

template <class Real>
Real approximate_operation(Op op, Real a, Real b) {
  int sign = 0;
  switch (op) {
    case Op::Pow: return std::pow(a, b);
    case Op::Rsqrt: return 1 / std::sqrt(a);
    case Op::Exp: return std::exp(a);
    case Op::Exp2: return std::exp2(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log2: return std::log2(a);
    case Op::Log10: return std::log10(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Sigmoid: return 1 / (1 + std::exp(-a));
    case Op::Erf: return std::erf(a);
    case Op::Tan: return std::tan(a);
    case Op::Asin: return std::asin(a);
    case Op::Acos: return std::acos(a);
    case Op::Atan: return std::atan(a);
    case Op::Atan2: return std::atan2(a, b);
    case Op::Sinh: return std::sinh(a);
    case Op::Cosh: return std::cosh(a);
    case Op::Asinh: return std::asinh(a);
    case Op::Acosh: return std::acosh(a);
    case Op::Atanh: return std::atanh(a);
    case Op::Erfc: return std::erfc(a);
    case Op::Erfinv: return static_cast<Real>(inverse_erf(a));
    case Op::Lgamma: return static_cast<Real>(::lgammal_r(a, &sign));  // `std::lgamma` writes a global.
    case Op::Hypot: return std::hypot(a, b);
    default: cannot_evaluate(op);
  }
}

template <class Real>
Real arithmetic(Op op, Real a, Real b, Real c) {
  using Wider = std::conditional_t<std::is_same_v<Real, float>, double, long double>;
  int exponent = 0;
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Neg: return -a;
    // Of two zeros the first wins, as in compiled code on x86, so that folding a constant changes nothing.
    case Op::Min: return std::isnan(b) || b < a ? b : a;
    case Op::Max: return std::isnan(b) || b > a ? b : a;
    case Op::Abs: return std::abs(a);
    case Op::Sign: return static_cast<Real>(int{a > 0} - int{a < 0});
    case Op::Fma: return std::fma(a, b, c);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Copysign: return std::copysign(a, b);
    case Op::Fmod: return std::fmod(a, b);
    case Op::Nextafter: return std::nextafter(a, b);
    case Op::FrexpMantissa: return std::frexp(a, &exponent);
    default: return static_cast<Real>(approximate_operation<Wider>(op, a, b));
  }
}

template <class Real, class Word>
Bits float_operation(Op op, const std::array<Bits, 4>& operands) {
  const auto real = [&](std::size_t position) { return std::bit_cast<Real>(static_cast<Word>(operands[position])); };
  const Real a = real(0);
  if (is_comparison(op)) return Bits{compare(op, a, real(1))};
  int exponent = 0;
  switch (op) {
    case Op::IsNan: return Bits{std::isnan(a)};
    case Op::IsInf: return Bits{std::isinf(a)};
    case Op::SignBit: return Bits{std::signbit(a)};
    case Op::Ldexp: return std::bit_cast<Word>(std::ldexp(a, static_cast<int>(operands[1])));
    case Op::FrexpExponent: return std::isfinite(std::frexp(a, &exponent)) ? static_cast<Bits>(exponent) : 0;
    default: return std::bit_cast<Word>(arithmetic(op, a, real(1), real(2)));
  }
}

/// The first two words of Philox-4x32-10, with the key (seed, 0) and the counter (offset, 0, 0, 0).
std::array<std::uint32_t, 2> philox(Bits seed, Bits offset) {
  constexpr int kRounds = 10;
  const auto low = [](Bits word) { return static_cast<std::uint32_t>(word); };
  std::array<std::uint32_t, 2> key{low(seed), 0};
  std::array<std::uint32_t, 4> counter{low(offset), 0, 0, 0};
  for (int round = 0; round < kRounds; ++round) {
    const Bits first = Bits{0xD2511F53} * counter[0];
    const Bits second = Bits{0xCD9E8D57} * counter[2];
    counter = {low(second >> 32U) ^ counter[1] ^ key[0], low(second), low(first >> 32U) ^ counter[3] ^ key[1],
               low(first)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return {counter[0], counter[1]};
}

float uniform(std::uint32_t word) { return static_cast<float>(word & 0x7FFFFFFFU) * 4.6566127342e-10F; }

Bits random_operation(Op op, const std::array<Bits, 4>& operands) {
  const auto [seed, offset, low, high] = operands;
  const auto [first, second] = philox(seed, offset);
  if (op == Op::Rand) return encode_float(Type::F32, uniform(first));
  if (op == Op::Randint) return high == low ? low : low + (first | (Bits{second} << 32U)) % (high - low);
  const double radius = std::sqrt(-2 * std::log(double{1 - uniform(first)}));
  return encode_float(Type::F32, radius * std::cos(2 * std::numbers::pi * (1 - uniform(second))));
}

}  // namespace

Bits evaluate_operation(Expr expr, std::span<const Bits> operands) {
  const Op op = expr->op;
  if (op == Op::Constant) return expr->bits;
  if (op == Op::Variable || op == Op::Load) cannot_evaluate(op);

  std::array<Bits, 4> values{};
  std::copy_n(operands.begin(), expr->arity, values.begin());
  const Type type = expr->operand(0)->type;
  if (op == Op::If || op == Op::Select) return values[0] != 0 ? values[1] : values[2];
  if (op == Op::Cast) return convert(type, expr->type, values[0]);
  if (op == Op::Bitcast) return read_scalar(expr->type, values.data());
  if (op == Op::Rand || op == Op::Randn || op == Op::Randint) return random_operation(op, values);
  if (type == Type::F32) return float_operation<float, std::uint32_t>(op, values);
  if (type == Type::F64) return float_operation<double, std::uint64_t>(op, values);

  const Wide a = widen(type, values[0]);
  const Wide b = widen(type, values[1]);
  if (is_comparison(op)) return Bits{compare(op, a, b)};
  return wrap_to(type, static_cast<Bits>(integer_operation(op, type, a, b)));
}

}  // namespace lanewise::ir
