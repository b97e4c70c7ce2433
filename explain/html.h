#pragma once

#include <lanewise/lanewise.hpp>

namespace lanewise::explanation {

/// What timing a kernel showed, or why it was not timed.
struct Measurement {
  std::string summary;
  std::string roofline_svg;  ///< Goes into the page as markup. May be empty.
};

/// `explain_html`, with a measurement for each kernel.
std::string page_of(std::span<const Kernel> kernels, const Options& options, std::span<const Measurement> measurements);

}  // namespace lanewise::explanation
