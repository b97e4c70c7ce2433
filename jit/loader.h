#pragma once

#include <memory>
#include <string_view>

#include "vec/runtime.h"

namespace lanewise::jit {

/// Machine code in this process's memory. Copies share it, and the last to go unloads it.
class LoadedCode {
 public:
  /// Links an object from `compile`. The caller sees to it that the host runs its ISA. Throws `Error`. Thread-safe.
  /// Code that a profiler or debugger is told of, under `name`, stays loaded for good.
  explicit LoadedCode(std::string_view object, std::string_view name = "kernel");

  /// The same for an object that stands alone, and so may allocate. `address` gives its function `symbol`.
  LoadedCode(std::string_view object, std::string_view name, std::string_view symbol);

  void* address() const { return code_.get(); }
  /// The function `lanewise_entry`.
  vec::Entry entry() const { return reinterpret_cast<vec::Entry>(code_.get()); }

 private:
  std::shared_ptr<void> code_;
};

}  // namespace lanewise::jit
