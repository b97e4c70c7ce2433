// Scans whose combinations are exactly associative, so that every grouping gives the same bits.

#include "tests/support/generator/generator.h"

namespace lanewise::testing {

/// Its results become the newest values.
void Generator::scan() {
  const Type type = arithmetic_type();
  const std::string name = new_name("c");
  const auto result = [&](const std::string& text, Type of) {
    // Adding 0.0 settles the sign of a zero.
    values_.push_back({is_float(of) ? "(" + text + " + 0.0)" : text, of});
  };
  const auto factor = [&] { return expand(is_integer(type) ? "(V | 1)" : "select(B, T(1.0), -1.0)", type, 2); };
  const auto pair = [&](const Value& first, const Value& second, const std::string& identities,
                        std::string_view combination) {
    line(fill("%1_a, %1_b = scan(%2, %3) from (%4) with (a1, b1, a2, b2) { %5 }",
              {name, first.text, second.text, identities, std::string(combination)}));
    result(name + "_a", first.type);
    if (choose_.chance(50)) store(Value(values_.back()), true);
    result(name + "_b", second.type);
  };
  switch (choose_.weighted({8, 4, 2, 1, 3, 2, 2, 2, 1})) {
    case 0: line(fill("%1 = scan_sum(%2)", {name, summand(type)})); return values_.push_back({name, type});
    case 1:
      line(fill("%1 = scan_%2(%3)", {name, choose_.pick({"max", "min"}), value(type, 2)}));
      return result(name, type);
    case 2: line(fill("%1 = scan_prod(%2)", {name, factor()})); return result(name, type);
    case 3:
      line(fill("%1 = scan_%2(%3)", {name, choose_.pick({"max", "min"}), condition(1)}));
      return result(name, Type::Bool);
    case 4: {
      const Value scale{factor(), type};
      return pair(scale, {summand(type), type}, "1, 0", "a1 * a2, b1 * a2 + b2");
    }
    case 5: {
      const Value starts{rare_condition(), Type::Bool};
      return pair(starts, {summand(type), type}, "false, 0", "a1 | a2, select(a2, b2, b1 + b2)");
    }
    case 6: {
      // The latest value that was marked.
      const Value marked{named(rare_condition()), Type::Bool};
      const Type any = any_type();
      const std::string nothing = any == Type::Bool ? "false" : "0";
      return pair(marked, {fill("select(%1, %2, %3)", {marked.text, value(any, 1), nothing}), any}, "false, " + nothing,
                  "a1 | a2, select(a2, b2, b1)");
    }
    case 7: {
      // The greatest so far, and where it first was.
      const Value key{fill("i32(%1)", {value(Type::I16, 1)}), Type::I32};
      return pair(key, {fill("i64(%1)", {coordinate(1).text}), Type::I64}, "-100000, -1",
                  "wins = a2 > a1; select(wins, a2, a1), select(wins, b2, b1)");
    }
    default: {
      const Type bits = is_integer(type) ? type : Type::U32;
      line(fill("%1 = scan(%2) from (0) with (a1, a2) { a1 ^ a2 }", {name, value(bits, 2)}));
      result(name, bits);
    }
  }
}

}  // namespace lanewise::testing
