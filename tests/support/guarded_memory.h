#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace lanewise::testing {

/// Which end of a buffer touches a page that faults. Against the last, a buffer has only the alignment of its length.
/// With `Neither` it starts one element into a page, and so has no more alignment than its type needs.
enum class Guard { AfterLast, BeforeFirst, Neither };

/// Memory between two pages that fault. The slack at an end that does not touch one is filled with a pattern.
class GuardedMemory {
 public:
  GuardedMemory(std::size_t size, Guard guard, std::size_t element_size = 1);

  std::span<std::byte> bytes() const { return bytes_; }
  bool slack_is_intact() const;

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* mapping) const;
  };

  std::unique_ptr<std::byte, Unmap> mapping_;
  std::span<std::byte> accessible_;
  std::span<std::byte> bytes_;
};

}  // namespace lanewise::testing
