#pragma once

// Draws inputs, and finds a function's largest error on them.

#include <cstdint>
#include <string>
#include <vector>

#include "tests/math/functions.h"
#include "tests/math/reference.h"

namespace lanewise::math_test {

template <class T>
struct Inputs {
  std::vector<T> a, b;

  void add(T first, T second = 0) {
    a.push_back(first);
    b.push_back(second);
  }

  /// Pads the inputs to whole blocks, and gives the results of `loop`.
  std::vector<T> run(Loop<T> loop) {
    while (a.size() % kBlock != 0) add(1, 1);
    std::vector<T> results(a.size());
    loop(a.data(), b.data(), results.data(), results.size());
    return results;
  }
};

/// Zeros, infinities, NaN, the ends of the type, small integers and the edges of domains, with their neighbours.
/// A binary function gets every pair.
template <class T>
Inputs<T> special_inputs(const Reference& function);

/// A seeded mixture of any bits, the function's working range at several scales, and its hard spots.
template <class T>
Inputs<T> random_inputs(const Reference& function, std::size_t count, std::uint64_t seed);

struct WorstError {
  /// Infinite for a wrong NaN, infinity or sign of zero, and for any error in an exact function.
  double ulp = 0;
  double a = 0, b = 0, actual = 0, expected = 0;

  [[nodiscard]] std::string where() const;
};

/// Raises `worst[i]` to the largest error of `targets[i]` on `inputs`.
template <class T>
void measure(const Reference& function, const std::vector<Target>& targets, Inputs<T> inputs,
             std::vector<WorstError>& worst);

}  // namespace lanewise::math_test
