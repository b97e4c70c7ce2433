#include <algorithm>
#include <iterator>

#include "tests/support/generator/generator.h"

namespace lanewise::testing {

void Generator::statements(int depth, int percent_more) {
  // Each statement but the last is one part with the choice that it exists, so that shrinking can delete it.
  const auto another = [&] {
    if (!choose_.chance(statements_left_ > 0 ? percent_more : 0)) return false;
    statement(depth);
    return true;
  };
  while (choose_.part(another)) {
  }
  choose_.part([&] {
    statement(depth);
    return true;
  });
}

void Generator::statement(int depth) {
  --statements_left_;
  const bool in_loop = !loops_.empty();
  const int plain = in_loop ? 1 : depth < 3 ? 1 : 0;
  const int nesting = depth <= 0 || loops_.size() >= 4 || statements_left_ <= 0 ? 0 : in_loop ? 1 : 8;
  const bool owns_view = std::ranges::any_of(views_, [&](const View& view) { return may_write(view); });
  switch (choose_.weighted({1 + 24 * plain, 10 * nesting, 4 * nesting, owns_view ? 4 * nesting : 0, 1 + 10 * plain,
                            depth > 0 ? 3 + 7 * plain : 0, in_loop ? 16 : 0, 5 * plain, 2 * plain, 4 * plain,
                            may_fail_ ? 14 : 0, may_fail_ ? 10 : 3, 2 * plain, has_order_ ? 70 : 0,
                            has_order_ && may_fail_ ? 14 : 0})) {
    case 0: {
      const Type type = any_type();
      store({value(type, static_cast<int>(choose_.between(1, 3))), type}, true);
      break;
    }
    case 1: nest(depth); break;
    case 2: produce(depth); break;
    case 3: update(depth); break;
    case 4: let(depth); break;
    case 5: branch(depth); break;
    case 6: reduce(); break;
    case 7: scatter_add(); break;
    case 8: scatter(); break;
    case 9: {
      const Type type = usual_type_ == Type::F64 ? Type::F64 : Type::F32;
      store({rounded_value(type), type}, false);
      break;
    }
    case 10: risk_failure(); break;
    case 11: vouch(depth); break;
    case 12: small_local(); break;
    case 13: ordered_statement(depth); break;
    default: risk_bounds();
  }
  if (indent_ > 1) return;
  std::ranges::move(being_written_, std::back_inserter(views_));
  being_written_.clear();
}

void Generator::let(int depth) {
  const Type type = any_type();
  values_.push_back({named(value(type, 2)), type});
  statement(depth);
}

void Generator::branch(int depth) {
  const std::string header = "if " + condition(2);
  const Type type = any_type();
  const auto side = [&] { statements(depth - 1, 25); };
  switch (choose_.weighted({4, 3, 2, 2})) {
    case 0: return block(header, side);
    case 1: block(header, side); return block("else", side);
    case 2: {
      const auto valued_side = [&] {
        side();
        line(value(type, 1));
      };
      const std::string name = new_name("t");
      block(name + " = " + header, valued_side);
      block("else", valued_side);
      return values_.push_back({name, type});
    }
    default: {
      const Coordinates at = own_coordinates();
      const std::string target = element(new_buffer("out", type, extents_of(at)), at);
      const auto storing_side = [&] { line(target + " = " + value(type, 2)); };
      block(header, storing_side);
      block("else", storing_side);
    }
  }
}

void Generator::nest(int depth) {
  loop(nest_extents(), false, [&](const Coordinates&) { statements(depth - 1, 45); });
}

/// Fills an array that belongs to the current iteration, for later statements to read.
void Generator::produce(int depth) {
  const std::string_view kind = choose_.pick({"local", "out", "inout"});
  View view{{}, any_type(), kind == "local" ? Coordinates{} : loops_, nest_extents(), loops_.size()};
  std::vector<Extent> extents = extents_of(view.prefix);
  extents.insert(extents.end(), view.extents.begin(), view.extents.end());
  view.name = new_buffer(kind, view.type, extents);
  // An `inout` buffer is full from the start.
  if (kind != "inout") {
    loop(view.extents, true, [&](const Coordinates& inner) {
      if (choose_.chance(40)) statements(depth - 1, 25);
      Coordinates at = view.prefix;
      at.insert(at.end(), inner.begin(), inner.end());
      line(element(view.name, at) + " = " + value(view.type, 2));
    });
  }
  views_.push_back(view);
  if (kind == "inout") return update(depth);
  loop(choose_.chance(30) ? nest_extents() : view.extents, false, [&](const Coordinates&) {
    Coordinates at = view.prefix;
    const bool is_empty = std::ranges::any_of(view.extents, [](const Extent& extent) { return extent.value <= 0; });
    for (const Extent& extent : view.extents) at.push_back(within(extent));
    if (!is_empty || iterations() == 0)
      store(values_.emplace_back(Value{named(element(view.name, at)), view.type}), true);
    if (choose_.chance(40)) statements(depth - 1, 25);
  });
}

/// An array that is filled without a loop, so that it may stand in an innermost one.
void Generator::small_local() {
  const Type type = any_type();
  const Extent length = choose_.between(1, 3);
  const std::string name = new_buffer("local", type, {length});
  for (std::int64_t at = 0; at < length.value; ++at)
    line(fill("%1[%2] = %3", {name, std::to_string(at), value(type, 1)}));
  if (choose_.chance(30)) line(fill("%1 = %2", {element(name, {within(length)}), value(type, 1)}));
  store(values_.emplace_back(Value{named(element(name, {within(length)})), type}), true);
}

/// Changes, in place, the newest array that belongs to the current iteration.
void Generator::update(int depth) {
  std::size_t index = views_.size() - 1;
  while (!may_write(views_[index])) --index;
  const View view = views_[index];
  views_[index].hidden = true;
  loop(view.extents, false, [&](const Coordinates& inner) {
    Coordinates at = view.prefix;
    at.insert(at.end(), inner.begin(), inner.end());
    values_.push_back({named(element(view.name, at)), view.type});
    const auto write = [&] { line(element(view.name, at) + " = " + value(view.type, 2)); };
    if (choose_.chance(30)) {
      block("if " + condition(1), write);
    } else {
      write();
    }
    // The value from before the store is still in use, and the element may be read again.
    views_.push_back({view.name, view.type, at, {}});
    if (choose_.chance(40)) statements(depth - 1, 25);
  });
  views_[index].hidden = false;
}

void Generator::reduce() {
  const Type type = arithmetic_type();
  const std::string name = new_name("r");
  // Adding 0.0 settles which zero is the extreme.
  const Value extreme{is_float(type) ? "(" + name + " + 0.0)" : name, type};
  const auto emit = [&](const std::string& text, std::initializer_list<Value> results) {
    line(name + text);
    nests_.back().results.insert(nests_.back().results.end(), results);
  };
  switch (choose_.weighted({6, 4, 3, 1, 1, 1, 2})) {
    case 0: {
      if (choose_.chance(70)) return emit(fill(" = reduce_sum(%1)", {summand(type)}), {{name, type}});
      // Rounded to any of these, summands are still multiples of 1/4, so their products add up exactly.
      const Type real = choose_.pick({Type::F32, Type::F32, Type::BF16, Type::F16, Type::F8E4M3, Type::F8E5M2});
      const Type factor = type == Type::F32 ? real : type;
      const Type other = is_integer(type) && size_of(type) < 4 ? choose_.pick({Type::I8, Type::U8, Type::I16}) : factor;
      return emit(fill(" = reduce_dot(%1(%2), %3(%4))",
                       {std::string(name_of(factor)), summand(type), std::string(name_of(other)), summand(type)}),
                  {{name, is_integer(type) && size_of(type) < 4 ? Type::I32 : type}});
    }
    case 1: return emit(fill(" = reduce_%1(%2)", {choose_.pick({"max", "min"}), value(type, 2)}), {extreme});
    case 2:
      return emit(fill(", %1_at = reduce_%2(%3, %4)",
                       {name, choose_.pick({"argmax", "argmin"}), value(type, 1), coordinate(1).text}),
                  {extreme, {name + "_at", Type::I64}});
    case 3:
      return emit(fill(" = reduce_%1(%2)", {choose_.pick({"any", "xor", "min", "max"}), condition(1)}),
                  {{name, Type::Bool}});
    case 4:
      return emit(fill(" = reduce_xor(%1)", {value(is_float(type) ? Type::U32 : type, 2)}),
                  {{name, is_float(type) ? Type::U32 : type}});
    case 5: {
      const std::string_view factor = is_integer(type)     ? "V | 1"
                                      : iterations() < 100 ? "select(B, T(2.0), -0.5)"
                                                           : "select(B, T(1.0), -1.0)";
      return emit(fill(" = reduce_prod(%1)", {expand(factor, type, 2)}), {{name, type}});
    }
    default: {
      const Type real = is_float(type) ? type : Type::F32;
      const std::string operands =
          summand(real) + (choose_.chance(30) ? expand(", T(C % 3), T(C % 4 + 1)", real, 1) : "");
      emit(fill(", %1_m2, %1_count = reduce_welford(%2)", {name, operands}), {{name + "_count", real}});
      nests_.back().rounded_results.insert(nests_.back().rounded_results.end(), {{name, real}, {name + "_m2", real}});
    }
  }
}

void Generator::store(const Value& stored, bool may_be_read) {
  Coordinates at = own_coordinates();
  const bool is_kept = may_be_read && choose_.chance(25);
  // Several stores may interleave, as the channels of a pixel do.
  const std::int64_t channels = may_be_read && choose_.chance(12) ? choose_.between(2, 4) : 1;
  if (channels > 1) at.push_back({"0", channels});
  const std::string name = new_buffer(is_kept ? "inout" : "out", stored.type, extents_of(at));
  line(element(name, at) + " = " + stored.text);
  for (std::int64_t channel = 1; channel < channels; ++channel) {
    if (may_break() && choose_.chance(40)) line("break if " + rare_condition());
    at.back().text = std::to_string(channel);
    line(element(name, at) + " = " + value(stored.type, 1));
  }
  if (is_kept && indent_ > 1) being_written_.push_back({name, stored.type, {}, extents_of(at)});
  if (may_be_read && choose_.chance(20)) views_.push_back({name, stored.type, at, {}, loops_.size()});
}

void Generator::scatter_add() {
  // A half holds whole numbers exactly only up to 256.
  const bool in_half = iterations() <= 120 && choose_.chance(15);
  const Type type = in_half ? choose_.pick({Type::BF16, Type::F16}) : arithmetic_type();
  const Coordinates at = choose_.chance(30) ? Coordinates{gathered(coordinate(1))} : read_coordinates();
  const std::string name = new_buffer("inout", type, extents_of(at));
  if (!is_integer(type)) hint(name, in_half ? "0 0" : "-4 4");
  const auto add = [&](const Coordinates& where) {
    line(element(name, where) + " += " + (in_half ? cast({condition(1), Type::Bool}, type) : summand(type)));
  };
  add(at);
  if (!at.empty() && choose_.chance(25)) {
    Coordinates mirrored = at;
    mirrored.back().text = fill("(%1 - 1 - %2)", {at.back().extent.text, at.back().text});
    add(mirrored);
  }
  being_written_.push_back({name, type, {}, extents_of(at)});
}

/// A store whose iterations may share elements.
void Generator::scatter() {
  const Type type = any_type();
  const Coordinate target = choose_.chance(50) ? gathered(coordinate(1)) : coordinate(2);
  const std::string index = named(fill("i64(%1)", {target.text}));
  const bool winner_matters = choose_.chance(50);
  needs_deterministic_ |= winner_matters;
  const std::string stored = winner_matters ? value(type, 1) : cast({index, Type::I64}, type);
  line(fill("%1[%2] = %3", {new_buffer("out", type, {target.extent}), index, stored}));
}

}  // namespace lanewise::testing
