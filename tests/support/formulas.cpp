// Kernels of one plain loop, dense in the arithmetic idioms that a compiler's instruction selection looks for.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "ir/type.h"
#include "tests/support/random_kernel.h"

namespace lanewise::testing {
namespace {

using ir::Type;

constexpr std::array kIntegerTypes{Type::I32, Type::I16, Type::U8, Type::I64,
                                   Type::U32, Type::U16, Type::I8, Type::U64};
constexpr std::array kComparisons{"<", ">", "==", "!=", "<=", ">="};

// In a pattern, `$a` and `$b` are values, `$t` is their type, `$w` a wider one and `$p` a condition. `$k` is a
// constant, `$d` a divisor, `$s` a count of bits, and `$r` the rest of the width. `$l` and `$h` are the limits of `$t`,
// in `$w`. `$x` is a loaded value, whose sign is exact.
// clang-format off
constexpr std::array kIntegerPatterns{
    "$a + $b", "$a - $b", "$a * $b", "$a & $b", "$a | $b", "$a ^ $b", "~$a", "-$a", "$a + $k", "$k - $a", "$a * $k",
    "$a & $k", "$a | $k", "$a ^ $k", "$a & ~$b", "$a << $s", "$a >> $s", "$a << $b", "$a >> ($b & $s)", "abs($a)",
    "min($a, $b)", "max($a, $b)", "min($a, $k)", "max($a, $k)", "sign($a)", "$a // $d", "$a % $d", "truncdiv($a, $d)",
    "truncrem($a, $d)", "select($p, $a, $b)", "select($p, $a, $k)", "select($p, $a + $b, $a)", "$t($p)", "-$t($p) & $a",
    "($a & $k) | ($b & ~$k)", "select($p, ($a & $k) | ($b & ~$k), $b)", "($a << $s) | ($b >> $r)",
    "($a << $s) | ($a >> $r)", "($a << $s) >> $s", "max($a, $b) - min($a, $b)", "select($a > $b, $a - $b, $t(0))",
    "select($a + $b < $a, ~$t(0), $a + $b)", "$t(($w($a) * $w($b)) >> $w($s))", "$t(($w($a) * $w($k)) >> ($w($s) + 8))",
    "$t(($w($a) * $w($b)) >> ($w($s) + 16))", "$t(($w($a) + $w($b) + 1) >> 1)", "$t(abs($w($a) - $w($b)))",
    "$t(min(max($w($a) + $w($b), $l), $h))", "$t(min(max($w($a) - $w($b), $l), $h))",
    "$t(min(max(($w($a) * $w($b)) >> $w($s), $l), $h))"};
constexpr std::array kFloatPatterns{
    "$a + $b", "$a - $b", "$a / $b", "$a + $k", "$k - $a", "$a / $k", "-$a", "abs($a)", "floor($a)", "ceil($a)",
    "trunc($a)", "round($a)", "sign($a)", "sqrt($a)", "copysign($a, $x)", "select($p, $a, $b)", "select($p, $a, $k)",
    "select($p, $a + $b, $a)", "select($p, -$a, $a)", "select($a < $b, $a, $b)", "select($a < $b, $b, $a)",
    "select($a >= $b, $a, $b)", "select($a < $k, $k, $a)", "select($a > $k, $a, $k)", "select($a != $a, $k, $a)",
    "$t($p)"};
// clang-format on
/// Their outcome would be open under contraction.
constexpr std::array kProductPatterns{"$a * $b", "$a * $k", "$a * $b + $a", "fma($a, $b, $k)",
                                      "select($p, $a * $b, $a)"};

class Formulas {
 public:
  Formulas(Choices& choose, bool allows_contraction) : choose_(choose), allows_contraction_(allows_contraction) {}

