#pragma once

#include <string_view>

#include <lanewise/lanewise.hpp>
#include "runtime/scratch.h"
#include "vec/runtime.h"

namespace lanewise::runtime {

/// Scratch memory was refused, for which the C interface has a status of its own.
class ScratchError : public RunError {
 public:
  using RunError::RunError;
};

/// Calls a kernel's machine code, and serves it threads and scratch memory. A failure becomes a `RunError`.
/// False means that nothing ran, because these sizes break the code's assumptions.
[[nodiscard]] bool invoke(vec::Entry entry, void* const* arguments, ThreadPool& pool, std::string_view kernel_name,
                          std::size_t scratch_limit = kMaxScratchBytes);

}  // namespace lanewise::runtime
