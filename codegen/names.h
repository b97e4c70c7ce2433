#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace lanewise::codegen {

/// Turns the user's names into C++ names that collide with nothing and hide nothing.
class Names {
 public:
  /// A name that is not in use now; or with `never_used`, one that never was.
  std::string take(std::string_view wish, bool never_used);
  void release(const std::string& name);

 private:
  std::unordered_set<std::string> in_use_;
  std::unordered_set<std::string> ever_used_;
  std::unordered_map<std::string, int> last_suffix_;
};

}  // namespace lanewise::codegen
