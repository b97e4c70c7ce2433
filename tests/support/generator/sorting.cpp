// Sorts and searches.

#include "tests/support/generator/generator.h"

namespace lanewise::testing {

/// Fills locals, sorts them, stores the part that is specified, and may search it.
void Generator::sort() {
  const Extent length = loop_extent();
  std::vector<View> arrays;
  std::string names;
  while (arrays.empty() || (arrays.size() < 3 && choose_.chance(40))) {
    const Type type = arrays.empty() ? arithmetic_type() : any_type();
    names += (names.empty() ? "" : ", ") + arrays.emplace_back(View{new_buffer("local", type, {length}), type}).name;
  }
  loop({length}, true, [&](const Coordinates& at) {
    for (const View& array : arrays) line(element(array.name, at) + " = " + value(array.type, 1));
  });

  std::string clauses;
  std::string count = length.text;
  if (choose_.chance(30)) {
    count = named(new_input(Type::I64, loops_, "0 " + std::to_string(length.value)));
    clauses += " count " + count;
  }
  const bool is_descending = choose_.chance(30);
  if (is_descending) clauses += " descending";
  if (choose_.chance(30)) {
    count = named(fill("min(%1, %2)", {positive_extent().text, count}));
    clauses += " keep " + count;
  }
  line("sort " + names + clauses);

  loop({length}, false, [&](const Coordinates& at) {
    block(fill("if %1 < %2", {at[0].text, count}), [&] {
      for (const View& array : arrays) store({element(array.name, at), array.type}, true);
    });
    if (is_descending || !choose_.chance(25)) return;
    const std::string side = choose_.pick({"left", "right"});
    store({fill("search_%1(%2, 0, %3, %4)", {side, arrays[0].name, count, value(arrays[0].type, 1)}), Type::I64}, true);
  });
}

/// In a table that ascends, with runs of equal elements.
void Generator::search() {
  const Type type = arithmetic_type();
  const Extent length = new_size(choose_.between(0, 40));
  const std::string table = new_buffer("local", type, {length});
  loop({length}, true, [&](const Coordinates& at) {
    line(element(table, at) + " = " + cast({fill("(%1 * 2 // 3)", {at[0].text}), Type::I64}, type));
  });
  loop({loop_extent()}, false, [&](const Coordinates&) {
    std::string part;
    if (choose_.chance(40)) {
      const std::string first = named(new_input(Type::I64, loops_, "0 " + std::to_string(length.value)));
      part = fill("%1, %2 - %1, ", {first, length.text});
    }
    const std::string side = choose_.pick({"left", "right"});
    use({fill("search_%1(%2, %3%4)", {side, table, part, value(type, 1)}), Type::I64});
  });
}

}  // namespace lanewise::testing
