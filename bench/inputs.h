#pragma once

#include "bench/source.h"
#include "bench/tensor.h"

namespace lanewise::bench {

/// Both ends are included.
struct Range {
  Argument low;
  Argument high;
};

/// Arguments for a kernel, with the memory of their arrays.
struct Inputs {
  Arguments numbers;
  std::map<std::string, Tensor, std::less<>> arrays;
  /// What each array that was drawn was drawn from.
  std::map<std::string, Range, std::less<>> ranges;

  Arguments arguments() const;
  Inputs copy() const;
};

/// `given`, with all else that `kernel`, one of `source`, needs. Sizes follow from the given arrays, and `out` buffers
/// are zeros. The rest is as the `# input` comments say, or else is drawn within what the kernel seems to need.
/// An input depends only on `seed`, its position and its range.
Inputs draw_inputs(const Source& source, const Kernel& kernel, Inputs given = {}, std::uint64_t seed = 0);

/// The sizes that `draw_inputs` would take.
Sizes choose_sizes(const Source& source, const Kernel& kernel, const Inputs& given);

/// Where the arrays of two runs first differ, if they do.
std::optional<std::string> first_difference(const Inputs& actual, const Inputs& expected);
/// The first array of `expected` that `actual` does not hold byte for byte, if there is one.
std::optional<std::string> first_unequal_array(const Inputs& actual, const Inputs& expected);

}  // namespace lanewise::bench
