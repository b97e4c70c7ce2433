#pragma once

#include <span>
#include <string_view>

namespace lanewise::testing {

/// A fuzz target. `read` tells whether the input was accepted. It throws, or crashes, only on a fault of lanewise.
struct Reader {
  std::string_view name;
  /// The folder of tests/fuzz/seeds with inputs that it accepts.
  std::string_view seeds;
  bool (*read)(std::string_view input);
};

std::span<const Reader> readers();

}  // namespace lanewise::testing
