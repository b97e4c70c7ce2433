#pragma once

// Memory for a `local` buffer that is too large for the stack, or whose size is known only at run time.

#include "runtime.h"
#include "types.h"

namespace lanewise::vec {

/// `count` uninitialised elements from the host, aligned to 64 bytes and given back at the end of the scope.
template <class T>
class Scratch {
 public:
  LANEWISE_INLINE Scratch(Runtime* runtime, i64 count) : runtime_(runtime) {
    // At least one element is asked for, so that null always means a refusal.
    i64 bytes = 0;
    if (!__builtin_mul_overflow(count < 1 ? 1 : count, static_cast<i64>(sizeof(T)), &bytes)) {
      data_ = static_cast<T*>(runtime->allocate(runtime, bytes));
    }
  }
  LANEWISE_INLINE ~Scratch() {
    if (data_ != nullptr) runtime_->release(runtime_, data_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// Null if the memory was refused.
  LANEWISE_INLINE T* data() const { return data_; }

 private:
  Runtime* runtime_;
  T* data_ = nullptr;
};

}  // namespace lanewise::vec
