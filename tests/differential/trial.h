#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string>

#include "api/recipe.h"
#include "tests/support/random_kernel.h"

namespace lanewise::testing {

/// What went wrong. Shrinking keeps to one `kind`, so that it does not wander off to another fault.
struct Finding {
  std::string kind;
  std::string detail;

  friend std::ostream& operator<<(std::ostream& stream, const Finding& finding) {
    return stream << finding.kind << ": " << finding.detail;
  }
};

/// Compares a kernel with the interpreter on its `Arguments`.
using Trial = std::optional<Finding> (*)(const RandomKernel& kernel, const api::Recipe& recipe);

/// After each pass, the IR must verify and give the same outcome. So must the last one's text.
std::optional<Finding> try_passes(const RandomKernel& kernel, const api::Recipe& recipe);
/// The same for the last pass alone, which is several times quicker.
std::optional<Finding> try_last_pass(const RandomKernel& kernel, const api::Recipe& recipe);
/// The machine code must give the same outcome, against either guard page and at an odd address.
std::optional<Finding> try_compiled(const RandomKernel& kernel, const api::Recipe& recipe);
/// In deterministic mode, the machine code must give the same bits on one thread and on several.
std::optional<Finding> try_thread_counts(const RandomKernel& kernel, const api::Recipe& recipe);
/// With its printed schedule appended, the kernel must give the same C++, comments aside.
std::optional<Finding> try_printed_schedule(const RandomKernel& kernel, const api::Recipe& recipe);

/// Runs `search` in a child process, so that a crash, or a hang of so many CPU seconds, is a finding like any other.
std::optional<Finding> isolated(const std::function<std::optional<Finding>()>& search, int cpu_seconds = 20);
inline std::optional<Finding> isolated(Trial trial, const RandomKernel& kernel, const api::Recipe& recipe) {
  return isolated([&] { return trial(kernel, recipe); });
}

/// The plan for `target`, compiled for it if this CPU runs it, and otherwise for the best that it does.
api::Recipe recipe_for(Target target, Vectorize vectorize, int threads);
/// Consecutive seeds go through every target, mode and thread count; the other settings are drawn.
api::Recipe random_recipe(std::uint64_t seed);
std::string describe(const api::Recipe& recipe);

}  // namespace lanewise::testing
