#pragma once

#include <stdexcept>

namespace lanewise::jit {

/// Source that does not compile or an object that does not load. The message holds Clang's or LLVM's diagnostics.
class [[gnu::visibility("default")]] Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace lanewise::jit
