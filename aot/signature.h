#pragma once

// How kernels look from C.

#include <lanewise/lanewise.hpp>

namespace lanewise::aot {

/// What stands before a kernel's name in the name of its C entry point.
constexpr std::string_view kDefaultPrefix = "lwk_";

struct Signature {
  Kernel kernel;
  /// A C identifier.
  std::string function;
  /// The positions of the kernel's parameters, in the function's order: the written buffers, and then the rest.
  std::vector<std::size_t> order;
};

/// A C identifier for each kernel. They differ, even where the kernels' names do not.
std::vector<std::string> function_names(std::span<const Kernel> kernels, std::string_view prefix);

/// Throws a `UsageError` for a prefix that cannot serve.
std::vector<Signature> signatures(std::span<const Kernel> kernels, std::string_view prefix = kDefaultPrefix);

/// Such as "const float*" or "int64_t".
std::string c_type(const Parameter& parameter);

}  // namespace lanewise::aot
