#pragma once

namespace lanewise::jit {

/// While one lives, a `fork()` on another thread waits. So a child never inherits a lock, ours or LLVM's, that is
/// held by a thread that it lacks. Guards do not hold each other up, and they nest.
class ForkGuard {
 public:
  ForkGuard();
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
};

}  // namespace lanewise::jit
