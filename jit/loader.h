#pragma once

#include <memory>
#include <string_view>

#include "vec/runtime.h"

namespace lanewise::jit {

/// Machine code in this process's memory. Copies share it, and the last to go unloads it.
class LoadedCode {
 public:
  /// Links an object from `compile`. The caller sees to it that the host runs its ISA. Throws `Error`. Thread-safe.
  explicit LoadedCode(std::string_view object);

  /// The function `lanewise_entry`.
  vec::Entry entry() const { return entry_; }

 private:
  std::shared_ptr<void> memory_;
  vec::Entry entry_ = nullptr;
};

}  // namespace lanewise::jit
