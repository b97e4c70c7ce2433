#pragma once

#include <map>

#include <lanewise/lanewise.hpp>

namespace lanewise::bench {

/// Integers with no other demand are drawn from 0 to this.
constexpr std::int64_t kUsualLargest = 100;

/// What a kernel seems to need of the values of one input.
struct Demand {
  /// They serve as indices, and must be from 0 to this.
  std::optional<std::int64_t> largest;
  /// They must be this or more, as an integer divisor must be 1.
  std::optional<std::int64_t> least;
  /// They serve as divisors, or go to a function such as `log`.
  bool positive = false;
};

/// The demands on a kernel's scalars and buffers, by name. It follows sums, scaling, casts and choices from each use
/// back to the inputs; it is a guess that serves for drawing inputs, and proves nothing.
std::map<std::string, Demand> find_demands(const Kernel& kernel, const Sizes& sizes);

}  // namespace lanewise::bench
