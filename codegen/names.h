#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace lanewise::codegen {

/// Turns the user's names into C++ names that collide with nothing and hide nothing.
class Names {
 public:
  /// A name that is not in use.
  std::string take(std::string_view name_in_source);
  /// For `release_since`, at the end of a block.
  std::size_t mark() const { return taken_.size(); }
  void release_since(std::size_t mark);

 private:
  struct Taken {
    std::string name;
    int* last_suffix;
    int earlier_suffix;
  };

  std::vector<Taken> taken_;
  std::unordered_set<std::string> in_use_;
  std::unordered_map<std::string, int> last_suffix_;
};

}  // namespace lanewise::codegen
