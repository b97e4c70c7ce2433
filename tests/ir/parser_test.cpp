#include <algorithm>
#include <array>

#include "ir/limits.h"
#include "tests/ir/helpers.h"

namespace lanewise::ir {
namespace {

std::string in_loop(const std::string& body) {
  return "kernel k(size count, s: i64, in x: f32[count], in h: f16[2, 2], out y: f32[count]) {\nfor i < count {\n" +
         body + "\n}\n}";
}

std::string refusal_of(const std::string& text) {
  return refusal([&] { parse(text, "test.loop"); });
}

TEST(Parser, ShowsFileLineColumnCauseAndCaret) {
  EXPECT_EQ(refusal_of(in_loop("\ty[i] = x[cuont]")),
            "test.loop:3:11: error: unknown name 'cuont'; did you mean 'count'?\n\ty[i] = x[cuont]\n\t         ^");
}

TEST(Parser, SlipsInStatementsSayWhatToWrite) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"t = (i < 1) && (i > 2)", "write '&'"},
      {"t = (i < 1) and (i > 2)", "write '&'"},
      {"t = !(i < 1)", "write '~'"},
      {"t = 1.0f", "write '1.0'"},
      {"t = 1.2.3", "not a number"},
      {"t = float(i)", "write 'f32'"},
      {"t = expf(x[i])", "did you mean 'exp'"},
      {"t = x[i] ** 2", "write pow(a, b)"},
      {"t = x[i] * i", "not f32 and i64; write a cast such as f32(...)"},
      {"t = i / 2", "write '//'"},
      {"t = x[i] % 2.0", "write fmod"},
      {"t = sqrt(2)", "write a literal as 1.0"},
      {"t = h[0] + h[1]", "for storage"},
      {"t = i * 0.5", "0.5 is not an integer"},
      {"t = u8(i) + 256", "u8 cannot hold the literal 256"},
      {"t = u8(-1)", "u8 cannot hold the literal -1"},
      {"t = 9223372036854775808", "i64 cannot hold"},
      {"t = 1e999", "no type can hold"},
      {"t = 0 < i < 3", "do not chain"},
      {"t = bitcast_i64(x[i])", "keeps the width"},
      {"t = min(i)", "takes 2 operands, not 1"},
      {"t = x", "is a buffer"},
      {"t = i[0]", "not a buffer"},
      {"t = x[i32(i)]", "write i64(...)"},
      {"t = h[0, 0, 0]", "2 subscripts or one flat offset"},
      {"t = frexp(x[i])", "m, e = frexp(x)"},
      {"t = if i < 1 { 1 }", "needs an 'else'"},
      {"t = if i < 1 { x[i] } else { i }", "sides of 'if'"},
      {"t = 1 + reduce_sum(i)", "a reduction is a statement"},
      {"t = reduce_argmax(x[i], i)", "has 2 results"},
      {"t = reduce_sum(i < 1)", "cast with i64(...)"},
      {"t = reduce_sum(i); u = t", "only after its loop"},
      {"t = 1; t = 2", "already defined on line 3"},
      {"count = 1", "already defined on line 1"},
      {"out = 1", "reserved word"},
      {"t += 1", "reduce_sum"},
      {"float t = 1", "needs no declaration"},
      {"if i < 1 { t = 1 }; u = t", "block that has ended"},
      {"if i { }", "must be bool"},
      {"if i = 1 { }", "write '=='"},
      {"x[i] = 1.0", "declare it 'inout'"},
      {"y[i] = i", "write f32(...)"},
      {"y[i] *= 2.0", "write it out"},
      {"x[i] + 1.0", "not used"},
      {"// note", "starts with '#'"},
      {"for j in range(3) { }", "'for i < n'"},
      {"for j < x[i] { }", "a loop bound must be i64, not f32"},
      {"local e: f32[i]", "only constants and 'size' parameters"},
      {"check i < 1, \"open", "not closed"},
      {"t = (1", "while the '(' on line 3 is still open"},
      {"t = 1 \xE2\x88\x92 2", "write the ASCII '-'"},
      {"\xC2\xA0t = 1", "no-break space"},
      {"caf\xC3\xA9 = 1", "write ASCII only"},
      {"\xE2\x80\x8Bt = 1", "zero-width space"},
      {"t = (i < 1) || (i > 2)", "write '|'"},
      {"t = x[i] > 0 & x[i] < 1", "each comparison in parentheses"},
      {"t = i <> 1", "write '!='"},
      {"t = x[i] ^ 2", "write pow(a, b)"},
      {"t = +i", "leave it out"},
      {"t = 1 if i < 1 else 2", "write select(c, a, b)"},
      {"t = (f32)i", "a cast as f32(x)"},
      {"t = int(x[i])", "write 'i32'"},
      {"t = f23(i)", "did you mean 'f32'"},
      {"t = np.exp(x[i])", "as in exp(x)"},
      {"t = std::exp(x[i])", "as in exp(x)"},
      {"t = clamp(x[i], 0, 1)", "min(max(x, low), high)"},
      {"t = len(x)", "'size' parameter"},
      {"t = X[i]", "did you mean 'x'"},
      {"t = x(i)", "subscripts in [ ]"},
      {"t = h[0][1]", "x[i, j]"},
      {"t = x[0:2]", "no slices"},
      {"t = i +\n1", "in parentheses"},
      {"t = i\n+ 1", "in parentheses"},
      {"t = i // the row", "starts with '#'"},
      {"// it's a note", "starts with '#'"},
      {"const float t = 1", "needs no declaration"},
      {"t: f32 = 1", "needs no declaration"},
      {"y[i] %= 2.0", "write it out"},
      {"if i < 1: t = 1", "in braces"},
      {"for (j < 3) { }", "'for i < n'"},
      {"for 0 <= j <= 3 { }", "'for i < n'"},
      {"while i < 3 { }", "'for i < n'"},
      {"return y", "'out' buffer"},
      {"assert i < 3", "write 'check'"},
  };
  for (const auto& [body, advice] : cases) {
    const std::string message = refusal_of(in_loop(body));
    EXPECT_THAT(message.substr(0, message.find('\n')), HasSubstr(advice)) << body;
  }
}

