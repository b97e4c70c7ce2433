#include "jit/memory_store.h"

#include <iterator>
#include <utility>

namespace lanewise::jit {

std::optional<std::string> MemoryStore::find(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return std::nullopt;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->bytes;
}

void MemoryStore::store(std::string_view name, std::string_view bytes) {
  Entry entry{std::string(name), std::string(bytes)};
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_name_.find(name); found != by_name_.end()) erase(found->second);
  if (entry.size() > capacity_) return;
  while (used_ + entry.size() > capacity_) erase(std::prev(entries_.end()));

  used_ += entries_.emplace_front(std::move(entry)).size();
  by_name_.emplace(entries_.front().name, entries_.begin());
}

void MemoryStore::erase(Entries::iterator entry) {
  used_ -= entry->size();
  by_name_.erase(entry->name);
  entries_.erase(entry);
}

}  // namespace lanewise::jit
