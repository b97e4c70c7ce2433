#pragma once

#include <functional>

#include "api/arguments.h"
#include "bench/inputs.h"

namespace lanewise::bench {

/// One way to run a kernel, with the arguments of `CompiledKernel::call`.
using Variant = std::function<void(void* const* arguments)>;

Variant variant_of(const CompiledKernel& compiled);

/// `inputs` as one run leaves a copy of them.
Inputs results_of(const Variant& variant, const Kernel& kernel, const Inputs& inputs);

/// Whether a run can see what the last one wrote to this parameter: an `inout` buffer, or an `out` one that the kernel
/// reads or adds to.
bool carries_over(const Kernel& kernel, std::size_t position);

/// Arguments for running a kernel again and again, each time as if it were the first.
class Workspace {
 public:
  Workspace(const Kernel& kernel, Inputs inputs);

  /// Before any run, lets another kernel with the same parameters work here too.
  void admit(const Kernel& kernel);

  /// Whether any buffer `carries_over`.
  bool needs_restoring() const { return !originals_.empty(); }
  /// Puts those buffers back as they were given.
  void restore() const;

  const Inputs& inputs() const { return inputs_; }
  void* const* arguments() const { return arguments_.pointers().data(); }

 private:
  Inputs inputs_;
  api::BoundArguments arguments_;
  /// Zeros are not kept, since reading them back would push the kernel's own data out of the caches.
  std::map<std::string, std::optional<Tensor>> originals_;
};

}  // namespace lanewise::bench