TEST(Parser, SlipsInDeclarationsSayWhatToWrite) {
  EXPECT_THAT(refusal_of("kernel k(in x: float[3]) {}"), HasSubstr("write 'f32'"));
  EXPECT_THAT(refusal_of("kernel k(x: f32[3]) {}"), HasSubstr("needs 'in', 'out' or 'inout'"));
  EXPECT_THAT(refusal_of("kernel k(n: i64, in x: f32[n]) {}"), HasSubstr("'size' parameters"));
  EXPECT_THAT(refusal_of("kernel k() { s = reduce_sum(1) }"), HasSubstr("needs a 'for'"));
  EXPECT_THAT(refusal_of("kernel k() {}\nkernel k() {}"), HasSubstr("already a kernel"));
  EXPECT_THAT(refusal_of("version 2\nkernel k() {}"), HasSubstr("only version"));
  EXPECT_THAT(refusal_of("# nothing\n"), HasSubstr("expected 'kernel'"));
  EXPECT_THAT(refusal_of("kernel k(in f32 x[3]) {}"), HasSubstr("as in 'x: f32[n]'"));
  EXPECT_THAT(refusal_of("kernel k(in x: f32[n]) {}"), HasSubstr("add the parameter 'size n'"));
  EXPECT_THAT(refusal_of("void k() {}"), HasSubstr("write 'kernel'"));
  EXPECT_THAT(refusal_of("\xFF\xFEk"), HasSubstr("UTF-16"));
  EXPECT_THAT(refusal_of({'#', 0, '\n', 0}), HasSubstr("UTF-16"));
}

TEST(Parser, ReadsFilesAsPeopleSaveThem) {
  const Kernel clean = parse_one(
      "kernel k(size n, out y: f32[n]) {\nfor i < n {\nif i < 2 { y[i] = min(0.00001, 0.5) } else { y[i] = 2.0 "
      "}\n}\n}");
  const Kernel saved = parse_one(
      "\xEF\xBB\xBFversion 1\r\n# caf\xC3\xA9 \"\r\nkernel k(\r\n\tsize n,\r\n\tout y: f32[n,],\r\n)\r\n{\r\n\tfor i < "
      "n {\r\n"
      "if i < 0x2 { y[i] = min(1E-5,\r\n .5,); }\r\n\r\n# why\r\nelse\r\n{ y[i] = 2. }\r\n}\r\n}\r\n");
  EXPECT_EQ(print(saved), print(clean));
  EXPECT_EQ(saved.body[0].location.line, 8);
}

