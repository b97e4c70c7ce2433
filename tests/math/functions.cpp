// Built once for each target, which LANEWISE_BUILD names.

#include "tests/math/functions.h"

#include <cstring>

#include "vec/math/math.h"

namespace lanewise::math_test {
namespace {

template <class T, int N, class Apply>
void loop(const T* a, const T* b, T* result, std::size_t count) {
#pragma GCC unroll 1
  for (std::size_t i = 0; i < count; i += N) {
    vec::Lanes<T, N> x;
    vec::Lanes<T, N> y;
    std::memcpy(&x, a + i, sizeof x);
    std::memcpy(&y, b + i, sizeof y);
    x = vec::cast<T>(Apply{}(x, y));
    std::memcpy(result + i, &x, sizeof x);
  }
}

template <class Apply>
constexpr Function function(const char* name, Apply /*apply*/) {
  return {name,
          {loop<float, 1, Apply>, loop<float, 2, Apply>, loop<float, 8, Apply>, loop<float, 32, Apply>},
          {loop<double, 1, Apply>, loop<double, 2, Apply>, loop<double, 8, Apply>, loop<double, 32, Apply>}};
}

template <int N>
void randn_loop(long seed, float* result, std::size_t count) {
  for (std::size_t i = 0; i < count; i += N) {
    const auto first = static_cast<long>(i);
    if constexpr (N == 1) {
      result[i] = vec::randn(seed, first);
    } else {
      const auto values = vec::randn(seed, vec::Vec<long, N>::arange(first, 1));
      std::memcpy(result + i, &values, sizeof values);
    }
  }
}

#define UNARY(name) function(#name, [](auto x, auto) { return vec::name(x); }),
#define BINARY(name) function(#name, [](auto x, auto y) { return vec::name(x, y); }),

// clang-format off
constexpr Function kFunctions[] = {
    LANEWISE_MATH_UNARY(UNARY)
    LANEWISE_MATH_BINARY(BINARY)
    UNARY(frexp_exponent)
    function("ldexp", [](auto x, auto n) { return vec::ldexp(x, vec::cast<int>(n)); }),
};
// clang-format on

}  // namespace

constinit const Build LANEWISE_BUILD = {
    kFunctions, std::size(kFunctions), {randn_loop<1>, randn_loop<2>, randn_loop<8>, randn_loop<32>}};

}  // namespace lanewise::math_test
