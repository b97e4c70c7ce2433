#include "tests/math/measure.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <limits>
#include <numbers>
#include <random>

namespace lanewise::math_test {
namespace {

template <class T>
using Limits = std::numeric_limits<T>;
template <class T>
using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

constexpr double kWrong = Limits<double>::infinity();

template <class T>
std::vector<T> special_values() {
  constexpr T kInfinity = Limits<T>::infinity();
  constexpr T kMax = Limits<T>::max();
  constexpr T kPi = std::numbers::pi_v<T>;
  std::vector<T> values = {Limits<T>::quiet_NaN(), -Limits<T>::quiet_NaN(), std::bit_cast<T>(~Word<T>{0})};
  for (const T x : {T(0), Limits<T>::min(), Limits<T>::epsilon(), T(0.5), T(1), T(2), T(3), T(8), T(10), kPi / 2, kPi,
                    std::log(kMax), std::log(kMax) + std::log(T(2)), std::log(Limits<T>::denorm_min()),
                    T(Limits<T>::max_exponent), T(65536), 1 / Limits<T>::epsilon(), std::sqrt(kMax), kMax}) {
    for (const T near : {x, std::nextafter(x, T(0)), std::nextafter(x, kInfinity)}) {
      values.insert(values.end(), {near, -near});
    }
  }
  return values;
}

template <class T>
class Sampler {
 public:
  Sampler(const Reference& function, std::uint64_t seed) : reach_(function.reach), engine_(seed) {}

  T any() {
    switch (engine_() % 8) {
      case 0: return std::bit_cast<T>(static_cast<Word<T>>(engine_()));
      case 1: {  // Mostly denormal.
        const std::uint64_t bits = static_cast<Word<T>>(engine_());
        return std::bit_cast<T>(static_cast<Word<T>>(bits >> (engine_() % 24 + 8)));
      }
      case 2: return std::round(shrunk(reach_, 12)) + (engine_() % 4 == 0 ? 0 : shrunk(1, Limits<T>::digits));
      case 3: return std::round(shrunk(reach_, 12)) * std::numbers::pi_v<long double> / 2;
      case 4: return shrunk(reach_, 1);
      case 5: return shrunk(2, 2);
      default: return shrunk(reach_, 16);
    }
  }

  /// An exponent for which the power is anywhere in the type's range, where errors are magnified most.
  T exponent_for(T base) { return shrunk(Limits<T>::max_exponent * 1.2, 1) / std::log2(std::abs(base)); }

 private:
  /// Uniform in [-size, size], halved fewer than `octaves` times.
  double shrunk(double size, int octaves) {
    const double x = std::uniform_real_distribution(-size, size)(engine_);
    return std::ldexp(x, -static_cast<int>(engine_() % octaves));
  }

  double reach_;
  std::mt19937_64 engine_;
};

/// In units of the last place of `expected`, or of `least_size` if that is larger.
template <class T, class Wide>
double ulp_error(T actual, Wide expected, T least_size) {
  if (std::isnan(expected) || std::isnan(actual)) return std::isnan(expected) == std::isnan(actual) ? 0 : kWrong;
  const T rounded = static_cast<T>(expected);
  if (least_size < 1 && std::signbit(actual) != std::signbit(rounded)) return kWrong;
  if (std::isinf(rounded) || std::isinf(actual) || expected == 0) return actual == rounded ? 0 : kWrong;
  const auto size = std::bit_cast<Word<T>>(std::max(std::abs(rounded), least_size));
  const T binade = std::bit_cast<T>(size & std::bit_cast<Word<T>>(Limits<T>::infinity()));
  const Wide unit = (binade > std::abs(expected) && binade > least_size ? binade / 2 : binade);
  return static_cast<double>(std::abs(actual - expected) / (unit * Limits<T>::epsilon()));
}

template <class T, class Wide>
double error_of(const Reference& function, T a, T actual, Wide expected) {
  if (function.bound == 0) return ulp_error(actual, Wide{static_cast<T>(expected)}, Limits<T>::min()) > 0 ? kWrong : 0;
  // Below zero lgamma is a difference of larger terms, so its promise there is absolute.
  const bool absolute = function.name == "lgamma" && a < 0;
  return ulp_error(actual, expected, absolute ? T(8) : Limits<T>::min());
}

}  // namespace

template <class T>
Inputs<T> special_inputs(const Reference& function) {
  const std::vector<T> values = special_values<T>();
  Inputs<T> inputs;
  for (const T a : values) {
    for (const T b : std::span(values).first(function.binary ? values.size() : 1)) inputs.add(a, b);
  }
  return inputs;
}

template <class T>
Inputs<T> random_inputs(const Reference& function, std::size_t count, std::uint64_t seed) {
  Sampler<T> sampler(function, seed);
  Inputs<T> inputs;
  for (std::size_t i = 0; i < count; ++i) {
    const T a = sampler.any();
    inputs.add(a, !function.binary                       ? 0
                  : function.name == "pow" && i % 2 == 0 ? sampler.exponent_for(a)
                                                         : sampler.any());
  }
  return inputs;
}

std::string WorstError::where() const {
  std::array<char, 160> text{};
  std::snprintf(text.data(), text.size(), "(%.17g, %.17g) gave %.17g, not %.17g", a, b, actual, expected);
  return text.data();
}

template <class T>
void measure(const Reference& function, const std::vector<Target>& targets, Inputs<T> inputs,
             std::vector<WorstError>& worst) {
  worst.resize(targets.size());
  std::vector<std::vector<T>> results(targets.size());
  for (std::size_t t = 0; t < targets.size(); ++t) results[t] = inputs.run(targets[t].loop<T>(function.name));
  for (std::size_t i = 0; i < inputs.a.size(); ++i) {
    const auto expected = function(inputs.a[i], inputs.b[i]);
    for (std::size_t t = 0; t < targets.size(); ++t) {
      const double error = error_of(function, inputs.a[i], results[t][i], expected);
      if (error <= worst[t].ulp) continue;
      worst[t] = {error, inputs.a[i], inputs.b[i], results[t][i], static_cast<double>(expected)};
    }
  }
}

template Inputs<float> special_inputs(const Reference&);
template Inputs<double> special_inputs(const Reference&);
template Inputs<float> random_inputs(const Reference&, std::size_t, std::uint64_t);
template Inputs<double> random_inputs(const Reference&, std::size_t, std::uint64_t);
template void measure(const Reference&, const std::vector<Target>&, Inputs<float>, std::vector<WorstError>&);
template void measure(const Reference&, const std::vector<Target>&, Inputs<double>, std::vector<WorstError>&);

}  // namespace lanewise::math_test
