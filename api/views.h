#pragma once

// Kernels for strided views. A kernel's buffers are dense, so each access to a view is rewritten:
//
//   x[i, j]   =>   x[(i * w + j) // w * x_stride + (i * w + j) % w]
//
// and the simplifier removes the divisions wherever it can prove that the subscripts are in range.

#include "api/footprint.h"

namespace lanewise::api {

/// For each parameter, the strides that code is compiled for; none for a dense array. A short stride is kept, so that
/// it gets contiguous or shuffled accesses. Of a longer one only the sign is, and the rest is given at run time.
using Layouts = std::vector<Strides>;

struct ViewArguments {
  Layouts layouts;
  /// The extents and strides that the code takes ahead of the kernel's own parameters.
  std::vector<std::int64_t> sizes;
};

/// Of arguments that `BoundArguments` has accepted.
ViewArguments describe_views(const Kernel& kernel, const Arguments& arguments, const Views& views);

/// Its calls take `ViewArguments::sizes` first, and each view by its lowest address.
CompiledKernel compile_for_views(const Kernel& kernel, const Layouts& layouts, const Options& options);

}  // namespace lanewise::api
