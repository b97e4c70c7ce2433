#include "api/footprint.h"

#include <algorithm>
#include <numeric>

#include "api/shapes.h"
#include "ir/analysis/interval.h"

namespace lanewise::api {

Footprint::Footprint(const Array& array, std::span<const std::int64_t> strides)
    : begin_(reinterpret_cast<std::uintptr_t>(array.data)),
      end_(begin_),
      run_(size_of(array.type) * (strides.empty() ? length_of(array.shape) : 1)) {
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (array.shape[axis] == 1) continue;
    const auto [bytes, steps] = axes_.emplace_back(Axis{std::abs(strides[axis]) * run_, array.shape[axis] - 1});
    if (strides[axis] < 0) {
      begin_ -= bytes * steps;
    } else {
      end_ += bytes * steps;
    }
  }
  end_ += run_;
  std::ranges::sort(axes_, {}, &Axis::bytes);
}

/// Whether some number of steps along each axis gives a distance from `low` to `high`.
bool Footprint::can_sum_to(std::span<const Axis> axes, std::int64_t low, std::int64_t high, int& work_left) {
  if (axes.empty()) return low <= 0 && 0 <= high;
  if (--work_left < 0) return true;
  const auto [bytes, steps] = axes.back();
  const std::span<const Axis> smaller = axes.first(axes.size() - 1);
  std::int64_t reach = 0;
  std::int64_t divisor = bytes;
  for (const Axis& axis : smaller) {
    reach += axis.bytes * axis.steps;
    divisor = std::gcd(divisor, axis.bytes);
  }
  if (ir::floor_div(high, divisor) * divisor < low) return false;
  const std::int64_t most = std::min(steps, ir::floor_div(high, bytes));
  for (std::int64_t taken = std::max<std::int64_t>(0, ir::ceil_div(low - reach, bytes)); taken <= most; ++taken) {
    if (can_sum_to(smaller, low - (taken * bytes), high - (taken * bytes), work_left)) return true;
  }
  return false;
}

// Walking up from this one's lowest address and down from the other's highest, the two must meet.
bool Footprint::overlaps(const Footprint& other) const {
  if (std::max(begin_, other.begin_) >= std::min(end_, other.end_)) return false;
  std::map<std::int64_t, std::int64_t> steps_by_stride;
  for (const Footprint* each : {this, &other}) {
    for (const Axis& axis : each->axes_) steps_by_stride[axis.bytes] += axis.steps;
  }
  steps_by_stride.erase(0);
  std::vector<Axis> axes;
  axes.reserve(steps_by_stride.size());
  for (const auto& [bytes, steps] : steps_by_stride) axes.push_back({bytes, steps});
  const auto distance = static_cast<std::int64_t>(other.end_ - 1 - begin_);
  int work_left = 1'000'000;
  return can_sum_to(axes, distance - (run_ - 1) - (other.run_ - 1), distance, work_left);
}

bool Footprint::may_overlap_itself() const {
  std::int64_t span = run_;
  for (const auto& [bytes, steps] : axes_) {
    if (bytes < span) return true;
    span += bytes * steps;
  }
  return false;
}

}  // namespace lanewise::api
