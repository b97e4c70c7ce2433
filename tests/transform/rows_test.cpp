// Seeded families of kernels for the passes over rows, which the general random kernels seldom reach.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "api/compile.h"
#include "tests/differential/trial.h"
#include "tests/support/choices.h"

namespace lanewise::testing {
namespace {

/// Floats hold small integers and halves, so that every order of summation gives the same bits.
std::string kernel(Choices& choose, const std::string& body) {
  return fmt::format(R"(# input x in -9 9
# input ids in 0 18
# input n = {}
kernel k(size n, in x: i32[4096], in ids: i64[4096], out t: i32[4096], inout y: i32[4096], inout z: i32[256]) {{
{}
}})",
                     choose.pick({37, 0, 1, 8, 41}), body);
}

/// Writes the passes over one row `i`, each of which uses what those before it found.
class RowPasses {
 public:
  explicit RowPasses(Choices& choose) : choose_(choose), length_(choose.pick({19, 16, 32, 33, 65})) {}

  std::string nest() {
    std::string body = choose_.chance(30) ? bind("z[i + 64]") : "";
    for (std::int64_t folds = choose_.between(1, 3); folds > 0; --folds) {
      body += fold();
      if (choose_.chance(40)) body += between_passes();
    }
    body += pass(fmt::format("y[{}] {} {}", at(), choose_.pick({"=", "+="}), element()));
    const char* rows = choose_.pick({"i < 43", "i < n", "3 <= i < 28", "5 <= i < min(n, 50)", "n - 20 <= i < n + 1"});
    if (choose_.chance(10)) return fmt::format("for {} {{\n{}all = reduce_sum({}) }}\nz[0] = all", rows, body, known());
    return fmt::format("{} {{ for {} {{\n{}}} }}", choose_.pick({"if n != 8", "for o < min(n, 1)"}), rows, body);
  }

 private:
  std::string at() const { return fmt::format("{} * (i + 20) + j", length_); }
  std::string known() { return choose_.pick(known_); }
  std::string fresh() { return fmt::format("v{}", names_++); }

  std::string bind(const std::string& value) {
    known_.push_back(fresh());
    return fmt::format("{} = {}\n", known_.back(), value);
  }

  std::string pass(const std::string& body) {
    return fmt::format("for {} <= j < {} {{ {} }}\n", choose_.pick({0, 0, 0, 2}), length_, body);
  }

  std::string element() {
    const std::string own = fmt::format("{}[{}]", choose_.pick({"x", "x", "y"}), at());
    const char* form = choose_.pick(
        {"{0} + {1}", "{0} + i32(f32({1} % 99) * 0.5 + f32({2} % 7))", "select({1} > {2}, {0}, 3)",
         "{0} + i32(f32({0} % 9) * f32(f16(f32({1} % 99) * 0.5)))", "{0} + i32(f64({0} % 5) / (f64({1} % 4) - 8.0))",
         "(if {1} > 0 {{ {0} }} else {{ {2} }})", "(if j > 3 {{ x[j - 4] }} else {{ {1} }})",
         "{0} + i32(f32({0} % 9) * f32({1} % 50 // ({2} % 61 - 60)))", "{0} + x[index(i64({1} % 64), 63) + j]"});
    return fmt::format(fmt::runtime(form), own, known(), known());
  }

  std::string fold() {
    const std::string name = fresh();
    const char* type = choose_.pick({"i32", "f32", "i64", "f64", "i16"});
    const std::string value = fmt::format("{}(({}) % 23)", type, element());
    const auto [statement, result] = choose_.pick<std::pair<const char*, const char*>>({
        {"{0} = reduce_sum({1})", "{0}"},
        {"{0} = reduce_max({1})", "{0}"},
        {"{0} = reduce_min({1})", "{0}"},
        {"if j % 3 != 1 {{ {0} = reduce_sum({1}) }}", "{0}"},
        {"{0} = reduce_any({1} > 21)", "{0}"},
        {"{0} = reduce_xor(i32({1}))", "{0}"},
        {"{0} = reduce_prod(i32({1}) | 1)", "{0}"},
        {"{0}, {0}_at = reduce_argmax({1}, j)", "i64({0}) + {0}_at"},
        {"{0}, {0}_at = reduce_argmin({1}, j)", "{0}_at"},
        {"{0}, {0}_m2, {0}_count = reduce_welford(f32({1}))", "{0}_count"},
    });
    const std::string loop = pass(fmt::format(fmt::runtime(statement), name, value));
    return loop + bind("i32(" + fmt::format(fmt::runtime(result), name) + ")");
  }

  std::string between_passes() {
    switch (choose_.below(5)) {
      case 0: return fmt::format("z[i + 64] = {}\n", known());
      case 1: return bind("z[i + 64]");
      case 2: return fmt::format("z[200 + i % 3] += {}\n", known());
      case 3: return pass(fmt::format("t[j] += {}", element()));
      default: return pass(fmt::format("y[{}] = {}", at(), element()));
    }
  }

