// Statements that depend on the order of iterations: variables, early ends and recurrences.

#include <algorithm>

#include "tests/support/generator/generator.h"

namespace lanewise::testing {

void Generator::ordered_statement(int depth) {
  std::vector<Value> changeable;
  for (const Variable& variable : variables_) {
    if (variable.owner >= ordered_from_) changeable.push_back(variable.value);
  }
  std::vector<View> writable;
  std::ranges::copy_if(views_, std::back_inserter(writable),
                       [&](const View& view) { return may_write(view) && has_elements(view); });
  const int nesting = depth <= 0 || loops_.size() >= 4 || statements_left_ <= 0 ? 0 : loops_.empty() ? 6 : 2;
  const bool may_scan = !nests_.empty() && nests_.back().may_scan;
  switch (choose_.weighted({2, changeable.empty() ? 0 : 12, writable.empty() ? 0 : 8, may_scan ? 10 : 0,
                            may_break() ? 3 : 0, 4 * nesting, 3 * nesting, nesting, nesting, nesting})) {
    case 0: {
      const Value variable = new_variable();
      statement(depth);
      assign(variable);
      return store(variable, true);
    }
    case 1: assign(choose_.pick(changeable)); return statement(depth - 1);
    case 2: return overwrite(choose_.pick(writable));
    case 3: scan(); return store(Value(values_.back()), true);
    case 4: line("break if " + rare_condition()); return statement(depth);
    case 5: return carry_variables(nest_extents(), depth);
    case 6: return recurrence(loop_extent(), depth);
    case 7: return time_steps(depth);
    case 8: return walk(depth);
    default: return choose_.chance(50) ? sort() : search();
  }
}

Generator::Value Generator::new_variable() {
  const Value variable{new_name("v"), any_type()};
  line(fill("var %1 = %2", {variable.text, value(variable.type, 1)}));
  variables_.push_back({variable, loops_.size()});
  return values_.emplace_back(variable);
}

/// A value in which `previous` counts.
std::string Generator::successor(const Value& previous) {
  const Type type = previous.type;
  if (type == Type::Bool) return fill("(%1 %2 %3)", {previous.text, choose_.pick({"^", "^", "|", "<"}), condition(1)});
  if (is_half(type)) return cast({successor({cast(previous, Type::F32), Type::F32}), Type::F32}, type);
  // A NaN would soon swamp the rest of a row.
  const std::string fresh = is_float(type) && choose_.chance(60) ? summand(type) : value(type, 1);
  if (choose_.chance(15)) return fill("select(%1, %2, %3)", {condition(1), previous.text, fresh});
  if (is_integer(type))
    return fill(choose_.pick({"(%1 + %2)", "(%1 * 3 + %2)", "((%1 >> 1) ^ %2)", "max(%1 - 1, %2)"}),
                {previous.text, fresh});
  return fill(choose_.pick({"(%1 + %2)", "(%2 - %1)", "(max(%1 - 0.25, %2) + 0.0)",
                            allows_contraction_ ? "fma(%1, 0.7, %2)" : "(%1 * 0.7 + %2)"}),
              {previous.text, fresh});
}

/// Mostly false, and different from lane to lane, so that a loop that it ends runs for a while.
std::string Generator::rare_condition() {
  switch (choose_.weighted({4, 3, 3})) {
    case 0: return fill("(%1 == 0)", {new_input(Type::I32, loops_, choose_.pick({"0 9", "0 2", "0 60"}))});
    case 1: return fill("(%1 % 7 == 3)", {value(Type::I32, 1)});
    default: return condition(1);
  }
}

void Generator::assign(const Value& variable) {
  const auto change = [&] {
    line(variable.text + " := " + (choose_.chance(15) ? value(variable.type, 2) : successor(variable)));
  };
  // The value from before is still in use.
  if (choose_.chance(20)) values_.push_back({named(variable.text), variable.type});
  if (!choose_.chance(30)) return change();
  block("if " + condition(1), change);
  if (choose_.chance(30)) block("else", change);
}

/// Changes any element of an array that no other iteration can touch at the same time.
void Generator::overwrite(const View& view) {
  const auto any_element = [&] {
    Coordinates at = view.prefix;
    for (const Extent& extent : view.extents) at.push_back(within(extent));
    return element(view.name, at);
  };
  const std::string target = any_element();
  if (is_integer(view.type) && choose_.chance(25)) return line(target + " += " + value(view.type, 1));
  line(target + " = " + successor({choose_.chance(50) ? target : any_element(), view.type}));
}

void Generator::carry_variables(const std::vector<Extent>& extents, int depth) {
  std::vector<Value> carried{new_variable()};
  while (carried.size() < 3 && choose_.chance(30)) carried.push_back(new_variable());
  ordered_loop(extents, false, [&](const Coordinates&) {
    if (choose_.chance(20)) store(carried.front(), true);
    for (const Value& variable : carried) assign(variable);
    if (choose_.chance(50)) store(carried.back(), true);
    if (choose_.chance(40)) statements(depth - 1, 25);
  });
  for (const Value& variable : carried) store(variable, true);
}

/// Each step writes an element, or a row in a loop of its own, from those that the steps before it wrote.
void Generator::recurrence(const Extent& steps, int depth) {
  const std::string_view kind = choose_.pick({"inout", "out", "local"});
  const Type type = any_type();
  const std::int64_t lag = choose_.pick({1, 1, 1, 2, 3, 17});
  const bool is_backward = choose_.chance(35);
  const Coordinates prefix = kind == "local" ? Coordinates{} : loops_;
  loops_.push_back({"", steps});
  const std::vector<Extent> row = depth > 0 && choose_.chance(25) ? std::vector{loop_extent()} : std::vector<Extent>{};
  loops_.pop_back();
  // One more element lies ahead of the last step.
  const Extent length = steps + (lag + 1);
  const std::size_t axis = choose_.chance(30) ? choose_.below(prefix.size() + row.size() + 1) : prefix.size();
  const auto location = [&](const std::string& step, const Coordinates& inner) {
    Coordinates at = prefix;
    at.insert(at.end(), inner.begin(), inner.end());
    at.insert(at.begin() + static_cast<std::ptrdiff_t>(axis),
              {is_backward ? fill("(%1 - 1 - %2)", {length.text, step}) : step, length});
    return at;
  };
  const auto anywhere = [&] {
    Coordinates inner;
    for (const Extent& extent : row) inner.push_back(within(extent));
    return inner;
  };
  Coordinates origin;
  for (const Extent& extent : row) origin.push_back({"0", extent});
  const std::string name = new_buffer(kind, type, extents_of(location("0", origin)));
  if (kind != "inout") {
    loop({lag}, true, [&](const Coordinates& first) {
      loop(row, true, [&](const Coordinates& inner) {
        line(element(name, location(first[0].text, inner)) + " = " + value(type, 0));
      });
    });
  }

  ordered_loop({steps}, kind != "inout", [&](const Coordinates& step) {
    const auto ahead = [&](std::int64_t by) { return fill("(%1 + %2)", {step[0].text, std::to_string(by)}); };
    loop(row, kind != "inout", [&](const Coordinates& inner) {
      const auto read = [&](std::int64_t by) {
        return values_.emplace_back(
            Value{named(element(name, location(ahead(by), by == lag ? inner : anywhere()))), type});
      };
      const Value previous = read(0);
      if (choose_.chance(40)) read(choose_.between(0, kind == "inout" ? lag + 1 : lag - 1));
      const std::string target = element(name, location(ahead(lag), inner));
      const auto write = [&] { line(target + " = " + successor(previous)); };
      if (kind == "inout" && choose_.chance(20)) {
        block("if " + condition(1), write);
      } else {
        write();
      }
      if (kind == "local" || choose_.chance(15)) store({target, type}, true);
      if (choose_.chance(25)) statements(depth - 1, 25);
    });
  });
}

/// Loops that are independent in themselves pass arrays from one step to the next.
void Generator::time_steps(int depth) {
  const Extent steps = new_size(choose_.between(0, 5));
  loops_.push_back({"", steps});
  const std::vector<Extent> extents = nest_extents();
  loops_.pop_back();
  const Type type = any_type();
  const auto at = [](const View& view, const Coordinates& inner) {
    Coordinates all = view.prefix;
    all.insert(all.end(), inner.begin(), inner.end());
    return element(view.name, all);
  };
  const auto declare = [&](std::string_view kind) {
    View view{{}, type, kind == "local" ? Coordinates{} : loops_, extents, loops_.size()};
    std::vector<Extent> all = extents_of(view.prefix);
    all.insert(all.end(), extents.begin(), extents.end());
    view.name = new_buffer(kind, type, all);
    return view;
  };
  const auto advance = [&](const View& from, const View& to) {
    loop(extents, true, [&](const Coordinates& inner) {
      Coordinates near = inner;
      if (choose_.chance(70))
        near.back().text = fill(choose_.pick({"max(%1 - 1, 0)", "min(%1 + 1, %2 - 1)", "(%2 - 1 - %1)"}),
                                {near.back().text, near.back().extent.text});
      values_.push_back({named(at(from, inner)), type});
      line(at(to, inner) + " = " + successor({at(from, near), type}));
      if (choose_.chance(20)) statement(depth - 2);
    });
  };

  const bool is_local = choose_.chance(40);
  const View state = declare(is_local ? "local" : "inout");
  if (is_local) loop(extents, true, [&](const Coordinates& inner) { line(at(state, inner) + " = " + value(type, 1)); });
  std::optional<View> next;
  if (choose_.chance(60)) next = declare(choose_.pick({"local", "out"}));
  ordered_loop({steps}, false, [&](const Coordinates&) {
    if (!next) next = declare("local");
    advance(state, *next);
    advance(*next, state);
    views_.push_back(state);
    if (choose_.chance(30)) statement(depth - 1);
  });
  if (is_local) loop(extents, true, [&](const Coordinates& inner) { store({at(state, inner), type}, true); });
  views_.push_back(state);
}

/// A position that moves by steps from data. Only the loop's condition keeps it inside its buffers.
void Generator::walk(int depth) {
  const Extent length = positive_extent();
  const std::string position = new_name("v");
  line(fill("var %1 = %2", {position, new_input(Type::I64, loops_, "-1 " + std::to_string(length.value))}));
  const Value total = new_variable();
  ordered_loop({loop_extent()}, false, [&](const Coordinates&) {
    leave_unless(fill("(%1 >= 0) & (%1 < %2)", {position, length.text}));
    const Coordinate here{named(position), length};
    values_.push_back({new_input(total.type, {here}), total.type});
    assign(total);
    line(fill("%1 := %1 + %2", {position, new_input(Type::I64, {here}, "-1 3")}));
    if (choose_.chance(25)) statement(depth - 1);
  });
  store(total, true);
  store({position, Type::I64}, true);
}

/// Many independent rows, or columns, each with a recurrence, a scan or a length of its own. Or else one long scan.
void Generator::ordered_motif() {
  const auto scans = [&](const Coordinates&) {
    if (choose_.chance(15)) statement(1);
    const auto scan_and_store = [&] {
      scan();
      store(Value(values_.back()), true);
    };
    if (choose_.chance(20)) return block("if " + condition(1), scan_and_store);
    scan_and_store();
    if (choose_.chance(25)) statement(1);
  };
  if (choose_.chance(most_iterations_ > 10'000 ? 50 : 8))
    return loop({new_size(choose_.between(most_iterations_ / 2, most_iterations_))}, false, scans);

  const Extent length = new_size(choose_.chance(10) ? choose_.between(127, 140) : choose_.between(8, 100));
  const std::int64_t most_rows = std::max<std::int64_t>(most_iterations_ / length.value, 40);
  loop({new_size(choose_.between(8, most_rows))}, true, [&](const Coordinates&) {
    switch (choose_.weighted({6, 5, 3, 2, 3, 2, 1, 3})) {
      case 0: return filter(length);
      case 1: return recurrence(length, 0);
      case 2: return loop({length}, false, scans);
      case 3: return carry_variables({length}, 1);
      case 4: return ragged_row(length);
      case 5: return walk(1);
      case 6: return sort();
      default: return escape();
    }
  });
}

/// Variables that change until a condition on them, or on data, ends the loop.
void Generator::escape() {
  const Value state = new_variable();
  const std::string steps = new_name("v");
  line(fill("var %1 = i32(0)", {steps}));
  const std::string limit = named(new_input(Type::I32, loops_, "-1 12"));
  ordered_loop({new_size(choose_.between(0, 20))}, false, [&](const Coordinates&) {
    if (choose_.chance(70)) leave_unless(fill("%1 < %2", {steps, limit}));
    assign(state);
    if (choose_.chance(40)) line("break if " + rare_condition());
    assign({steps, Type::I32});
    if (choose_.chance(30)) assign(state);
    if (choose_.chance(30)) statement(1);
  });
  store(state, true);
  store({steps, Type::I32}, true);
}

/// A variable that takes in a row, tap by tap, and leaves one behind.
void Generator::filter(const Extent& length) {
  const Value state = new_variable();
  const bool is_backward = choose_.chance(35);
  const bool is_along_columns = choose_.chance(20);
  ordered_loop({length}, true, [&](const Coordinates& step) {
    const Extent reach = choose_.pick({0, 0, 1, 3});
    const auto tap = [&](std::int64_t by) {
      Coordinates at = loops_;
      at.back() = {
          fill(is_backward ? "(%3 - 1 - %1 + %2)" : "(%1 + %2)", {step[0].text, std::to_string(by), length.text}),
          length + reach};
      if (is_along_columns) std::swap(at.front(), at.back());
      return at;
    };
    const bool is_in_place = choose_.chance(25);
    const Type type = choose_.chance(25) ? any_type() : state.type;
    const std::string source = new_buffer(is_in_place ? "inout" : "in", type, extents_of(tap(0)));
    if (is_real(type)) hint(source, "-4 4");
    const Value first = values_.emplace_back(Value{named(element(source, tap(reach.value))), type});
    line(fill(
        "%1 := %2",
        {state.text, successor({fill("select(%1, %2, %3)", {rare_condition(), cast(first, state.type), state.text}),
                                state.type})}));
    const std::string target = is_in_place ? source : new_buffer("out", type, extents_of(tap(0)));
    line(element(target, tap(choose_.between(0, reach.value))) + " = " +
         fill("select(%1, %2, %3)", {index_condition(), element(source, tap(0)), cast(state, type)}));
    if (choose_.chance(25)) statement(1);
  });
  if (choose_.chance(50)) store(state, true);
}

}  // namespace lanewise::testing
