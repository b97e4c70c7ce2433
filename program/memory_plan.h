#pragma once

#include "program/program.h"

namespace lanewise::program {

/// A local, as the planner sees it.
struct Lifetime {
  std::size_t bytes;  ///< In the table of numbers.
  std::int64_t likely_bytes;
  /// The steps that name it, both included. With `first > last`, there are none.
  std::size_t first = SIZE_MAX;
  std::size_t last = 0;
};

/// Decides which locals lie above which. The plan is right for all sizes, and tight for the likely ones.
std::vector<Local> plan_memory(std::span<const Lifetime> lifetimes);

/// Sets the offset of each local, by its position, and gives the bytes of all.
std::int64_t place(std::span<const Local> plan, std::span<const std::int64_t> numbers, std::span<std::int64_t> offsets);

}  // namespace lanewise::program
