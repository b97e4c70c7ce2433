#pragma once

// Drawn here, since the plotting libraries of C++ start gnuplot or Python, and the command must run without either.

#include "bench/driver/result.h"

namespace lanewise::bench {

/// A self-contained SVG picture of GB/s, beside the plain copy's. A kernel that has the `swept` size gets a panel of
/// lines, and the others get bars. Each kernel's results start with its first variant. The roofline comes last.
std::string to_svg(const std::vector<Result>& results, const std::optional<std::string>& swept);

/// The roofline alone. Empty if no result does any arithmetic.
std::string roofline_to_svg(const std::vector<Result>& results);

}  // namespace lanewise::bench
