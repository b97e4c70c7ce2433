#pragma once

// What one run of a kernel has to do, counted from its source and its inputs.

#include "bench/inputs.h"

namespace lanewise::bench {

/// The bytes of a kernel's parameters that it touches. Each counts once, however often it is touched.
struct Traffic {
  std::size_t read = 0;
  std::size_t written = 0;
  std::size_t updated = 0;  ///< Both read and written.

  std::size_t moved() const { return read + written + (2 * updated); }
  bool operator==(const Traffic&) const = default;
};

struct Work {
  /// Arithmetic on floats, and on integers that come from memory. A multiply-add counts as two, and a math function as
  /// about the instructions that it takes.
  double flops = 0;
  /// The same, with each weighted by its width over that of an `f32`, as a register holds fewer wide numbers.
  double f32_flops = 0;
  double stores = 0;  ///< How many store statements run.
  /// False if a loop's length depends on values that the kernel computes. The flops then mean nothing.
  bool has_flops = true;
  Traffic traffic;
  std::size_t elements = 0;  ///< The length of the longest buffer that it touches.
};

/// Loops whose iterations differ in their work are sampled. A condition on computed data counts as true on both sides.
Work count_work(const Kernel& kernel, const Inputs& inputs);

}  // namespace lanewise::bench
