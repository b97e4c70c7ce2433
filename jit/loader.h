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
  vec::Entry entry() const { return reinterpret_cast<vec::Entry>(code_.get()); }

 private:
  std::shared_ptr<void> code_;
};

}  // namespace lanewise::jit
