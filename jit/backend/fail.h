#pragma once

// How the stages of a compile fail. Like LLVM, they are built without exceptions, so one that passes through them
// destroys nothing. That leaks, but an object that LLVM was changing when it failed is not safe to destroy.

#include <string>

namespace lanewise::jit::backend {

/// Throws `Error`.
[[noreturn]] void fail(const std::string& message);

}  // namespace lanewise::jit::backend