  std::string kernel() {
    const std::int64_t length = choose_.between(1, 70);
    const bool is_sized_at_run_time = choose_.chance(40);
    length_ = is_sized_at_run_time ? "n" : std::to_string(length);
    for (Type& type : types_) type = choose_.chance(25) ? any_float() : choose_.pick(kIntegerTypes);
    for (std::int64_t count = choose_.between(1, 3); count > 0; --count)
      choose_.part([&] { return add_result(count); });
    return fmt::format("{}kernel formulas({}{}) {{\n  for i < {} {{\n{}  }}\n{}}}\n",
                       is_sized_at_run_time ? fmt::format("# input n = {}\n", length) : "",
                       is_sized_at_run_time ? "size n, " : "", fmt::join(buffers_, ", "), length_, body_, after_);
  }

 private:
  static constexpr int kDepth = 3;

  Type any_float() { return choose_.pick({Type::F32, Type::F32, Type::F64}); }

  bool add_result(std::int64_t number) {
    const Type type = choose_.pick(types_);
    const std::string result = value(type, kDepth);
    const std::string target = fmt::format("y{}", number);
    buffers_.insert(fmt::format("inout {}: {}[{}]", target, name_of(type), length_));
    switch (choose_.weighted({6, 2, 2, is_integer(type) ? 2 : 0})) {
      case 0: add_line(fmt::format("{}[i] = {}", target, result)); break;
      case 1: add_line(fmt::format("if {} {{ {}[i] = {} }}", condition(1), target, result)); break;
      case 2: add_line(fmt::format("{0}[i] = select({1}, {2}, {0}[i])", target, condition(1), result)); break;
      default: {
        const char* fold = choose_.pick({"sum", "max", "min"});
        add_line(fmt::format("all{} = reduce_{}({})", number, fold, result));
        after_ += fmt::format("  {}[0] = all{}\n", target, number);
      }
    }
    return true;
  }

  void add_line(const std::string& line) { body_ += "    " + line + "\n"; }

  /// A name, so that a pattern may use it twice, and later ones again.
  std::string value(Type type, int depth) {
    return choose_.part([&] {
      if (const auto& known = named_[type]; !known.empty() && depth < kDepth && choose_.chance(20))
        return choose_.pick(known);
      const std::string text = formula(type, depth);
      const std::string name = fmt::format("v{}", names_++);
      add_line(name + " = " + text);
      return named_[type].emplace_back(name);
    });
  }

  std::string formula(Type type, int depth) {
    switch (depth == 0 ? 0 : choose_.weighted({depth == kDepth ? 0 : 3, 12, 3})) {
      case 0: return leaf(type);
      case 1: return fill(pattern(type), type, depth - 1);
      default: {
        const Type from = choose_.pick(types_);
        const std::string operand = value(from, depth - 1);
        if (is_float(from) && choose_.chance(25))
          return fmt::format("{}({}({}))", name_of(type), choose_.pick({"f16", "bf16", "f8e4m3", "f8e5m2"}), operand);
        return fmt::format("{}({})", name_of(type), operand);
      }
    }
  }

  const char* pattern(Type type) {
    if (is_integer(type)) return choose_.pick(kIntegerPatterns);
    return !allows_contraction_ && choose_.chance(15) ? choose_.pick(kProductPatterns) : choose_.pick(kFloatPatterns);
  }

