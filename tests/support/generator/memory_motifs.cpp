// Motifs about who touches which memory when: chains of locals or stencils, and additions to several parts of buffers.

#include <array>

#include "tests/support/generator/generator.h"

namespace lanewise::testing {

void Generator::memory_motif() {
  // Only sizes that are unknown can be both small and worth the passes' trouble.
  percent_run_time_sizes_ = choose_.pick({100, 100, 60});
  if (choose_.chance(30)) return additions();
  if (choose_.chance(35)) return stencils();
  // Some locals, and some of their rows, are long enough to be pooled.
  const bool is_wide = choose_.chance(15);
  const std::vector<Extent> extents{new_size(choose_.between(0, is_wide ? 3 : 9)),
                                    new_size(is_wide ? choose_.between(2050, 2100) : choose_.between(1, 70))};
  switch (choose_.weighted({5, 2, 2})) {
    case 0: return chain(declare_chain(extents));
    case 1:
      return loop({new_size(choose_.between(0, 3))}, false, [&](const Coordinates&) { chain(declare_chain(extents)); });
    default: {
      const std::vector<View> shared = declare_chain(extents);
      block("if " + size_condition(choose_.chance(50)), [&] { chain(shared); });
      block("else", [&] { chain(choose_.chance(50) ? shared : declare_chain(extents)); });
    }
  }
}

std::vector<Generator::View> Generator::declare_chain(const std::vector<Extent>& extents) {
  std::vector<View> locals;
  for (std::int64_t count = choose_.between(2, 5); count > 0; --count) {
    const Type type = choose_.chance(20) ? choose_.pick({Type::I32, Type::U8}) : Type::I64;
    const std::vector<Extent> own{extents[0], choose_.chance(20) ? extents[1] + choose_.between(1, 300) : extents[1]};
    locals.push_back({new_buffer("local", type, own), type, {}, own});
  }
  return locals;
}

/// Mostly at the same element, which allows working in place, and otherwise at one that forbids it.
std::string Generator::read_of_chain(const View& local, Coordinates at, Type type) {
  if (at[1].extent.text != local.extents[1].text) at[1].text = fill("(%1 % %2)", {at[1].text, local.extents[1].text});
  if (choose_.chance(30)) {
    const std::size_t axis = choose_.below(2);
    at[axis].text =
        fill(choose_.pick({"(%2 - 1 - %1)", "max(%1 - 1, 0)", "(%1 // 2)"}), {at[axis].text, local.extents[axis].text});
  }
  return cast({element(local.name, at), local.type}, type);
}

void Generator::chain(const std::vector<View>& locals) {
  for (std::size_t step = 0; step < locals.size(); ++step) {
    const View& target = locals[step];
    const auto earlier = [&](const Coordinates& at) {
      if (step == 0) return new_input(target.type, at);
      return read_of_chain(locals[choose_.chance(20) ? choose_.below(step) : step - 1], at, target.type);
    };
    const auto compute = [&](const Coordinates& at, const std::string& term) {
      line(fill("%1 = %2 * 3 + %3", {element(target.name, at), earlier(at), term}));
      if (choose_.chance(15)) store({earlier(at), target.type}, false);
      if (choose_.chance(40)) {
        line(fill("%1 = reduce_sum(%2)", {nests_.back().results.emplace_back(Value{new_name("r"), target.type}).text,
                                          element(target.name, at)}));
      }
    };
    switch (choose_.weighted({4, 3, 2, 1})) {
      case 0: loop(target.extents, true, [&](const Coordinates& at) { compute(at, leaf(target.type)); }); break;
      case 1:
        loop({target.extents[0]}, true, [&](const Coordinates& row) {
          const std::string total = new_name("r");
          loop({target.extents[1]}, true, [&](const Coordinates& column) {
            line(fill("%1 = reduce_sum(%2)", {total, earlier({row[0], column[0]})}));
          });
          loop({target.extents[1]}, true, [&](const Coordinates& column) { compute({row[0], column[0]}, total); });
        });
        break;
      case 2:
        loop({target.extents[0] * target.extents[1]}, true, [&](const Coordinates& flat) {
          const auto part = [&](const char* op, const Extent& extent) {
            return Coordinate{fill("(%1 %2 (%3))", {flat[0].text, op, target.extents[1].text}), extent};
          };
          compute({part("//", target.extents[0]), part("%", target.extents[1])}, "2");
        });
        break;
      default:
        loop({target.extents[1], target.extents[0]}, true,
             [&](const Coordinates& at) { compute({at[1], at[0]}, "1"); });
    }
  }
  const View& last = locals.back();
  loop(last.extents, true,
       [&](const Coordinates& at) { store({read_of_chain(last, at, last.type), last.type}, false); });
}

/// Each local is computed from a few neighbouring rows of earlier ones, as in a pipeline of image filters.
void Generator::stencils() {
  const Extent width = new_size(choose_.between(0, 20));
  const Extent planes = choose_.chance(25) ? new_size(choose_.between(0, 2)) : 1;
  const Type type = choose_.pick({Type::I64, Type::I32});
  // From the result back: how many rows each stage has, and how the next one finds them.
  std::vector<Extent> heights{new_size(choose_.between(0, choose_.chance(50) ? 80 : 6))};
  std::vector<std::string_view> rows;
  for (std::int64_t count = choose_.between(1, 3); count > 0; --count) {
    const Extent height = heights.back();
    const std::array<std::pair<std::string_view, Extent>, 6> kinds{{{"%1 + %2", height + 3},
                                                                    {"min(max(%1 + %2 - 2, 0), %3 - 1)", height},
                                                                    {"2 * %1 + %2", height * 2 + 2},
                                                                    {"(%1 + %2) // 2", height + 2},
                                                                    {"abs(%1 + %2 - 1)", height + 2},
                                                                    {"%3 - 1 - %1 - %2", height + 3}}};
    const auto& [row, extent] = kinds.at(choose_.weighted({6, 3, 2, 2, 1, 1}));
    rows.push_back(row);
    heights.push_back(extent);
  }
  std::vector<std::string> locals(heights.size());
  for (std::size_t stage = heights.size(); stage-- > 0;) {
    if (stage > 0) locals[stage] = new_buffer("local", type, {planes, heights[stage], width});
  }
  const auto neighbour = [&](std::size_t stage, Coordinates at, const std::string& shift) {
    at[1].text = fill(rows[stage], {at[1].text, shift, "(" + heights[stage + 1].text + ")"});
    if (choose_.chance(30))
      at[2].text = fill(choose_.pick({"max(%1 - 1, 0)", "%2 - 1 - %1"}), {at[2].text, width.text});
    return element(locals[stage + 1], at);
  };
  for (std::size_t stage = heights.size(); stage-- > 0;) {
    loop({planes, heights[stage], width}, true, [&](const Coordinates& at) {
      std::string sum = choose_.chance(30) ? value(type, 1) : new_input(type, at);
      if (stage < rows.size() && choose_.chance(30)) {
        const std::string total = new_name("r");
        loop({4}, true, [&](const Coordinates& tap) {
          line(fill("%1 = reduce_sum(%2)", {total, neighbour(stage, at, tap[0].text)}));
        });
        sum = fill("%1 + %2", {sum, total});
      }
      for (std::int64_t taps = stage < rows.size() ? choose_.between(1, 3) : 0; taps > 0; --taps) {
        std::string tap = neighbour(stage, at, std::to_string(choose_.between(0, 3)));
        if (choose_.chance(25)) tap = fill("(if %1 > 1 { %2 } else { %3 })", {at[1].text, tap, leaf(type)});
        sum = fill("(%1) * 3 + %2", {sum, tap});
      }
      if (stage == 0) return store({"(" + sum + ")", type}, false);
      line(element(locals[stage], at) + " = " + sum);
    });
  }
}

/// To planes, interleaved elements or scattered ones, of one buffer or several. Planes may overlap.
void Generator::additions() {
  const Extent rows = new_size(choose_.between(0, choose_.chance(40) ? 3000 : 40));
  const Extent columns = choose_.chance(50) ? new_size(choose_.between(1, 9)) : 1;
  const auto add_to_buffer = [&](const Coordinate& row, const Coordinate& column) {
    const Type type = choose_.pick({Type::I32, Type::I64, Type::F32});
    const Extent count = choose_.between(1, 3);
    const Extent length = rows * columns;
    const Extent plane = choose_.chance(30) ? new_size(choose_.between(0, 2 * length.value)) : length;
    const std::size_t layout = choose_.weighted({4, 2, 3});
    const Coordinate bin = layout == 2 ? gathered(row) : row;
    const std::string name = new_buffer("inout", type, {count, layout == 2 ? bin.extent : larger(plane, length)});
    if (is_float(type)) hint(name, "-4 4");
    const std::string own = fill("(%1 * %2 + %3)", {row.text, columns.text, column.text});
    for (std::int64_t part = 0; part < count.value; ++part) {
      constexpr std::array kLayouts{"%1 * %2 + %3", "%3 * %4 + %1", "%1, %5"};
      const std::string at = fill(kLayouts.at(layout), {std::to_string(part), plane.text, own, count.text, bin.text});
      line(fill("%1[%2] += %3", {name, at, summand(type)}));
    }
  };
  loop({rows}, true, [&](const Coordinates& row) {
    loop({columns}, true, [&](const Coordinates& column) {
      for (std::int64_t buffers = choose_.between(1, 3); buffers > 0; --buffers) add_to_buffer(row[0], column[0]);
    });
    if (choose_.chance(40)) reduce();
  });
}

}  // namespace lanewise::testing
