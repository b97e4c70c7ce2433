#include <algorithm>
#include <utility>

#include "tests/support/generator/generator.h"

namespace lanewise::testing {

Coordinate Generator::coordinate(int depth) {
  return choose_.part([&]() -> Coordinate {
    const std::size_t form = depth <= 0 ? 0 : choose_.weighted({32, 18, 15, 10, 6, 12, 5, 2});
    if (form == 0) return loop_coordinate();
    Coordinate inner = coordinate(depth - 1);
    if (inner.extent.value > 4 * most_iterations_) return inner;
    switch (form) {
      case 1: return affine(inner);
      case 2: return divided(inner);
      case 3: return bent(inner);
      case 4: return converted(inner);
      case 5: return combined(inner, depth - 1);
      case 6: return gathered(inner);
      default: return {named(inner.text), inner.extent};
    }
  });
}

Coordinate Generator::loop_coordinate() {
  if (loops_.empty() || choose_.chance(4)) {
    // If it is a size, the compiler cannot tell that it is below its extent.
    const Extent number = new_size(choose_.between(0, 3));
    return {number.text, number.value + 1};
  }
  return choose_.chance(50) ? choose_.pick(loops_) : loops_.back();
}

/// One to one.
Coordinate Generator::affine(const Coordinate& inner) {
  const auto& [text, extent] = inner;
  const Extent shift = choose_.between(0, 3);
  switch (choose_.weighted({3, 3, 3, 1})) {
    case 0: return {fill("(%1 + %2)", {text, shift.text}), extent + shift};
    case 1: return {fill("(%1 - 1 - %2)", {extent.text, text}), extent};
    case 2: {
      const Extent stride = choose_.pick({2, 2, 3, 4, 8});
      return {fill("(%1 * %2 + %3)", {stride.text, text, shift.text}), (extent - 1) * stride + (shift + 1)};
    }
    default: {
      const Extent stride = new_size(choose_.between(1, 5));
      return {fill("(%1 * %2)", {text, stride.text}), extent * stride};
    }
  }
}

Coordinate Generator::divided(const Coordinate& inner) {
  const auto& [text, extent] = inner;
  const Extent by = positive_extent();
  const std::string shift = std::to_string(choose_.between(0, 9));
  switch (choose_.weighted({6, 5, 3, 2, 2, 1, 1, 1, 1})) {
    case 0: return {fill("(%1 // %2)", {text, by.text}), divided_up(extent, by)};
    case 1: return {fill("(%1 % %2)", {text, by.text}), by};
    case 2: return {fill("((%1 - %2) % %3)", {text, shift, extent.text}), extent};
    case 3: return {fill("((%1 // %2) * %2 + (%1 + %3) % %2)", {text, by.text, shift}), divided_up(extent, by) * by};
    case 4:
      return {fill("((%1 % %2) * %3 + %1 // %2)", {text, by.text, divided_up(extent, by).text}),
              divided_up(extent, by) * by};
    case 5: return {fill("((%1 - %2) // %3 + %2)", {text, shift, by.text}), divided_up(extent, by) + std::stoi(shift)};
    case 6: return {fill("(truncrem(%1 - %2, %3) + %3 - 1)", {text, shift, by.text}), by * 2 - 1};
    case 7: return {fill("(%1 >> 1)", {text}), divided_up(extent, 2)};
    default: return {fill("((%1 ^ %2) & 7)", {text, shift}), 8};
  }
}

/// Clamps and reflections.
Coordinate Generator::bent(const Coordinate& inner) {
  const auto& [text, extent] = inner;
  const Extent pad = choose_.between(1, 4);
  const Extent core = extent - pad * 2;
  const std::string last = (core - 1).text;
  switch (choose_.weighted({2, 2, 2, core.value > 0 ? 4 : 0, core.value > pad.value ? 4 : 0})) {
    case 0: return {fill("max(%1 - %2, 0)", {text, pad.text}), extent};
    case 1: return {fill("min(%1 + %2, %3 - 1)", {text, pad.text, extent.text}), extent};
    case 2: return {fill("abs(%1 - %2)", {text, pad.text}), larger(extent - pad, pad + 1)};
    case 3: return {fill("min(max(%1 - %2, 0), %3)", {text, pad.text, last}), core};
    default: return {fill("(%3 - abs(%3 - abs(%1 - %2)))", {text, pad.text, last}), core};
  }
}

/// Round trips through floats and narrow integers.
Coordinate Generator::converted(const Coordinate& inner) {
  const auto& [text, extent] = inner;
  const std::string scale = choose_.pick({"0.5", "0.25", "0.3333333", "0.7", "1.0"});
  switch (choose_.below(6)) {
    case 0: return {fill("i64(f32(%1) * 0.5)", {text}), divided_up(extent, 2)};
    case 1: return {fill("i64(f32(%1) * %2)", {text, scale}), extent};
    case 2:
      return {fill("i64(max((f32(%1) + 0.5) * %2 - 0.5, 0.0))", {text, allows_contraction_ ? "0.75" : scale}), extent};
    case 3: return {fill("i64(floor(f64(%1) / 3.0))", {text}), divided_up(extent, 3)};
    case 4: return {fill("i64(i32(%1))", {text}), extent};
    default: return {fill("i64(u8(%1 * 9))", {text}), 256};
  }
}

Coordinate Generator::combined(const Coordinate& first, int depth) {
  const Coordinate second = coordinate(depth);
  const Extent sum = first.extent + second.extent - 1;
  const Extent product = first.extent * second.extent;
  const Extent either = larger(first.extent, second.extent);
  const auto joined = [&](std::string_view pattern) {
    return fill(pattern, {first.text, second.text, second.extent.text});
  };
  switch (choose_.weighted({4, product.value <= 4 * most_iterations_ ? 4 : 0, 2, 1, 1, 1})) {
    case 0: return {joined("(%1 + %2)"), sum};
    case 1: return {joined("(%1 * %3 + %2)"), product};
    case 2: return {joined("(%1 - %2 + %3 - 1)"), sum};
    case 3: return {joined("abs(%1 - %2)"), either};
    case 4: return {joined("min(%1, %2)"), either};
    default: return {fill("select(%1, %2, %3)", {index_condition(), first.text, second.text}), either};
  }
}

Coordinate Generator::gathered(const Coordinate& inner) {
  const Extent extent = positive_extent();
  const Type type = choose_.pick({Type::I64, Type::I64, Type::I32, Type::I8});
  const auto ids = [&](std::int64_t least) {
    return cast(
        {new_input(type, {inner}, fill("%1 %2", {std::to_string(least), std::to_string(extent.value - 1)})), type},
        Type::I64);
  };
  switch (choose_.weighted({3, 3, 2, 1, 1})) {
    case 0: return {fill("index(%1, %2)", {ids(0), extent.text}), extent};
    case 1: return {fill("wrap_index(%1, %2)", {ids(-extent.value), extent.text}), extent};
    case 2: return {ids(0), extent};
    case 3: return {fill("wrap_index(%1 - 1, %2)", {inner.text, inner.extent.text}), inner.extent};
    default: return {fill("(%1 % %2)", {cast({new_input(type, {inner}), type}, Type::I64), extent.text}), extent};
  }
}

Coordinate Generator::within(const Extent& extent) {
  const auto twin = std::find_if(loops_.rbegin(), loops_.rend(),
                                 [&](const Coordinate& loop) { return loop.extent.text == extent.text; });
  if (twin != loops_.rend() && !choose_.chance(25)) return *twin;
  const Coordinate any = coordinate(2);
  if (any.extent.value <= extent.value) return {any.text, extent};
  return {fill(choose_.chance(50) ? "(%1 % %2)" : "min(%1, %2 - 1)", {any.text, extent.text}), extent};
}

Coordinates Generator::read_coordinates() {
  if (choose_.weighted({35, 65}) == 0) return loops_;
  Coordinates at;
  std::int64_t length = 1;
  for (std::size_t rank = 1 + choose_.weighted({5, 4, 1}); rank > 0; --rank) {
    const Coordinate next = coordinate(static_cast<int>(1 + choose_.weighted({4, 4, 1})));
    length *= std::max<std::int64_t>(next.extent.value, 1);
    if (at.empty() || length <= 16 * most_iterations_) at.push_back(next);
  }
  return at;
}

/// Different in every iteration of the open loops.
Coordinates Generator::own_coordinates() {
  Coordinates at = loops_;
  if (at.empty()) return at;
  const std::size_t axis = at.size() - 1 - choose_.below(at.size());
  const auto [text, extent] = at[axis];
  switch (choose_.weighted({60, 20, 6, 7})) {
    case 1: at[axis] = affine(at[axis]); break;
    case 2: at[axis].text = fill("((%1 + %2) % %3)", {text, std::to_string(choose_.between(1, 9)), extent.text}); break;
    case 3: {
      const Extent by = new_size(choose_.between(2, 4));
      at[axis] = {fill("(%1 // %2)", {text, by.text}), divided_up(extent, by)};
      at.insert(at.begin(), {fill("(%1 % %2)", {text, by.text}), by});
      break;
    }
    default: break;
  }
  if (choose_.chance(20)) std::swap(at[choose_.below(at.size())], at.back());
  return at;
}

std::string Generator::index_condition() {
  return choose_.part([&] {
    const Coordinate left = coordinate(static_cast<int>(choose_.weighted({5, 3, 1})));
    const std::string comparison = choose_.pick({"<", ">=", "<=", ">", "==", "!="});
    const std::string number = std::to_string(choose_.between(0, std::max<std::int64_t>(left.extent.value, 1)));
    switch (choose_.weighted({5, 3, 3, 2, 1, 1})) {
      case 0: return fill("(%1 %2 %3)", {left.text, comparison, number});
      case 1:
        return fill("(%1 %2 %3 - %4)",
                    {left.text, comparison, left.extent.text, std::to_string(choose_.between(0, 4))});
      case 2: return fill("(%1 %2 %3)", {left.text, comparison, coordinate(1).text});
      case 3:
        return fill("(%1 % %3 %2 %4)",
                    {left.text, comparison, positive_extent().text, std::to_string(choose_.between(0, 2))});
      case 4: return size_condition(choose_.chance(60));
      default: return fill("(%3 * 2 - 3 * %1 %2 %4)", {left.text, comparison, number, coordinate(0).text});
    }
  });
}

}  // namespace lanewise::testing
