// Nests in the shapes that single passes wait for, which free choice would seldom hit. What is in them stays random.

#include <utility>

#include "tests/support/generator/generator.h"

namespace lanewise::testing {

void Generator::motif() {
  const auto any_motif = [&] {
    if (has_order_ && choose_.chance(75)) return ordered_motif();
    switch (choose_.weighted({5, 4, 4, 3, 3, 3, 4, indent_ == 1 ? 2 : 0})) {
      case 0: return row_passes();
      case 1: return resampling();
      case 2: return transposition();
      case 3: return column_sums();
      case 4: return diagonals();
      case 5: return long_runs();
      case 6: return contraction();
      default: return large_temporary();
    }
  };
  switch (choose_.weighted({6, 2, 1})) {
    case 0: return any_motif();
    case 1: return loop({new_size(choose_.between(0, 3))}, false, [&](const Coordinates&) { any_motif(); });
    default: return block("if " + size_condition(choose_.chance(80)), any_motif);
  }
}

/// Stores the value that a motif is about, perhaps among other statements.
void Generator::use(const Value& special) {
  if (choose_.chance(15)) statement(1);
  const Value named_value = values_.emplace_back(Value{named(special.text), special.type});
  store(named_value, true);
  if (choose_.chance(30)) statement(1);
}

/// As in a softmax or a normalization.
void Generator::row_passes() {
  const Type type = choose_.pick({Type::F32, Type::F32, Type::F64});
  const std::int64_t length = choose_.pick({16, 8, 19, 32, 40, 67, 128});
  const Extent width = choose_.chance(25) ? new_size(length) : length;
  const bool is_costly = choose_.chance(40);
  loop({new_size(choose_.between(15, 35))}, true, [&](const Coordinates&) {
    Coordinates at = loops_;
    at.push_back({"0", width});
    const std::string input = new_buffer("in", type, extents_of(at));
    hint(input, "-4 4");
    std::string centre = "0.25";
    for (std::int64_t passes_left = choose_.between(1, 3); passes_left >= 0; --passes_left) {
      const std::string result = new_name("r");
      loop({width}, true, [&](const Coordinates&) {
        const std::string centred = fill("(%1 - %2)", {element(input, loops_), centre});
        if (is_costly && passes_left <= 1) {
          const std::string costly = fill("tanh(%1)", {element(input, loops_)});
          if (passes_left == 0) return store({fill("(%1 * 0.5)", {costly}), type}, false);
          line(fill("%1_top = reduce_max(%2)", {result, costly}));
          nests_.back().rounded_results.push_back({result + "_top", type});
        }
        if (passes_left == 0) return use({centred, type});
        line(fill("%1 = reduce_%2(%3)", {result, choose_.pick({"max", "sum", "min"}), centred}));
        if (choose_.chance(20)) statement(0);
      });
      if (passes_left == 0) break;
      centre = named(fill("(min(max(%1, -2.0), 2.0) + 0.0)", {result}));
      values_.push_back({centre, type});
    }
  });
}

/// Several rows of the result read one row of the source, each along the same bent path.
void Generator::resampling() {
  const Type type = arithmetic_type();
  loop({choose_.between(8, 30), choose_.between(5, 40)}, true, [&](const Coordinates& inner) {
    const Extent scale = choose_.between(2, 5);
    const Coordinate row{fill("(%1 // %2)", {inner[0].text, scale.text}), divided_up(inner[0].extent, scale)};
    const Coordinate column = choose_.chance(50) ? converted(inner[1]) : bent(affine(inner[1]));
    const std::string source = new_buffer("in", type, {row.extent, column.extent});
    const Coordinate next_row{fill("min(%1 + 1, %2 - 1)", {row.text, row.extent.text}), row.extent};
    const Coordinate next_column{fill("min(%1 + 1, %2 - 1)", {column.text, column.extent.text}), column.extent};
    const auto along = [&](const Coordinate& at) {
      return fill("(%1 - %2)", {element(source, {at, column}), element(source, {at, next_column})});
    };
    use({choose_.chance(50) ? along(row) : fill("(%1 + %2)", {along(row), along(next_row)}), type});
  });
}

void Generator::transposition() {
  std::vector<Extent> extents{new_size(choose_.between(7, 40)), new_size(choose_.between(7, 70))};
  if (choose_.chance(5)) extents.back() = new_size(choose_.between(250, 300));
  if (choose_.chance(20)) extents.insert(extents.begin() + 1, new_size(2));
  loop(extents, true, [&](Coordinates inner) {
    std::swap(inner.front(), inner.back());
    const Type type = any_type();
    use({new_input(type, inner), type});
  });
}

void Generator::column_sums() {
  // Only sizes that are unknown can be both small and worth rearranging.
  const int usual_percent = std::exchange(percent_run_time_sizes_, 90);
  const bool is_wide = choose_.chance(15);
  const Extent width = new_size(is_wide ? choose_.between(1270, 1300) : choose_.between(0, 70));
  const Extent height = new_size(choose_.between(0, is_wide ? 9 : 40));
  percent_run_time_sizes_ = usual_percent;
  loop({width}, true, [&](const Coordinates& column) {
    loop({height}, true, [&](const Coordinates& row) {
      const Value sum{new_name("r"), arithmetic_type()};
      const std::string term = new_input(sum.type, {row[0], column[0]}, is_float(sum.type) ? "-4 4" : "");
      line(fill("%1 = reduce_sum(%2)", {sum.text, term}));
      nests_.back().results.push_back(sum);
      if (choose_.chance(25)) statement(0);
    });
    if (choose_.chance(30)) statement(1);
  });
}

/// As in a matrix product, with each operand in either layout.
void Generator::contraction() {
  const bool is_narrow = choose_.chance(35);
  const Type type = is_narrow ? choose_.pick({Type::I8, Type::I8, Type::U8, Type::I16, Type::BF16}) : arithmetic_type();
  const bool is_long = choose_.chance(10);
  // Dot-product instructions take whole groups of terms.
  const Extent terms = is_narrow && choose_.chance(80)
                           ? Extent(4 * choose_.between(1, 12))
                           : new_size(is_long ? choose_.between(250, 270) : choose_.between(0, 20));
  loop({new_size(choose_.between(0, is_long ? 7 : 14)), new_size(choose_.between(0, is_long ? 9 : 36))}, true,
       [&](const Coordinates& outer) {
         loop({terms}, true, [&](const Coordinates& sum) {
           const auto operand = [&](const Coordinate& own) {
             const Coordinates at = choose_.chance(50) ? Coordinates{own, sum[0]} : Coordinates{sum[0], own};
             const bool changes_sign = is_narrow && type == Type::I8 && choose_.chance(25);
             return new_input(changes_sign ? Type::U8 : type, at, is_real(type) ? "-4 4" : "");
           };
           const bool is_dot = is_narrow || (size_of(type) >= 4 && choose_.chance(30));
           const Value result{new_name("r"), !is_narrow ? type : (type == Type::BF16 ? Type::F32 : Type::I32)};
           const char* pattern = is_dot ? "%1 = reduce_dot(%2, %3)"
                                        : choose_.pick({"%1 = reduce_sum(%2 * %3)", "%1 = reduce_sum(abs(%2 - %3))"});
           line(fill(is_dot || is_float(type) || choose_.chance(70) ? pattern : "%1 = reduce_min(%2 + %3)",
                     {result.text, operand(outer[0]), operand(outer[1])}));
           nests_.back().results.push_back(result);
           if (choose_.chance(20)) statement(0);
         });
         if (choose_.chance(30)) statement(1);
       });
}

void Generator::diagonals() {
  loop({new_size(choose_.between(8, 30)), new_size(choose_.between(8, 50))}, false, [&](const Coordinates&) {
    const Type type = any_type();
    use({diagonal_value(type), type});
  });
}

/// A flat loop over what is really rows.
void Generator::long_runs() {
  loop({new_size(choose_.between(40, 600))}, false, [&](const Coordinates& inner) {
    const Extent run = new_size(choose_.between(16, 70));
    const Extent shift = choose_.between(0, 20);
    const std::string position = fill("(%1 + %2)", {inner[0].text, shift.text});
    const Coordinate row{fill("(%1 // %2)", {position, run.text}), divided_up(inner[0].extent + shift, run)};
    const Coordinate column{fill("(%1 % %2)", {position, run.text}), run};
    const Type type = any_type();
    use({fill("select(%1 < %2, %3, %4)", {column.text, std::to_string(choose_.between(0, 30)),
                                          new_input(type, {row, affine(column)}), new_input(type, {row})}),
         type});
  });
}

/// A local that is too large for the cache, and a nest that reads some of it.
void Generator::large_temporary() {
  const Type type = choose_.pick({Type::F64, Type::I64});
  const std::vector<Extent> extents{choose_.pick({128, 131, 160}), 256};
  const std::string name = new_buffer("local", type, extents);
  loop(extents, true, [&](const Coordinates& inner) {
    line(element(name, inner) + " = " + (choose_.chance(30) ? diagonal_value(type) : value(type, 1)));
  });
  loop(nest_extents(), false,
       [&](const Coordinates&) { use({element(name, {within(extents[0]), within(extents[1])}), type}); });
}

}  // namespace lanewise::testing