TEST(Parser, ALoneCarriageReturnEndsALine) {
  const Kernel kernel = parse_one("# note\rkernel k(out y: i64[1]) {\rt = 1\ry[0] = t\r}\r");
  EXPECT_EQ(kernel.body.at(1).location.line, 4);
}

TEST(Parser, EveryListMayEndInAComma) {
  std::string text = in_loop(R"(m, e$ = frexp(x[i$]$); local q: u8[2, 2$]
    check i < 9$
    if i < 9 { check i < 8, "far"$ }
    for j < 2, l < 2$
    { fold best, at$: reduce_argmax(f32)$ { best, at$ = reduce_argmax(m, j$) } })");
  std::string clean = text;
  std::erase(clean, '$');
  std::ranges::replace(text, '$', ',');
  EXPECT_EQ(print(parse_one(text)), print(parse_one(clean)));
}

TEST(Parser, LiteralsTakeTheirTypeFromWhatIsBesideThem) {
  const auto value_of = [](const std::string& expression) {
    const Kernel kernel = parse_one("kernel k(b: u8, d: f64, c: bool) { t = " + expression + " }");
    const Expr value = kernel.body[0].as<Let>()->value;
    return std::string(name_of(value->type)) + " " + print(value);
  };
  EXPECT_EQ(value_of("255 - b"), "u8 255 - b");
  EXPECT_EQ(value_of("max(d, 0)"), "f64 max(d, 0.0)");
  EXPECT_EQ(value_of("f64(0.1)"), "f64 f64(0.1)");
  EXPECT_EQ(value_of("f64(0.1 + 1)"), "f64 f64(0.1 + 1.0)");
  EXPECT_EQ(value_of("select(c, 1, 0.5)"), "f32 select(c, 1.0, 0.5)");
  EXPECT_EQ(value_of("if c { -inf } else { d }"), "f64 if c { -inf } else { d }");
  EXPECT_EQ(value_of("-9223372036854775808"), "i64 -9223372036854775808");
  EXPECT_EQ(value_of("ldexp(d, 3)"), "f64 ldexp(d, i32(3))");
  EXPECT_EQ(value_of("b | b ^ b & b << b + b * -b == b"), "bool (b | (b ^ (b & (b << b + b * -b)))) == b");
}

TEST(Parser, MakesFoldsAndBothFormsOfIf) {
  const Kernel kernel = parse_one(R"(kernel k(in x: f32[n, 4], size n) {
    half = n // 2
    for i < half, j < 4 { s = reduce_sum(x[i, j]) }
    a = if s > 0 { s } else { 0 }
    b = if s > 0 { t = s * s; t } else { 0 }
  })");
  EXPECT_EQ(kernel.params[1].name(), "n");
  const Stmt& fed = kernel.body[1].as<Fold>()->body[0].as<For>()->body[0].as<For>()->body[0];
  EXPECT_EQ(print(fed.as<Accumulate>()->operands[0]), "x[i * 4 + j]");
  EXPECT_EQ(fed.as<Accumulate>()->operands[0]->line, 3);
  EXPECT_EQ(kernel.body[2].as<Let>()->value->op, Op::If);
  EXPECT_EQ(kernel.body[3].as<If>()->result->name, "b");
}

TEST(Parser, OperandsAreEvaluatedBeforeALaterIfStores) {
  const Kernel kernel = parse_one(R"(kernel k(inout y: i64[3]) {
    y[y[0]] = y[0] * 100 + min(y[0] * 10, if true { y[0] = 2; 77 } else { 0 }) + y[0]
  })");
  std::array<std::int64_t, 3> y{1, 0, 0};
  EXPECT_EQ(run(kernel, y), "");
  EXPECT_THAT(y, ::testing::ElementsAre(2, 112, 0));
}

