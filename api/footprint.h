#pragma once

#include <lanewise/lanewise.hpp>

namespace lanewise::api {

/// For each axis of an array, the distance between neighbouring elements. It counts elements, and may be 0 or negative.
using Strides = std::vector<std::int64_t>;
/// The strides of those arguments that are not dense in row-major order, by name. None of them is empty.
using Views = std::map<std::string, Strides, std::less<>>;

/// The memory that an array covers.
class Footprint {
 public:
  /// Without `strides`, the array is dense.
  Footprint(const Array& array, std::span<const std::int64_t> strides);

  /// The lowest address, and the one past the highest.
  std::uintptr_t begin() const { return begin_; }
  std::uintptr_t end() const { return end_; }

  /// Whether the two share a byte, which interleaved views do not. A case too hard to settle counts as an overlap.
  bool overlaps(const Footprint& other) const;
  /// False if each stride is larger than all that the smaller ones span, as after any slicing and transposing.
  bool may_overlap_itself() const;

 private:
  struct Axis {
    std::int64_t bytes;  ///< The magnitude of the stride.
    std::int64_t steps;  ///< The extent, less one.
  };

  static bool can_sum_to(std::span<const Axis> axes, std::int64_t low, std::int64_t high, int& work_left);

  std::uintptr_t begin_;
  std::uintptr_t end_;
  std::int64_t run_;        ///< The bytes that are covered from each point that the axes reach.
  std::vector<Axis> axes_;  ///< By rising stride. A dense array has none.
};

}  // namespace lanewise::api
