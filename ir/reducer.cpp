#include "ir/reducer.h"

#include <cmath>

#include "ir/scalar.h"

namespace lanewise::ir {
namespace {

bool seeks_least(ReduceKind kind) { return kind == ReduceKind::Min || kind == ReduceKind::ArgMin; }
bool seeks_greatest(ReduceKind kind) { return kind == ReduceKind::Max || kind == ReduceKind::ArgMax; }

Bits extreme(Type type, bool greatest) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_float(type)) return encode_float(type, greatest ? kInfinity : -kInfinity);
  if (type == Type::Bool) return Bits{greatest};
  const Bits least = is_signed(type) ? Bits{1} << (8 * size_of(type) - 1) : 0;
  return wrap_to(type, greatest ? ~least : least);
}

/// Exact, since a `long double` has at least 64 digits.
long double number(Type type, Bits bits) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  if (is_float(type)) return decode_float(type, bits);
  return is_signed(type) ? static_cast<long double>(static_cast<std::int64_t>(bits)) : static_cast<long double>(bits);
}

}  // namespace

Reducer::Reducer(ReduceKind kind, Type type) : kind_(kind), type_(type) {
  if (kind == ReduceKind::Prod) wide_ = exact_ = 1;
  if (seeks_least(kind) || seeks_greatest(kind)) exact_ = extreme(type, seeks_least(kind));
}

void Reducer::add(std::span<const Bits> operands) {
  const Bits value = operands[0];
  switch (kind_) {
    case ReduceKind::Sum:
      exact_ += value;
      wide_ += number(type_, value);
      return;
    case ReduceKind::Dot:
      exact_ += value * (operands.size() > 1 ? operands[1] : 1);
      wide_ += number(type_, value) * (operands.size() > 1 ? number(type_, operands[1]) : 1);
      return;
    case ReduceKind::Prod:
      exact_ *= value;
      wide_ *= number(type_, value);
      return;
    case ReduceKind::Any: exact_ |= value; return;
    case ReduceKind::Xor: exact_ ^= value; return;
    case ReduceKind::Welford:
      if (operands.size() == 1) return add_moments(number(type_, value), 0, 1);
      return add_moments(number(type_, value), number(type_, operands[1]), number(type_, operands[2]));
    default: return add_extreme(value, operands.size() > 1 ? static_cast<std::int64_t>(operands[1]) : 0);
  }
}

void Reducer::add_extreme(Bits value, std::int64_t position) {
  const long double challenger = number(type_, value);
  const long double best = number(type_, exact_);
  const bool ties = challenger == best || (std::isnan(challenger) && std::isnan(best));
  const bool wins = std::isnan(challenger) || (seeks_least(kind_) ? challenger < best : challenger > best);
  if (ties ? position >= position_ : !wins) return;
  exact_ = value;
  position_ = position;
}

void Reducer::add_moments(long double mean, long double m2, long double count) {
  const long double total = count_ + count;
  const long double share = total == 0 ? 0 : count / total;
  const long double step = mean - wide_;
  m2_ += m2 + step * step * count_ * share;
  wide_ += step * share;
  count_ = total;
}

std::vector<Bits> Reducer::results() const {
  const auto rounded = [&](long double value) { return encode_float(type_, static_cast<double>(value)); };
  switch (kind_) {
    case ReduceKind::Sum:
    case ReduceKind::Dot:
    case ReduceKind::Prod: return {is_float(type_) ? rounded(wide_) : wrap_to(type_, exact_)};
    case ReduceKind::ArgMin:
    case ReduceKind::ArgMax: return {exact_, static_cast<Bits>(position_)};
    case ReduceKind::Welford: return {rounded(wide_), rounded(m2_), rounded(count_)};
    default: return {exact_};
  }
}

}  // namespace lanewise::ir
