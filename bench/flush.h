#pragma once

#include "bench/tensor.h"

namespace lanewise::bench {

/// Removes the tensor from every cache of every core, and waits until that is done.
void flush_from_caches(const Tensor& tensor);

}  // namespace lanewise::bench
