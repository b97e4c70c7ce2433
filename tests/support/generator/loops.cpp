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

void Generator::loop(const std::vector<Extent>& extents, bool is_dense, const LoopBody& body) {
  open_loop(extents, {is_dense, has_order_ && choose_.chance(15)}, body);
}

void Generator::ordered_loop(const std::vector<Extent>& extents, bool is_dense, const LoopBody& body) {
  open_loop(extents, {is_dense, true}, body);
}

/// As the loop's `while`, if nothing stands in its body yet.
void Generator::leave_unless(const std::string& condition) {
  if (body_.size() != nests_.back().body_start) return line(fill("break if ~(%1)", {condition}));
  body_.insert(body_.rfind(" {"), " while " + condition);
}

/// `body` gets the coordinates of the new ranges. Whatever it reduces is stored afterwards.
void Generator::open_loop(const std::vector<Extent>& extents, LoopForm form, const LoopBody& body) {
  if (extents.empty()) return body(Coordinates{});
  const auto outer = static_cast<std::ptrdiff_t>(loops_.size());
  const bool may_end = form.is_ordered && !form.is_dense;
  std::string header;
  std::string guard;
  if (may_end && extents.size() == 1 && choose_.chance(12)) {
    // Only the condition keeps the loop inside its buffers.
    const std::string name = new_name("i");
    const std::string length = new_input(Type::I64, loops_, "-1 " + std::to_string(extents[0].value));
    header = fill("for %1 < %2", {name, choose_.pick({(extents[0] + 3).text, std::string("9223372036854775807")})});
    guard = fill("%1 < %2", {name, choose_.chance(70) ? length : extents[0].text});
    loops_.push_back({name, extents[0]});
  } else {
    for (const Extent& extent : extents) {
      const bool is_ragged = form.is_ragged || (has_order_ && !form.is_dense && choose_.chance(15));
      header += (header.empty() ? "for " : ", ") + (is_ragged ? ragged_range(extent) : range(extent, form.is_dense));
    }
  }
  const std::size_t outer_ordered_from = ordered_from_;
  if (!form.is_ordered) ordered_from_ = loops_.size();
  block(header + (form.is_ordered ? " in order" : ""), [&] {
    nests_.push_back({.may_scan = extents.size() == 1,
                      .break_indent = may_end ? std::optional(indent_) : std::nullopt,
                      .body_start = body_.size()});
    if (!guard.empty()) leave_unless(guard);
    if (may_end && choose_.chance(20)) leave_unless("~" + rare_condition());
    body(Coordinates(loops_.begin() + outer, loops_.end()));
    if (may_end && choose_.chance(10)) line("break if " + rare_condition());
  });
  ordered_from_ = outer_ordered_from;
  loops_.erase(loops_.begin() + outer, loops_.end());
  const Nest ended = std::move(nests_.back());
  nests_.pop_back();
  for (const Value& result : ended.rounded_results) store(result, false);
  for (const Value& result : ended.results) store(values_.emplace_back(result), true);
}

}  // namespace lanewise::testing
