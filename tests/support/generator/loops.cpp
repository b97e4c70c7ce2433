#include <array>

#include "tests/support/generator/generator.h"

namespace lanewise::testing {

std::vector<Extent> Generator::nest_extents() {
  const std::size_t outer = loops_.size();
  std::vector<Extent> extents;
  for (std::size_t rank = 1 + choose_.weighted({5, 4, outer == 0 ? 2 : 0}); rank > 0; --rank) {
    // From the innermost, which deserves the most room.
    extents.insert(extents.begin(), loop_extent());
    loops_.push_back({"", extents.front()});
  }
  loops_.erase(loops_.begin() + static_cast<std::ptrdiff_t>(outer), loops_.end());
  return extents;
}

/// Opens a range whose coordinate stays below `extent`, and with `is_dense` takes every such value.
std::string Generator::range(const Extent& extent, bool is_dense) {
  const std::string name = new_name("i");
  const int triangular = is_dense || loops_.empty() ? 0 : 4;
  const std::size_t form = choose_.weighted({80, 6, triangular, triangular, triangular, is_dense ? 0 : 3});
  const std::string outer = form >= 2 && form <= 4 ? choose_.pick(loops_).text : "";
  const std::string shift = form == 0 ? "" : std::to_string(choose_.pick({1, 2, -3, 5, 11}));
  loops_.push_back({form == 1 ? fill("(%1 - %2)", {name, shift}) : name, extent});
  constexpr std::array kForms{"%1 < %2",
                              "%3 <= %1 < %2 + %3",
                              "%4 <= %1 < %2",
                              "%1 < min(%4 + %3, %2)",
                              "max(%4 - 2, 0) <= %1 < min(2 * %4 + %3, %2)",
                              "abs(%3) <= %1 < %2 - 1"};
  return fill(kForms.at(form), {name, extent.text, shift, outer});
}

/// `body` gets the coordinates of the new ranges. Whatever it reduces is stored afterwards.
void Generator::loop(const std::vector<Extent>& extents, bool is_dense,
                     const std::function<void(const Coordinates&)>& body) {
  if (extents.empty()) return body(Coordinates{});
  const auto outer = static_cast<std::ptrdiff_t>(loops_.size());
  std::string header;
  for (const Extent& extent : extents) header += (header.empty() ? "for " : ", ") + range(extent, is_dense);
  nests_.emplace_back();
  block(header, [&] { body(Coordinates(loops_.begin() + outer, loops_.end())); });
  loops_.erase(loops_.begin() + outer, loops_.end());
  const Nest ended = std::move(nests_.back());
  nests_.pop_back();
  for (const Value& result : ended.rounded_results) store(result, false);
  for (const Value& result : ended.results) store(values_.emplace_back(result), true);
}

}  // namespace lanewise::testing
