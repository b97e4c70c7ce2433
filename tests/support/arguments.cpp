#include "tests/support/arguments.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <string>

#include "ir/extents.h"
#include "ir/parser.h"
#include "ir/scalar.h"

namespace lanewise::testing {
namespace {

using ir::Bits;
using ir::Type;

/// Draws the values of one parameter. It avoids the standard distributions, which differ between libraries.
class Drawer {
 public:
  Drawer(Type type, const ir::InputHint* hint, std::uint64_t seed)
      : type_(type), has_range_(hint != nullptr), random_(seed) {
    if (hint == nullptr) return;
    low_ = std::stold(hint->value.empty() ? hint->low : hint->value);
    high_ = std::stold(hint->value.empty() ? hint->high : hint->value);
  }

  Bits draw() {
    if (is_real(type_)) return encode_float(type_, has_range_ ? real_in_range() : any_real());
    return has_range_ ? integer_in_range() : any_integer();
  }

 private:
  double fraction() { return static_cast<double>(random_() >> 11U) * 0x1p-53; }

  double real_in_range() {
    const auto value = static_cast<double>(low_ + (high_ - low_) * fraction());
    return low_ == std::floor(low_) && high_ == std::floor(high_) ? std::round(4 * value) / 4 + 0.0 : value;
  }

  double any_real() {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    constexpr std::array kAwkward{0.0,   -0.0,   kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN(),
                                  1e-40, 0x1p31, -0x1p63,   3e38,       0.5,
                                  2.5,   -1.0};
    switch (random_() % 32) {
      case 0: return kAwkward.at(random_() % kAwkward.size());
      case 1: return std::ldexp(fraction() - 0.5, static_cast<int>(random_() % 80) - 30);
      default: return 20 * fraction() - 10;
    }
  }

  Bits integer_in_range() {
    const auto low = static_cast<__int128>(low_);
    return static_cast<Bits>(low + random_() % (static_cast<__int128>(high_) - low + 1));
  }

  Bits any_integer() {
    // Any byte but 0 is true.
    if (type_ == Type::Bool) return std::array<Bits, 6>{0, 0, 0, 1, 2, 0x80}.at(random_() % 6);
    const Bits top_bit = Bits{1} << (8 * size_of(type_) - 1);
    switch (random_() % 8) {
      case 0: return top_bit - random_() % 2;
      case 1:
      case 2: return random_();
      default: return random_() % 41 - 20;
    }
  }

  Type type_;
  bool has_range_;
  long double low_ = 0;
  long double high_ = 0;
  std::mt19937_64 random_;
};

}  // namespace

Arguments::Arguments(const ir::Kernel& kernel, std::string_view source, std::uint64_t seed, Guard guard) {
  const std::vector<ir::InputHint> hints = ir::input_hints(source, kernel.name);
  const auto drawer_for = [&](const ir::Param& param) {
    const auto hint = std::ranges::find(hints, param.name(), &ir::InputHint::name);
    // By name, so that a buffer keeps its values while others are shrunk away.
    std::uint64_t own_seed = seed;
    for (const char c : param.name()) own_seed = own_seed * 131 + static_cast<unsigned char>(c);
    return Drawer(param.type(), hint != hints.end() ? &*hint : nullptr, own_seed);
  };

  ir::SizeValues sizes;
  for (const ir::Param& param : kernel.params) {
    if (param.variable != nullptr) sizes[param.variable] = static_cast<std::int64_t>(drawer_for(param).draw());
  }
  for (const ir::Param& param : kernel.params) {
    const std::int64_t length = param.buffer != nullptr ? evaluate_length(*param.buffer, sizes).value_or(0) : 1;
    const auto step = static_cast<std::size_t>(size_of(param.type()));
    const auto bytes = memory_.emplace_back(static_cast<std::size_t>(length) * step, guard, step).bytes();
    Drawer drawer = drawer_for(param);
    for (std::size_t at = 0; at < bytes.size(); at += step) write_scalar(param.type(), &bytes[at], drawer.draw());
    pointers_.push_back(bytes.data());
  }
}

}  // namespace lanewise::testing
