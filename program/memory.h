#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace lanewise::program {

/// Uninitialised memory, aligned to a cache line. A large block asks for huge pages, and goes back to the system when
/// it is freed.
class Memory {
 public:
  Memory() = default;
  /// Throws `runtime::ScratchError` if the system has too little.
  explicit Memory(std::int64_t bytes);

  std::byte* data() const { return data_; }
  std::int64_t size() const { return size_; }

 private:
  std::shared_ptr<void> owner_;
  std::byte* data_ = nullptr;
  std::int64_t size_ = 0;
};

}  // namespace lanewise::program
