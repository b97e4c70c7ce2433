#include "jit/loader.h"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <vector>

#include "jit/backend/backend.h"
#include "jit/debugging.h"
#include "jit/fork_guard.h"
#include "jit/perf_map.h"

namespace lanewise::jit {
namespace {

constexpr std::string_view kEntry = "lanewise_entry";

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

/// A kernel's tasks and outlined nests count as the kernel, and the math functions that it calls stand apart.
backend::Observers observers_of(std::string_view kernel_name) {
  backend::Observers observers{.debugger = is_debugging()};
  if (!is_profiling()) return observers;
  observers.on_function = [name = symbol_name(kernel_name)](std::string_view symbol, auto start, auto size) {
    const bool is_own = symbol == kEntry || symbol.starts_with("_Z");
    add_to_perf_map(is_own ? name : name + '/' + std::string(symbol), start, size);
  };
  return observers;
}

/// Never unloads the code, or a tool would give its name to later code at the same addresses.
void keep_for_good(std::shared_ptr<void> image) {
  static std::mutex mutex;
  static auto* const images = new std::vector<std::shared_ptr<void>>;
  const std::scoped_lock lock(mutex);
  images->push_back(std::move(image));
}

}  // namespace

LoadedCode::LoadedCode(std::string_view object, std::string_view name) : LoadedCode(object, name, kEntry) {}

LoadedCode::LoadedCode(std::string_view object, std::string_view name, std::string_view symbol) {
  const ForkGuard guard;
  const backend::Observers observers = observers_of(name);
  std::map<std::string_view, void*> functions = imports();
  if (symbol != kEntry) functions.insert({{"malloc", jit::address(std::malloc)}, {"free", jit::address(std::free)}});
  std::shared_ptr<void> image = backend::load(object, functions, symbol, observers);
  if (observers.debugger || observers.on_function) keep_for_good(image);
  void* const entry = image.get();
  code_ = std::shared_ptr<void>(entry, [image = std::move(image)](void* /*entry*/) mutable {
    const ForkGuard unloading;
    image.reset();
  });
}

}  // namespace lanewise::jit