TEST(Parser, GivesEachKernelItsInputHints) {
  const std::string text =
      "# input n = 3\n# input x in -1 1\nkernel a() {}\n#input n=4\nkernel b() {\n# input m = 5\n}\n# input is prose";
  const auto hints_of = [&](std::string_view kernel) {
    std::string all;
    for (const InputHint& hint : input_hints(text, kernel))
      all += hint.name + ":" + hint.value + hint.low + hint.high + " ";
    return all;
  };
  EXPECT_EQ(hints_of("a"), "n:3 x:-11 m:5 ");
  EXPECT_EQ(hints_of("b"), "n:4 x:-11 m:5 ");
}

TEST(Parser, RefusesWhatIsPastEachLimit) {
  constexpr std::size_t kMany = 100'000;
  EXPECT_THAT(refusal_of(std::string(kMaxSourceBytes + 1, ' ')), HasSubstr("over 4 MiB"));
  std::string kernels;
  for (std::size_t count = 0; count <= kMaxKernels; ++count) kernels += "kernel k" + std::to_string(count) + "() {}\n";
  EXPECT_THAT(refusal_of(kernels), HasSubstr("at most 10000 kernels"));
  for (const std::string& deep : {repeat("(", kMany), repeat("-", kMany) + "i", repeat("if ", kMany),
                                  repeat("if true { 1 } else ", kMany) + "{ 1 }"}) {
    const std::string message = refusal_of(in_loop("t = " + deep));
    EXPECT_THAT(message, HasSubstr("nested more than 200"));
    EXPECT_LT(message.size(), 600U);
  }
  EXPECT_THAT(refusal_of(in_loop("t = i" + repeat(" + i", kMaxExpressionDepth + 1))), HasSubstr("operations deep"));
  EXPECT_EQ(refusal_of(in_loop("t = i" + repeat(" + i", kMaxExpressionDepth))), "(accepted)");
  EXPECT_EQ(refusal_of(in_loop(repeat("if true {", kMaxNesting - 1) + repeat("}", kMaxNesting - 1))), "(accepted)");
  EXPECT_THAT(refusal_of(in_loop(repeat("check true\n", kMaxOperations + 2))), HasSubstr("split it"));

  const std::string text(kMaxTextBytes, 'a');
  EXPECT_EQ(refusal_of(in_loop("@\"" + text + "\" " + text + " = 1")), "(accepted)");
  EXPECT_THAT(refusal_of(in_loop(text + "a = 1")), HasSubstr("name has more than 4096 bytes"));
  EXPECT_THAT(refusal_of(in_loop("check true, \"a" + text + "\"")), HasSubstr("string has more than 4096 bytes"));

  std::string doubling = "n0 = count\n";
  for (int step = 1; step <= 60; ++step) {
    doubling += "n" + std::to_string(step) + " = " + repeat("n" + std::to_string(step - 1) + " * ", 2) + "1\n";
  }
  EXPECT_THAT(refusal_of(in_loop(doubling + "local e: f32[n60]")), HasSubstr("an extent has more than"));
  EXPECT_THAT(refusal_of(in_loop(doubling + repeat("if true { local e: u8[" + repeat("n7, ", kMaxRank) + "] }", 99))),
              HasSubstr("operations in all"));
}

TEST(Parser, DamagedTextIsReadOrRefusedButNeverMore) {
  const std::string text = in_loop(R"(@"a\x41" m, e = frexp(x[i]); fold t: reduce_sum(f32) { t = reduce_sum(-1.5e3) }
    check i < 0x10, "no", kind = index, value = i; y[i] += if e < 1 { local q: u8[2]; m } else { f32(h[0, 1]) })");
  ASSERT_EQ(refusal_of(text), "(accepted)");
  for (std::size_t at = 0; at < text.size(); ++at) {
    for (const char* replacement : {"", "\n", "\"", ",", "0", "\\", " if "}) {
      const std::string message = refusal_of(std::string(text).replace(at, 1, replacement));
      EXPECT_TRUE(message == "(accepted)" || message.starts_with("test.loop:")) << message;
    }
  }
}

}  // namespace
}  // namespace lanewise::ir
