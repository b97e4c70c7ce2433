#include "tests/support/generator/generator.h"

namespace lanewise::testing {

/// A condition on a size of the loops, which is true or false as asked, and often only just.
std::string Generator::size_condition(bool holds) {
  const auto [text, value] = loop_extent();
  const std::int64_t slack = choose_.pick({0, 0, 1, 7, 100});
  const auto number = [](std::int64_t each) { return std::to_string(each); };
  switch (choose_.weighted({4, 3, 2, 2})) {
    case 0: return fill("(%1 <= %2)", {text, number(holds ? value + slack : value - slack - 1)});
    case 1: return fill("(%1 >= %2)", {text, number(holds ? value - slack : value + slack + 1)});
    case 2: return fill("(%1 == %2)", {text, number(holds ? value : value + 1)});
    default: return fill("(%1 % 8 == %2)", {text, number((holds ? value : value + 1) % 8)});
  }
}

/// A check that later statements may rely on. In a kernel that may fail, it may be wrong.
void Generator::vouch(int depth) {
  if (choose_.chance(50)) {
    line("check " + size_condition(!may_fail_ || choose_.chance(50)));
  } else {
    const Coordinate any = coordinate(2);
    line(fill("check (0 <= %1) & (%1 < %2)", {any.text, any.extent.text}));
  }
  statement(depth);
}

/// Something that is at or just past the edge of failing. A load or division goes straight to an output.
void Generator::risk_failure() {
  const Coordinate near = coordinate(2);
  const std::string index = fill("(%1 + %2)", {near.text, choose_.pick({"0", "1", "-1", "0", "4294967296"})});
  const Type type = arithmetic_type();
  switch (choose_.below(7)) {
    case 0: return line(fill("check %1 < %2, \"too far\"", {index, near.extent.text}));
    case 1: named(fill("index(%1, %2)", {index, near.extent.text})); return;
    case 2: named(fill("wrap_index(-1 - %1, %2)", {index, near.extent.text})); return;
    case 3: return store({new_input(type, {{index, near.extent}}), type}, false);
    case 4: return line(fill("%1[%2] = 1", {new_buffer("out", type, {near.extent}), index}));
    case 5:
      return store({fill("%1 // (%2 - %3)", {new_input(Type::I64, loops_), index, near.extent.text}), Type::I64},
                   false);
    default: return store({fill("randint(7, %1, %1, %2)", {index, near.extent.text}), Type::I64}, false);
  }
}

}  // namespace lanewise::testing