  std::string fill(std::string_view pattern, Type type, int depth) {
    const std::int64_t shift = choose_.between(1, (8 * size_of(type)) - 1);
    const Type wide = choose_.pick({size_of(type) < 4 ? Type::I32 : Type::I64, Type::I64, Type::U64, Type::U32});
    const ir::Bits highest = ~ir::Bits{0} >> (64 - (8 * size_of(type)) + (is_signed(type) ? 1 : 0));
    const auto make = [&](char hole) -> std::string {
      switch (hole) {
        case 't': return std::string(name_of(type));
        case 'w': return std::string(name_of(wide));
        case 'p': return condition(depth);
        case 'k': return constant(type);
        case 'd': return integer(type, choose_.pick({3, 2, 7, 8, 10, 16, 100, -3, -4}));
        case 's': return integer(type, shift);
        case 'r': return integer(type, (8 * size_of(type)) - shift);
        case 'l': return integer(wide, static_cast<std::int64_t>(is_signed(type) ? ~highest : 0));
        case 'h': return integer(wide, static_cast<std::int64_t>(highest));
        case 'x': return load(type);
        default: return value(type, depth);
      }
    };
    std::map<char, std::string> holes;
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] != '$') {
        text += pattern[at];
        continue;
      }
      const char hole = pattern[++at];
      if (!holes.contains(hole)) holes.emplace(hole, make(hole));
      text += holes.at(hole);
    }
    return text;
  }

  std::string condition(int depth) {
    const Type type = choose_.pick(types_);
    const std::string comparison = choose_.pick(kComparisons);
    const int below = std::max(depth - 1, 0);
    switch (choose_.weighted({4, 4, 2, 2, depth > 0 ? 2 : 0})) {
      case 0: return fill("($a " + comparison + " $k)", type, below);
      case 1: return fill("($a " + comparison + " $b)", type, below);
      case 2: return fill(is_float(type) ? "signbit($x)" : "(($a & $k) == 0)", type, below);
      case 3: return fmt::format("(i {} {})", comparison, choose_.between(0, 40));
      default: {
        const std::string first = condition(below);
        const char* joint = choose_.pick({" & ", " | ", " ^ ", " & ~"});
        return "(" + first + joint + condition(below) + ")";
      }
    }
  }

  std::string leaf(Type type) {
    switch (choose_.weighted({12, 2, 1, 1})) {
      case 0: return load(type);
      case 1: {
        const std::string guard = condition(0);
        const std::string loaded = load(type);
        return fmt::format("if {} {{ {} }} else {{ {} }}", guard, loaded, constant(type));
      }
      case 2: {
        // Its guard is all that keeps it inside the buffer.
        const std::string name = input(type);
        const std::int64_t step = choose_.pick({-1, 1, -2, 3});
        return fmt::format("if (0 <= i + {1}) & (i + {1} < {2}) {{ {0}[i + {1}] }} else {{ {3} }}", name, step, length_,
                           constant(type));
      }
      default: return fmt::format("{}(i)", name_of(type));
    }
  }

  std::string load(Type type) {
    switch (choose_.weighted({12, 3, 1})) {
      case 0: return input(type) + "[i]";
      case 1: {
        const std::string name = input(type);
        return name + choose_.pick<std::string>({"[0]", "[" + length_ + " - 1 - i]", "[i // 2]"});
      }
      default: {
        const std::string name = input(type, /*has_pairs=*/true);
        return name + choose_.pick({"[2 * i]", "[2 * i + 1]"});
      }
    }
  }

  std::string input(Type type, bool has_pairs = false) {
    std::string name = fmt::format("{}{}_{}", has_pairs ? "pairs" : "x", choose_.below(3), name_of(type));
    buffers_.insert(fmt::format("in {}: {}[{}]", name, name_of(type), has_pairs ? "2 * " + length_ : length_));
    return name;
  }

  std::string constant(Type type) {
    if (is_float(type))
      return fmt::format("{}({})", name_of(type), choose_.pick({"0.0", "0.0", "-0.0", "1.0", "-1.0", "0.5", "3.0"}));
    const ir::Bits bit = ir::Bits{1} << choose_.below(8 * static_cast<std::size_t>(size_of(type)));
    const auto small = static_cast<ir::Bits>(choose_.between(0, 20));
    return integer(type,
                   static_cast<std::int64_t>(choose_.pick({ir::Bits{0}, small, -small, bit, bit - 1, -bit, ~bit})));
  }

  static std::string integer(Type type, std::int64_t value) { return fmt::format("{}(i64({}))", name_of(type), value); }

  Choices& choose_;
  bool allows_contraction_;
  std::array<Type, 2> types_{};
  std::string length_;  ///< Of the loop: a number, or `n`.
  std::set<std::string> buffers_;
  std::string body_;
  std::string after_;
  std::map<Type, std::vector<std::string>> named_;
  int names_ = 0;
};

}  // namespace

RandomKernel random_formulas(Choices& choices, bool allows_contraction) {
  return {Formulas(choices, allows_contraction).kernel()};
}

}  // namespace lanewise::testing
