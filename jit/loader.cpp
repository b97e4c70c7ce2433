#include "jit/loader.h"

#include <cmath>
#include <cstring>

#include "jit/backend/backend.h"
#include "jit/fork_guard.h"

namespace lanewise::jit {
namespace {

template <typename Signature>
void* address(Signature* function) {
  return reinterpret_cast<void*>(function);
}

/// All that a kernel may call outside itself. Each result is exactly defined, so none depends on the C library.
std::map<std::string_view, void*> imports() {
  return {
      {"memcpy", address(std::memcpy)}, {"memmove", address(std::memmove)},
      {"memset", address(std::memset)}, {"fma", address<double(double, double, double)>(std::fma)},
      {"fmaf", address(::fmaf)},
  };
}

}  // namespace

LoadedCode::LoadedCode(std::string_view object) {
  const ForkGuard guard;
  std::shared_ptr<void> image = backend::load(object, imports(), "lanewise_entry");
  void* const entry = image.get();
  code_ = std::shared_ptr<void>(entry, [image = std::move(image)](void* /*entry*/) mutable {
    const ForkGuard unloading;
    image.reset();
  });
}

}  // namespace lanewise::jit
