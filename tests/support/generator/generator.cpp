#include "tests/support/generator/generator.h"

#include <algorithm>

namespace lanewise::testing {
namespace {

Extent combine(std::string_view pattern, const Extent& a, const Extent& b, std::int64_t value) {
  const bool is_static = a.text == std::to_string(a.value) && b.text == std::to_string(b.value);
  return is_static ? Extent(value) : Extent(fill(pattern, {a.text, b.text}), value);
}

}  // namespace

Extent operator+(const Extent& a, const Extent& b) { return combine("(%1 + %2)", a, b, a.value + b.value); }
Extent operator-(const Extent& a, const Extent& b) { return combine("(%1 - %2)", a, b, a.value - b.value); }
Extent operator*(const Extent& a, const Extent& b) { return combine("(%1 * %2)", a, b, a.value * b.value); }
Extent larger(const Extent& a, const Extent& b) { return combine("max(%1, %2)", a, b, std::max(a.value, b.value)); }
Extent divided_up(const Extent& a, const Extent& b) {
  return combine("((%1 + %2 - 1) // %2)", a, b, (a.value + b.value - 1) / b.value);
}

std::string fill(std::string_view pattern, std::initializer_list<std::string> parts) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char next = at + 1 < pattern.size() ? pattern[at + 1] : ' ';
    if (pattern[at] == '%' && next >= '1' && next <= '9') {
      text += parts.begin()[pattern[++at] - '1'];
    } else {
      text += pattern[at];
    }
  }
  return text;
}

RandomKernel random_kernel(Choices& choices, std::int64_t most_iterations, Restraints restraints) {
  return Generator(choices, most_iterations, restraints).generate();
}

RandomKernel Generator::generate() {
  percent_run_time_sizes_ = choose_.pick({0, 0, 50, 100});
  usual_type_ = choose_.pick({Type::F32, Type::F32, Type::F32, Type::I32, Type::I64, Type::F64, Type::U8, Type::I16});
  may_fail_ = choose_.chance(15);
  if (has_memory_motif_) {
    memory_motif();
  } else if (has_motif_) {
    if (choose_.chance(20)) statement(1);
    motif();
  } else {
    statements(3, 40);
  }
  return {hints_ + "kernel random(" + parameters_ + ") {\n" + body_ + "}\n", needs_deterministic_, may_fail_};
}

Extent Generator::new_size(std::int64_t value) {
  if (!choose_.chance(percent_run_time_sizes_)) return value;
  const std::string name = new_name("n");
  parameters_ += "\n    size " + name + ",";
  hints_ += fill("# input %1 = %2\n", {name, std::to_string(value)});
  return {name, value};
}

/// Often one that an earlier loop has, so that nests can be fused and arrays read in the order they were written.
Extent Generator::loop_extent() {
  // Not by `iterations()`: the loops around an empty one still run.
  std::int64_t room = most_iterations_;
  for (const Coordinate& loop : loops_)
    room = std::max<std::int64_t>(room / std::max<std::int64_t>(loop.extent.value, 1), 1);
  if (!loop_extents_.empty() && choose_.chance(45)) {
    if (Extent earlier = choose_.pick(loop_extents_); earlier.value <= room) return earlier;
  }
  std::int64_t value = 0;
  switch (choose_.weighted({25, 30, 35, 4, 2, most_iterations_ > 10'000 ? 40 : 4})) {
    case 0: value = choose_.between(2, 7); break;
    case 1: value = choose_.pick({8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 64, 65}); break;
    case 2: value = choose_.between(2, 70); break;
    case 3: value = 1; break;
    case 4: value = 0; break;
    default: value = choose_.between(room / 4, room);
  }
  return loop_extents_.emplace_back(new_size(std::min(value, room)));
}

Extent Generator::positive_extent() {
  return new_size(choose_.chance(25) ? choose_.between(1, 40) : choose_.pick({2, 2, 3, 4, 4, 5, 7, 8, 16, 32}));
}

std::vector<Extent> Generator::extents_of(const Coordinates& coordinates) {
  std::vector<Extent> extents;
  for (const Coordinate& coordinate : coordinates) extents.push_back(coordinate.extent);
  return extents;
}

std::string Generator::element(const std::string& buffer, const Coordinates& at) {
  std::string subscripts;
  for (const Coordinate& coordinate : at) subscripts += (subscripts.empty() ? "" : ", ") + coordinate.text;
  return fill("%1[%2]", {buffer, at.empty() ? "0" : subscripts});
}

std::string Generator::new_buffer(std::string_view kind, Type type, const std::vector<Extent>& extents) {
  std::string name = new_name(kind == "in" ? "x" : "y");
  std::string shape;
  for (const Extent& extent : extents) shape += (shape.empty() ? "" : ", ") + extent.text;
  const std::string declaration =
      fill("%1 %2: %3[%4]", {std::string(kind), name, std::string(name_of(type)), extents.empty() ? "1" : shape});
  if (kind == "local") {
    line(declaration);
  } else {
    parameters_ += "\n    " + declaration + ",";
  }
  return name;
}

std::string Generator::new_input(Type type, const Coordinates& at, std::string_view range) {
  const std::string name = new_buffer("in", type, extents_of(at));
  if (!range.empty()) hint(name, range);
  inputs_.push_back({name, type, {}, extents_of(at)});
  return element(name, at);
}

std::string Generator::new_scalar(Type type, std::string_view range) {
  std::string name = new_name("s");
  parameters_ += fill("\n    %1: %2,", {name, std::string(name_of(type))});
  if (!range.empty()) hint(name, range);
  return name;
}

void Generator::hint(const std::string& name, std::string_view range) {
  hints_ += fill("# input %1 in %2\n", {name, std::string(range)});
}

void Generator::line(const std::string& text) { body_ += std::string(2 * indent_, ' ') + text + "\n"; }

std::string Generator::named(const std::string& text) {
  std::string name = new_name("t");
  line(name + " = " + text);
  return name;
}

std::int64_t Generator::iterations() const {
  std::int64_t count = 1;
  for (const Coordinate& loop : loops_) count *= loop.extent.value;
  return count;
}

/// Code that never runs may touch an empty array.
bool Generator::has_elements(const View& view) const {
  return iterations() == 0 || std::ranges::all_of(view.extents, [](const Extent& extent) { return extent.value > 0; });
}

}  // namespace lanewise::testing
