#pragma once

// What the times of a contest amount to, as lines of text.

#include <string>
#include <vector>

namespace lanewise::bench {

/// The nanoseconds that each contender took on one kernel.
using Times = std::vector<double>;

struct Row {
  std::string kernel;
  Times times;
};

// Each takes at least one row, with its times in the order given.

/// Auto, always, never.
std::string judge_vectorize(const std::vector<Row>& rows);
/// Trusted, checked.
std::string judge_bounds(const std::vector<Row>& rows);
/// Default, deterministic.
std::string judge_deterministic(const std::vector<Row>& rows);
/// Two threads, one.
std::string judge_threads(const std::vector<Row>& rows);
/// From memory, from disk, uncached.
std::string judge_compiles(const std::vector<Row>& rows);

}  // namespace lanewise::bench
