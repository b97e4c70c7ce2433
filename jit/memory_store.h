#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace lanewise::jit {

/// The cache's first level. It keeps the most recently used entries that fit in `capacity` bytes.
class MemoryStore {
 public:
  explicit MemoryStore(std::size_t capacity) : capacity_(capacity) {}

  std::optional<std::string> find(std::string_view name);
  void store(std::string_view name, std::string_view bytes);

 private:
  struct Entry {
    std::string name;
    std::string bytes;

    std::size_t size() const { return sizeof(Entry) + name.size() + bytes.size(); }
  };
  using Entries = std::list<Entry>;

  void erase(Entries::iterator entry);

  std::mutex mutex_;
  std::size_t capacity_;
  std::size_t used_ = 0;
  Entries entries_;  ///< The most recently used first.
  std::unordered_map<std::string_view, Entries::iterator> by_name_;
};

}  // namespace lanewise::jit
