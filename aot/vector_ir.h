#pragma once

#include <span>
#include <string>

#include <lanewise/lanewise.hpp>

namespace lanewise::aot {

/// The stage between the IR and C++. It is no public `Format`, since its text is for people and may change.
std::string vector_ir(std::span<const Kernel> kernels, const Options& options);

}  // namespace lanewise::aot
