// Loops whose bounds come from data. Without a hint, data is often negative, or near the limits of its type.

#include <algorithm>

#include "tests/support/generator/generator.h"

namespace lanewise::testing {

/// Opens a range whose coordinate stays below `extent`.
std::string Generator::ragged_range(const Extent& extent) {
  const std::string name = new_name("i");
  const Type type = choose_.pick({Type::I64, Type::I32, Type::I32, extent.value < 128 ? Type::I8 : Type::I64});
  const auto from = [&](int least) { return std::to_string(least) + " " + std::to_string(extent.value); };
  const auto bound = [&](const std::string& range) {
    return cast({choose_.chance(25) ? new_scalar(type, range) : new_input(type, loops_, range), type}, Type::I64);
  };
  std::string position = name;
  std::string header;
  switch (choose_.weighted({4, 3, loops_.empty() ? 0 : 3, 2, 2, values_.empty() ? 0 : 4})) {
    case 0: header = fill("%1 < %2", {name, bound(from(-2))}); break;
    case 1: header = fill("%2 <= %1 < %3", {name, bound(from(0)), bound(from(-2))}); break;
    case 2: {
      const auto& [row, rows] = loops_.back();
      const std::string starts = new_buffer("in", type, {rows + 1});
      hint(starts, from(0));
      header = fill("i64(%2[%3]) <= %1 < i64(%2[%3 + 1])", {name, starts, row});
      break;
    }
    case 3: header = fill("max(%2, 0) <= %1 < min(%3, %4)", {name, bound(""), bound(""), extent.text}); break;
    case 4: {
      // An end that wraps leaves the range empty.
      const std::string begin = bound("");
      header = fill("%2 <= %1 < %2 + %3", {name, begin, bound(from(0))});
      position = fill("(%1 - %2)", {name, begin});
      break;
    }
    default:
      // It may be a variable that the loop changes.
      header = fill("%1 < min(%2, %3)", {name, cast(choose_.pick(values_), Type::I64), extent.text});
  }
  loops_.push_back({position, extent});
  return header;
}

/// As in a sparse product.
void Generator::ragged_row(const Extent& length) {
  const Extent most = choose_.chance(50) ? Extent(choose_.between(1, 8)) : length;
  open_loop({most}, {.is_ragged = true}, [&](const Coordinates& entry) {
    const Value sum{new_name("r"), arithmetic_type()};
    const std::string range = is_float(sum.type) ? "-4 4" : "";
    const std::string weight = new_input(sum.type, entry, range);
    line(fill("%1 = reduce_sum(%2 + %3)", {sum.text, weight, new_input(sum.type, {gathered(entry[0])}, range)}));
    nests_.back().results.push_back(sum);
    if (choose_.chance(30)) statement(1);
  });
}

/// A loop whose bounds may take it outside a buffer, by one element or by very many.
void Generator::risk_bounds() {
  const Extent length = positive_extent();
  const auto bound = [&] {
    const std::string most = std::to_string(length.value + choose_.pick({0, 0, 1}));
    if (choose_.chance(25)) return new_scalar(Type::I64, choose_.chance(30) ? "" : "0 " + most);
    return choose_.chance(25) ? new_input(Type::I64, choose_.chance(50) ? loops_ : Coordinates{})
                              : new_input(Type::I64, loops_, choose_.pick({"0 ", "0 ", "-1 "}) + most);
  };
  const Coordinate at{new_name("i"), length};
  const std::string header = fill("for %2 <= %1 < %3", {at.text, bound(), bound()});
  const Value sum{new_name("r"), Type::I32};
  switch (choose_.below(4)) {
    case 0: return block(header, [&] { line(element(new_buffer("out", sum.type, {length}), {at}) + " = 1"); });
    case 1: block(header, [&] { line(fill("%1 = reduce_sum(%2)", {sum.text, new_input(sum.type, {at})})); }); break;
    case 2:
      block(header, [&] {
        line(fill("%1_part = scan_sum(%2); %1 = reduce_xor(%1_part)", {sum.text, new_input(sum.type, {at})}));
      });
      break;
    default:
      line(fill("var %1 = i32(0)", {sum.text}));
      block(header + " in order", [&] { line(fill("%1 := %1 * 3 + %2", {sum.text, new_input(sum.type, {at})})); });
  }
  store(sum, false);
}

}  // namespace lanewise::testing
