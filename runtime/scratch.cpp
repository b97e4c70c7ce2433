#include "runtime/scratch.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

namespace lanewise::runtime {
namespace {

/// Stands just before the memory that is handed out.
struct alignas(64) Header {
  std::size_t capacity;
  std::size_t requested;
};

/// Set once this thread's shelf is gone. A host's destructors may run kernels after that, as the thread or process
/// ends.
thread_local bool thread_is_ending = false;

/// One thread's released blocks, the oldest first.
class Shelf {
 public:
  ~Shelf() {
    thread_is_ending = true;
    while (count_ > 0) std::free(remove(0));
  }

  /// The smallest block that is large enough, or null. A far larger one is left for a request of its own size, which
  /// would otherwise need a second such block.
  Header* take(std::size_t bytes) {
    constexpr std::size_t kMostExcess = 8;
    std::size_t best = count_;
    for (std::size_t i = 0; i < count_; ++i) {
      const std::size_t capacity = blocks_[i]->capacity;
      if (capacity >= bytes && (best == count_ || capacity <= blocks_[best]->capacity)) best = i;
    }
    return best < count_ && blocks_[best]->capacity / kMostExcess <= bytes ? remove(best) : nullptr;
  }

  /// Frees blocks that are too small for a new one of `bytes`, up to its size, so that they do not add to the peak.
  void make_way_for(std::size_t bytes) {
    const std::size_t before = bytes_;
    for (std::size_t i = 0; i < count_ && before - bytes_ < bytes;) {
      if (blocks_[i]->capacity < bytes) {
        std::free(remove(i));
      } else {
        ++i;
      }
    }
  }

  void put(Header* block) {
    while (count_ == blocks_.size() || bytes_ + block->capacity > kMaxKeptScratchBytes) std::free(remove(0));
    blocks_[count_++] = block;
    bytes_ += block->capacity;
  }

 private:
  Header* remove(std::size_t position) {
    Header* block = blocks_[position];
    std::copy(blocks_.begin() + position + 1, blocks_.begin() + count_, blocks_.begin() + position);
    --count_;
    bytes_ -= block->capacity;
    return block;
  }

  std::array<Header*, 32> blocks_{};
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

thread_local Shelf shelf;

}  // namespace

void* acquire_scratch(std::size_t bytes) noexcept {
  const std::size_t capacity = (bytes + alignof(Header) - 1) / alignof(Header) * alignof(Header);
  Header* block = thread_is_ending ? nullptr : shelf.take(capacity);
  if (block == nullptr) {
    if (!thread_is_ending) shelf.make_way_for(capacity);
    void* memory = std::aligned_alloc(alignof(Header), sizeof(Header) + capacity);
    if (memory == nullptr) return nullptr;
    block = new (memory) Header{.capacity = capacity};
  }
  block->requested = bytes;
  return block + 1;
}

std::size_t release_scratch(void* memory) noexcept {
  Header* block = static_cast<Header*>(memory) - 1;
  const std::size_t requested = block->requested;
  if (thread_is_ending || block->capacity > kMaxKeptScratchBytes) {
    std::free(block);
  } else {
    shelf.put(block);
  }
  return requested;
}

}  // namespace lanewise::runtime
