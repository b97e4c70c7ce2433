// Greedy by size: the largest local is placed first, and each takes the lowest gap among those that are live with it.
// Only the order of the addresses is kept, so other sizes need no new plan.

#include "program/memory_plan.h"

#include <algorithm>
#include <numeric>

namespace lanewise::program {
namespace {

bool overlap(const Lifetime& a, const Lifetime& b) { return std::max(a.first, b.first) <= std::min(a.last, b.last); }

/// The positions of the locals, by rising address.
std::vector<std::size_t> order_in_memory(std::span<const Lifetime> lifetimes) {
  std::vector<std::size_t> by_size(lifetimes.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::ranges::sort(by_size, {}, [&](std::size_t at) { return std::pair(-lifetimes[at].likely_bytes, at); });

  std::vector<std::int64_t> offsets(lifetimes.size());
  std::vector<std::size_t> placed;
  for (const std::size_t next : by_size) {
    std::int64_t& offset = offsets[next];
    for (const std::size_t other : placed) {
      if (!overlap(lifetimes[next], lifetimes[other])) continue;
      if (offset + lifetimes[next].likely_bytes <= offsets[other]) break;
      offset = std::max(offset, offsets[other] + lifetimes[other].likely_bytes);
    }
    placed.insert(std::ranges::upper_bound(placed, offset, {}, [&](std::size_t at) { return offsets[at]; }), next);
  }
  return placed;
}

}  // namespace

std::vector<Local> plan_memory(std::span<const Lifetime> lifetimes) {
  std::vector<Local> plan;
  for (const std::size_t position : order_in_memory(lifetimes)) {
    Local local{position, lifetimes[position].bytes};
    for (std::size_t below = plan.size(); below-- > 0;) {
      const Lifetime& other = lifetimes[plan[below].position];
      // One that is live with a higher one of `rests_on` lies under that already.
      const auto covers = [&](std::size_t higher) { return overlap(lifetimes[plan[higher].position], other); };
      if (overlap(lifetimes[position], other) && std::ranges::none_of(local.rests_on, covers))
        local.rests_on.push_back(below);
    }
    plan.push_back(std::move(local));
  }
  return plan;
}

std::int64_t place(std::span<const Local> plan, std::span<const std::int64_t> numbers,
                   std::span<std::int64_t> offsets) {
  const auto end_of = [&](const Local& local) { return offsets[local.position] + numbers[local.bytes]; };
  std::int64_t total = 0;
  for (const Local& local : plan) {
    std::int64_t& offset = offsets[local.position] = 0;
    for (const std::size_t below : local.rests_on) offset = std::max(offset, end_of(plan[below]));
    total = std::max(total, end_of(local));
  }
  return total;
}

}  // namespace lanewise::program
