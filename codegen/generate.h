#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/report.h"
#include "heuristics/settings.h"
#include "ir/kernel.h"

namespace lanewise::codegen {

struct Generated {
  /// Includes "vec/kernel.h" alone, and defines the `extern "C"` function `entry`, a `vec::Entry`.
  std::string cpp;
  Report report;
  ir::Schedule schedule;               ///< Exact: with it, the kernel gives the same C++.
  std::vector<std::string> unmatched;  ///< What a tuning record asked for in vain, and why.
};

/// From a verified kernel to C++. Files generated with different `entry` names
/// can be joined into one.
Generated generate(const ir::Kernel& kernel, const heuristics::Settings& settings,
                   std::string_view entry = "lanewise_entry");

/// The vector IR that `generate` prints as C++.
std::string print_vector_ir(const ir::Kernel& kernel, const heuristics::Settings& settings);

/// Whether that C++ may decline a call that contradicts the schedule's hints or fixed sizes. Such a call needs the
/// version without `specialize`.
bool trusts_hints(const ir::Kernel& kernel, const heuristics::Settings& settings);

/// The kernel as it stands after `pass`, one of `pass_names()`.
ir::Kernel optimize_through(const ir::Kernel& kernel, const heuristics::Settings& settings, std::string_view pass);

/// The passes over the IR, in order.
std::vector<std::string_view> pass_names();
/// What `Settings::disabled_passes` may hold: the optional passes, and the optional techniques of the vectorizer.
std::vector<std::string_view> switch_names();

}  // namespace lanewise::codegen
