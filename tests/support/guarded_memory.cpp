#include "tests/support/guarded_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>

namespace lanewise::testing {
namespace {

constexpr std::byte kSlack{0xCD};

}  // namespace

void GuardedMemory::Unmap::operator()(std::byte* mapping) const { ::munmap(mapping, size); }

GuardedMemory::GuardedMemory(std::size_t size, Guard guard, std::size_t element_size) : mapping_(nullptr, Unmap{0}) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::size_t lead = guard == Guard::Neither ? element_size : 0;
  const std::size_t rounded = (lead + size + page - 1) / page * page;
  void* mapping = ::mmap(nullptr, rounded + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::byte*>(mapping), Unmap{rounded + 2 * page}};
  accessible_ = {mapping_.get() + page, rounded};
  if (::mprotect(accessible_.data(), rounded, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  std::ranges::fill(accessible_, kSlack);
  bytes_ = guard == Guard::AfterLast ? accessible_.last(size) : accessible_.subspan(lead, size);
}

bool GuardedMemory::slack_is_intact() const {
  const auto is_slack = [](std::byte byte) { return byte == kSlack; };
  return std::all_of(accessible_.data(), bytes_.data(), is_slack) &&
         std::all_of(bytes_.data() + bytes_.size(), accessible_.data() + accessible_.size(), is_slack);
}

}  // namespace lanewise::testing
