#include "program/memory.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdlib>

#include "program/program.h"
#include "runtime/invoke.h"

namespace lanewise::program {

Memory::Memory(std::int64_t bytes) : size_(bytes) {
  constexpr std::int64_t kHugePage = std::int64_t{2} << 20;
  const bool is_large = bytes >= kHugePage / 2;
  const std::int64_t alignment = is_large ? kHugePage : kAlignment;
  const std::size_t used = (bytes + alignment - 1) / alignment * alignment;
  std::size_t space = used + alignment;
  void* block =
      is_large ? mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : std::malloc(space);
  if (block == nullptr || block == MAP_FAILED)
    throw runtime::ScratchError(fmt::format("a program needs {} bytes, which the system does not have", bytes));
  owner_.reset(block, [is_large, space](void* whole) { is_large ? void(munmap(whole, space)) : std::free(whole); });
  data_ = static_cast<std::byte*>(std::align(alignment, used, block, space));
  if (is_large) madvise(data_, used, MADV_HUGEPAGE);
}

}  // namespace lanewise::program