  Choices& choose_;
  int length_;
  int names_ = 0;
  std::vector<std::string> known_{"i32(i)"};
};

std::string row_passes(Choices& choose) { return kernel(choose, RowPasses(choose).nest()); }

/// A value that reads one source row at irregular columns.
std::string along_row(Choices& choose, const std::string& row, const char* form, const char* column) {
  const auto load = [&](int step) { return fmt::format("x[900 + 24 * ({}) + {} + {}]", row, column, step); };
  return fmt::format(fmt::runtime(form), load(0), load(choose.pick({1, 1, 1, 2})));
}

std::string resampler(Choices& choose) {
  const char* row =
      choose.pick({"i * 2 // 7", "i64(f32(i) * 0.375)", "i64(max((f32(i) + 0.5) * 0.25 - 0.5, 0.0))", "i // 4 - 9",
                   "-(i // 5)", "i % 5", "min(i // 3, 11)", "i // 2 // 3", "abs(i - 30) >> 2", "min(i // 4, n)",
                   "select(i < 20, 3, i // 9)", "i % max(min(n, 6), 1)"});
  const char* other = choose.pick({"min({} + 1, 12)", "{} + 1", "max({} - 1, 0)", "({}) // 2", "i % 3"});
  const char* column = choose.pick({"j * 3 // 7", "i64(f32(j) * 0.375)", "j * j % 19", "min(j * 5 // 9, 17)"});
  const char* form = choose.pick(
      {"{0} * i32(j % 5) + {1}", "{0}", "i32(f32({0}) * 0.5 + f32({1}))", "{0} // ({1} * 2 + 1)", "{0} // ({1} - 10)",
       "select(({0} > {1}) ^ (i > 9), i32(5), 7)", "i32(f32(select(i > 9, f16({0} + {1}), f16(1.0))))",
       "i32(i64({0}) * i64({1}) + i)", "(if j > 4 {{ {0} }} else {{ {1} }})", "(if i > 4 {{ {0} }} else {{ 2 }}) + {0}",
       "x[i64({0} + {1}) + 18 + i]", "{0} + y[3400 + i64({1}) + i]", "{0} + x[ids[j] + i // 7]"});
  const std::string above = along_row(choose, row, form, column);
  const std::string below = along_row(choose, fmt::format(fmt::runtime(other), row), form, column);
  const char* use =
      choose.pick({"y[45 * (i + 4) + j] = v", "y[45 * (i + 4) + j] += v", "t[j] += v", "all = reduce_sum(v)",
                   "if v > 0 { y[45 * (i + 4) + j] = above }", "check v != 777; t[45 * (i + 4) + j] = v"});
  const char* rows = choose.pick({"i < 66", "i < 66", "-4 <= i < 60", "7 <= i < 66", "i < min(n + 30, 66)"});
  const std::string nest = fmt::format("for {}, j < {} {{\nabove = {}\nv = above + ({}) * i32(i)\n{} }}\n", rows,
                                       choose.pick({45, 32, 19}), above, below, use);
  return kernel(choose, nest + (std::string_view(use).starts_with("all") ? "z[0] = all" : ""));
}

/// Columns are looked up in a buffer that an earlier nest wrote.
std::string lookup(Choices& choose) {
  const char* entry = choose.pick({"t[j]", "t[j * 3 // 2]", "t[i64(t[j]) % 64]", "(if j > 2 { t[j - 3] } else { 1 })",
                                   "(if i > 2 { t[j] } else { 1 })", "t[j + i]", "t[7]", "t[index(i64(t[j]), 19)]"});
  const char* before = choose.pick({"", "", "check i + j != 77", "check j * j != 50", "t[99 + 45 * i + j] = 1"});
  const char* value = choose.pick({"x[i64(e) * 3 + j]", "x[i64(e) + 24 * i]", "100 // e", "i32(sqrt(f32(e))) * e % 7",
                                   "t[i64(e) * 2]", "x[i64(e) * 228]"});
  return kernel(choose, fmt::format("for j < 99 {{ t[j] = i32(ids[j]) + {} }}\n"
                                    "for {}, {} {{\n{}\ne = {}\ny[45 * i + j] = {} * i32(i) }}",
                                    choose.pick({1, 0}), choose.pick({"i < 30", "i < n", "2 <= i < n"}),
                                    choose.pick({"j < 45", "j < n", "3 <= j < 40"}), before, entry, value));
}

/// Holds the kernels of a family that `pass` changes against the interpreter, and every third one's machine code too.
void expect_right(std::string_view pass, std::string (*family)(Choices&)) {
  constexpr std::uint64_t kWanted = 12;
  std::uint64_t changed = 0;
  for (std::uint64_t seed = 0; changed < kWanted; ++seed) {
    ASSERT_LT(seed, 20 * kWanted) << pass << " hardly ever applies";
    Choices choose(seed);
    const std::string source = family(choose);
    const api::Recipe recipe = random_recipe(seed);
    const codegen::Report report = api::generate(parse(source)[0], recipe).report;
    if (std::ranges::count(report.remarks, pass, &codegen::Remark::pass) == 0) continue;
    auto finding = try_last_pass({source}, recipe);
    if (changed++ % 3 == 0 && !finding) finding = try_compiled({source}, recipe);
    if (finding)
      ADD_FAILURE() << source << "\n" << describe(recipe) << "\n" << finding->kind << ": " << finding->detail;
  }
}

TEST(RowFamilies, StaggeredPassesAreRight) { expect_right("stagger", row_passes); }
TEST(RowFamilies, TabulatedRowsAreRight) { expect_right("tabulate_rows", resampler); }
TEST(RowFamilies, TablesOfWrittenBuffersAreRight) { expect_right("tabulate", lookup); }

}  // namespace
}  // namespace lanewise::testing
