#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <limits>
#include <numbers>

#include "tests/math/measure.h"
#include "vec/random.h"

namespace lanewise::math_test {
namespace {

template <class T>
class Math : public testing::Test {};
using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Math, FloatTypes);

template <class T>
void expect_within_bound(const Reference& function, const Inputs<T>& inputs) {
  const std::vector<Target> targets = runnable_targets();
  std::vector<WorstError> worst;
  measure(function, targets, inputs, worst);
  for (std::size_t t = 0; t < targets.size(); ++t) {
    EXPECT_LE(worst[t].ulp, function.bound) << targets[t].name << ": " << function.name << worst[t].where();
  }
}

template <class T>
T apply(const Target& target, std::string_view function, T a, T b = 0) {
  T result = 0;
  target.loop<T>(function, 0)(&a, &b, &result, 1);
  return result;
}

template <class T>
bool same_value(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

TEST(Math, EveryFunctionHasAReference) { EXPECT_EQ(runnable_targets().front().build->count, references().size()); }

TYPED_TEST(Math, SpecialValuesAreThoseOfC) {
  for (const Reference& function : references()) expect_within_bound(function, special_inputs<TypeParam>(function));
}

TYPED_TEST(Math, SamplesKeepTheBound) {
  for (const Reference& function : references()) {
    expect_within_bound(function, random_inputs<TypeParam>(function, 40'000, 1));
  }
}

// The inputs mix ordinary lanes with ones that take slow paths, and a scalar has no neighbours.
TYPED_TEST(Math, ALaneDependsOnNeitherItsNeighboursNorTheirNumber) {
  for (const Target& target : runnable_targets()) {
    for (const Reference& function : references()) {
      for (auto inputs : {special_inputs<TypeParam>(function), random_inputs<TypeParam>(function, 4096, 2)}) {
        const auto scalars = inputs.run(target.loop<TypeParam>(function.name, 0));
        for (std::size_t choice = 1; choice < kLaneCounts.size(); ++choice) {
          const auto vectors = inputs.run(target.loop<TypeParam>(function.name, choice));
          EXPECT_TRUE(std::equal(scalars.begin(), scalars.end(), vectors.begin(), same_value<TypeParam>))
              << target.name << ": " << function.name << " on " << kLaneCounts[choice] << " lanes";
        }
      }
    }
  }
}

TYPED_TEST(Math, PowersOfTwoRoundCorrectly) {
  using T = TypeParam;
  using Limits = std::numeric_limits<T>;
  for (const Target& target : runnable_targets()) {
    for (int n = Limits::min_exponent - Limits::digits; n < Limits::max_exponent; ++n) {
      const T power = std::ldexp(T(1), n);
      ASSERT_EQ(apply(target, "log", power), static_cast<T>(n * std::numbers::ln2_v<long double>)) << n;
      ASSERT_EQ(apply(target, "log2", power), n);
      ASSERT_EQ(apply<T>(target, "exp2", n), power);
    }
  }
}

TYPED_TEST(Math, LimitsAndIdentitiesAreExact) {
  using T = TypeParam;
  constexpr T kInf = std::numeric_limits<T>::infinity();
  const struct {
    const char* function;
    T x, expected;
  } cases[] = {{"exp", 0, 1},       {"expm1", -kInf, -1}, {"cos", 0, 1},        {"cosh", 0, 1},       {"tanh", kInf, 1},
               {"tanh", -kInf, -1}, {"sigmoid", 0, 0.5},  {"sigmoid", kInf, 1}, {"sigmoid", -1e4, 0}, {"erf", kInf, 1},
               {"erf", -kInf, -1},  {"erfc", 0, 1},       {"erfc", -kInf, 2},   {"exp", -1e4, 0}};
  for (const Target& target : runnable_targets()) {
    for (const auto& [function, x, expected] : cases) {
      EXPECT_EQ(apply(target, function, x), expected) << target.name << ": " << function << " of " << x;
    }
  }
}

TYPED_TEST(Math, BoundedFunctionsNeverPassOne) {
  Inputs<TypeParam> inputs;
  for (int i = 0; i < 100'000; ++i) inputs.add(i * TypeParam(2e-4));
  for (const Target& target : runnable_targets()) {
    for (const char* function : {"sin", "cos", "tanh", "sigmoid", "erf"}) {
      const auto results = inputs.run(target.loop<TypeParam>(function));
      EXPECT_LE(*std::max_element(results.begin(), results.end()), 1) << target.name << ": " << function;
    }
  }
}

// An underflow costs some processors over a hundred cycles, and a masked softmax is full of such inputs.
TYPED_TEST(Math, VeryNegativeInputsDoNotUnderflow) {
  using Limits = std::numeric_limits<TypeParam>;
  for (const Target& target : runnable_targets()) {
    for (const char* function : {"exp", "exp2", "sigmoid"}) {
      for (const TypeParam x : {-Limits::infinity(), Limits::lowest(), TypeParam(-1e4)}) {
        std::feclearexcept(FE_UNDERFLOW);
        EXPECT_EQ(apply(target, function, x), 0);
        EXPECT_FALSE(std::fetestexcept(FE_UNDERFLOW)) << target.name << ": " << function << " of " << x;
      }
    }
  }
}

TEST(Math, F32PowersThatFitAreExact) {
  for (const Target& target : runnable_targets()) {
    for (int base = 2; base < 200; ++base) {
      for (long n = 1, power = base; power < 1 << 24; ++n, power *= base) {
        ASSERT_EQ(apply<float>(target, "pow", base, n), power) << target.name << ": " << base << " to the " << n;
      }
    }
  }
}

TEST(Math, TheAngleNearestToAQuarterTurnKeepsItsDigits) {
  const double angle = std::ldexp(6381956970095103.0, 797);
  for (const Target& target : runnable_targets()) EXPECT_DOUBLE_EQ(apply(target, "cos", angle), -4.687165924254628e-19);
}

TEST(Math, RandnIsTheBoxMullerTransformOfPhilox) {
  constexpr long kSeed = 20260101;
  constexpr long kCount = 8192;
  for (const Target& target : runnable_targets()) {
    std::vector<std::vector<float>> results(kLaneCounts.size(), std::vector<float>(kCount));
    for (std::size_t choice = 0; choice < kLaneCounts.size(); ++choice) {
      target.build->randn[choice](kSeed, results[choice].data(), kCount);
      EXPECT_EQ(results[choice], results[0]);
    }
    for (long i = 0; i < kCount; ++i) {
      const auto words = vec::philox(kSeed, i);
      const double u = 1 - vec::unit_interval(words.first);
      const double v = 1 - vec::unit_interval(words.second);
      ASSERT_NEAR(results[0][i], std::sqrt(-2 * std::log(u)) * std::cos(2 * std::numbers::pi * v), 2e-6) << i;
    }
  }
}

}  // namespace
}  // namespace lanewise::math_test
