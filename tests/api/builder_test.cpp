// The public builder: what it builds is held to the same kernel in text, and every misuse must be an error.

#include <lanewise/builder.hpp>

#include <gmock/gmock.h>

#include <set>

#include "ir/op.h"

namespace lanewise {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

auto is_refused(const std::string& cause) { return ThrowsMessage<SourceError>(HasSubstr(cause)); }

template <class Number>
Array view(std::vector<Number>& values, Type type) {
  return {values.data(), type, {std::ssize(values)}};
}

class BuilderTest : public testing::Test {
 protected:
  /// The right side of the one statement that stores `value`.
  static std::string spelled(const std::function<Value(const Value& a, const Value& b)>& value, Type type) {
    Builder own("k");
    const Value a = own.scalar("a", type);
    const Value result = value(a, own.scalar("b", type));
    own.out("y", result.type(), {1}).store({0}, result);
    const std::string text = to_text(own.finish());
    const std::size_t begin = text.find(" = ") + 3;
    return text.substr(begin, text.find('\n', begin) - begin);
  }

  Builder b{"k"};
  const Value n = b.size("n");
  const Buffer x = b.in("x", Type::F32, {n});
  const Buffer y = b.out("y", Type::F32, {n});
};

TEST_F(BuilderTest, SpellsEveryOperationOfTheIr) {
  std::set<std::string> seen;
  const auto expect = [&](const std::string& name, const std::string& text, Type type, const auto& value) {
    EXPECT_EQ(spelled(value, type), text);
    seen.insert(name);
  };
#define EXPECT_SPELLED(name, text, type, value) \
  expect(name, text, Type::type, []([[maybe_unused]] const Value& a, [[maybe_unused]] const Value& c) { return value; })
#define INFIX(symbol, type) EXPECT_SPELLED(#symbol, "a " #symbol " b", type, a symbol c)
#define UNARY(name) EXPECT_SPELLED(#name, #name "(a)", F64, name(a))
#define BINARY(name, type) EXPECT_SPELLED(#name, #name "(a, b)", type, name(a, c))
  // clang-format off
  INFIX(+, F32), INFIX(-, F32), INFIX(*, F32), INFIX(/, F32), INFIX(%, I8), INFIX(&, I8), INFIX(|, I8), INFIX(^, I8);
  INFIX(<<, I8), INFIX(>>, I8), INFIX(<, U8), INFIX(<=, U8), INFIX(>, U8), INFIX(>=, U8), INFIX(==, U8), INFIX(!=, U8);
  UNARY(abs), UNARY(sign), UNARY(floor), UNARY(ceil), UNARY(trunc), UNARY(round), UNARY(isnan), UNARY(isinf);
  UNARY(sqrt), UNARY(signbit), UNARY(rsqrt), UNARY(exp), UNARY(exp2), UNARY(expm1), UNARY(sigmoid), UNARY(log);
  UNARY(log2), UNARY(log10), UNARY(log1p), UNARY(lgamma), UNARY(sin), UNARY(cos), UNARY(tan), UNARY(asin), UNARY(acos);
  UNARY(atan), UNARY(sinh), UNARY(cosh), UNARY(tanh), UNARY(asinh), UNARY(acosh), UNARY(atanh), UNARY(erf);
  UNARY(erfc), UNARY(erfinv), BINARY(min, F32), BINARY(max, F32), BINARY(truncdiv, I32), BINARY(truncrem, I32);
  BINARY(pow, F32), BINARY(atan2, F32), BINARY(hypot, F32), BINARY(fmod, F32), BINARY(copysign, F32);
  BINARY(nextafter, F32), BINARY(index, I64), BINARY(wrap_index, I64), BINARY(rand, I64), BINARY(randn, I64);
  // clang-format on
  EXPECT_SPELLED("-", "-a", F32, -a);
  EXPECT_SPELLED("~", "~a", Bool, ~a);
  EXPECT_SPELLED("//", "a // b", I16, floordiv(a, c));
  EXPECT_SPELLED("select", "select(a < b, a, b)", F32, select(a < c, a, c));
  EXPECT_SPELLED("fma", "fma(a, b, 2.0)", F32, fma(a, c, 2));
  EXPECT_SPELLED("ldexp", "ldexp(a, i32(3))", F32, ldexp(a, 3));
  EXPECT_SPELLED("randint", "randint(a, b, 1, 7)", I64, randint(a, c, 1, 7));
  EXPECT_SPELLED("frexp_mantissa", "frexp_mantissa(a)", F32, frexp(a).first);
  EXPECT_SPELLED("frexp_exponent", "frexp_exponent(a)", F32, frexp(a).second);
  EXPECT_SPELLED("", "bitcast_u16(bf16(a))", F64, bitcast(Type::U16, cast(Type::BF16, a)));
  for (const ir::OpInfo& row : ir::all_ops()) EXPECT_TRUE(seen.contains(std::string(row.name))) << row.name;
}

TEST_F(BuilderTest, BuildsOrderedLoopsScansSortsAndSearchesAsTextDoes) {
  const Variable level = b.var("level", 0.0);
  b.loop("t", n, [&](const Value& t) {
    b.in_order();
    b.break_if(level.read() > 9.0);
    const Value top = b.scan(Reduction::Max, x(t));
    const Values affine = b.scan({2.0, top}, {1, 0}, [](const Values& earlier, const Values& later) {
      return Values{earlier[0] * later[0], earlier[1] * later[0] + later[1]};
    });
    level.assign(affine[1]);
    y.store({t}, level.read());
  });
  const Buffer tags = b.inout("tags", Type::I64, {n});
  b.sort(y, {tags}, 3, {.descending = true, .keep = 2});
  tags.store({2}, x.search_left(1, 3, 2.0) * 10 + x.search_right(1, 3, 2.0));
  const Kernel built = b.finish();
  const Kernel written = parse(R"(kernel k(size n, in x: f32[n], out y: f32[n], inout tags: i64[n]) {
    var level = 0.0
    for t < n in order while level <= 9.0 {
      top = scan_max(x[t])
      a, c = scan(2.0, top) from (1, 0) with (a1, c1, a2, c2) { a1 * a2, c1 * a2 + c2 }
      level := c
      y[t] = level
    }
    sort y, tags count 3 descending keep 2
    tags[2] = search_left(x, 1, 3, 2.0) * 10 + search_right(x, 1, 3, 2.0)
  })")[0];
  for (const Kernel& kernel : {built, parse(to_text(built))[0], written}) {
    std::vector<float> input{1, 0, 2, 2, 7};
    std::vector<float> output(5, -1);
    std::vector<std::int64_t> positions{0, 1, 2, 3, 4};
    compile(kernel).run(
        {{"x", view(input, Type::F32)}, {"y", view(output, Type::F32)}, {"tags", view(positions, Type::I64)}});
    EXPECT_THAT(output, ElementsAre(8, 3, testing::_, 18, -1));
    EXPECT_THAT(positions, ElementsAre(2, 1, 13, 3, 4));
  }
}

TEST_F(BuilderTest, GoesOnAfterMisuseOfOrderedConstructs) {
  Builder other("other");
  const Buffer foreign = other.local("foreign", Type::F32, {4});
  const Variable level = b.var("level", 0.0);
  EXPECT_THAT([&] { b.in_order(); }, is_refused("'in order' needs an open 'for'"));
  EXPECT_THAT([&] { b.scan(Reduction::Sum, 1); }, is_refused("a scan needs a 'for' around it"));
  EXPECT_THAT([&] { Variable().read(); }, is_refused("is empty"));
  EXPECT_THAT([&] { level.assign(n); }, is_refused("must be f32, not i64"));
  EXPECT_THAT([&] { b.sort(x, {}, n); }, is_refused("'x' is an 'in' buffer"));
  EXPECT_THAT([&] { b.sort(y, {foreign}, n); }, is_refused("does not come from this builder"));
  EXPECT_THAT([&] { b.sort(y, {}, n, {.keep = 0.5}); }, is_refused("0.5 is not an integer"));
  EXPECT_THAT([&] { x.search_left(0, n, n); }, is_refused("a value sought in 'x' must be f32"));

  const Value t = b.begin_loop({"t", n});
  EXPECT_THAT([&] { level.assign(1); }, is_refused("mark that loop 'in order'"));
  EXPECT_THAT([&] { b.break_if(true); }, is_refused("only a loop 'in order' can end early"));
  EXPECT_THAT([&] { b.scan(Reduction::Welford, 1.0); }, is_refused("give any other a combination"));
  const std::pair<Values, Values> operands = b.begin_scan({x(t)}, {0});
  EXPECT_THAT([&] { x(0); }, is_refused("cannot read memory"));
  EXPECT_THAT([&] { b.let("outer", t); }, is_refused("may use only its own operands, not 't'"));
  EXPECT_THAT([&] { y.store({0}, 1); }, is_refused("nothing but named values"));
  EXPECT_THAT([&] { b.begin_loop({"j", 2}); }, is_refused("nothing but named values"));
  EXPECT_THAT([&] { b.end_scan({}); }, is_refused("1 values, but 0 combined values"));
  y.store({t}, b.end_scan({operands.first[0] + operands.second[0]})[0]);
  b.end_loop();

  std::vector<float> input{1, 2, 3};
  std::vector<float> output(3);
  compile(b.finish()).run({{"x", view(input, Type::F32)}, {"y", view(output, Type::F32)}});
  EXPECT_THAT(output, ElementsAre(1, 3, 6));
}

TEST_F(BuilderTest, TypesLiteralsAsTextDoes) {
  EXPECT_EQ(Value(1).type(), Type::I64);
  EXPECT_EQ(Value(true).type(), Type::Bool);
  EXPECT_EQ((Value(1) + 0.5).type(), Type::F32);
  EXPECT_EQ(cast(Type::F16, 1).type(), Type::F16);
  EXPECT_EQ(spelled([](auto& a, auto&) { return a * cast(Type::F64, 0.1); }, Type::F64), "a * 0.1");
  EXPECT_EQ(spelled([](auto& a, auto&) { return a + UINT64_MAX; }, Type::U64), "a + 18446744073709551615");
  EXPECT_EQ(spelled([](auto& a, auto&) { return a + INT64_MIN; }, Type::I64), "a + -9223372036854775808");
  EXPECT_THAT([&] { cast(Type::U8, n) + 256; }, is_refused("u8 cannot hold the literal 256"));
}

TEST_F(BuilderTest, BuildsEveryStatement) {
  const Buffer counts = b.inout("counts", Type::I32, {2, 2});
  const Buffer t = b.local("t", Type::F32, {n});
  b.check(n > 1, "too short");
  b.loop("i", n, [&](const Value& i) { t.store({i}, b.branch(i > 0, [&] { return x(i - 1); }, [] { return -1; })); });
  b.loop("i", 1, n, [&](const Value& i) {
    const Value step = b.let("a name \"*/ in any\ntext", x(i) - t(i));
    b.branch(step > 0, [&] { y.store({i}, step); }, [&] { y.store({i}, 0); });
    b.branch(step < 0, [&] { counts.store_add({1, i % 2}, 1); });
  });
  const Kernel built = b.finish();

  for (const Kernel& kernel : {built, parse(to_text(built)).front()}) {
    std::vector<float> in = {1, 4, 2, 1, 0, 9};
    std::vector<float> out(6, 7);
    std::vector<std::int32_t> tally = {1, 2, 3, 4};
    compile(kernel).run(
        {{"x", view(in, Type::F32)}, {"y", view(out, Type::F32)}, {"counts", Array{tally.data(), Type::I32, {2, 2}}}});
    EXPECT_THAT(out, ElementsAre(7, 3, 0, 0, 0, 9));
    EXPECT_THAT(tally, ElementsAre(1, 2, 5, 5));
  }
}

TEST_F(BuilderTest, BuildsEveryReduction) {
  const Buffer all = b.out("all", Type::F32, {16});
  Values results = b.loop({{"i", 2}, {"j", 1, 3}}, [&](const Values& at) {
    const Value position = at[0] * 2 + at[1] - 1;
    const Value v = x(position);
    Values folded = {b.reduce_sum(v), b.reduce_prod(v),    b.reduce_min(v),
                     b.reduce_max(v), b.reduce_any(v > 5), b.reduce_xor(cast(Type::I32, v))};
    for (const Values& more : {b.reduce(Reduction::ArgMin, {v, position}), b.reduce(Reduction::ArgMax, {v, position}),
                               b.reduce(Reduction::Welford, {v})}) {
      folded.insert(folded.end(), more.begin(), more.end());
    }
    return folded;
  });
  const Value i = b.begin_loop({"i", 4});
  b.add_range({"j", i, 4});
  results.push_back(b.reduce_sum(1));
  b.end_loop();
  results.push_back(b.loop(
      "i", 4, [&](const Value&) { return b.reduce_max(b.loop({}, [&](const Values&) { return b.reduce_sum(3); })); }));
  results.push_back(b.loop("i", 2, [&](const Value& k) { return b.reduce(Reduction::Welford, {x(k), 1, 2}); })[1]);
  for (std::size_t at = 0; at < results.size(); ++at) all.store({at}, cast(Type::F32, results[at]));

  std::vector<float> in = {2, 6, 1, 3};
  std::vector<float> unused(4);
  std::vector<float> out(16);
  compile(b.finish()).run({{"x", view(in, Type::F32)}, {"y", view(unused, Type::F32)}, {"all", view(out, Type::F32)}});
  const std::vector<float> expected = {12, 36, 1, 6, 1, 6, 1, 2, 6, 1, 3, 14, 4, 10, 3, 18};
  EXPECT_THAT(out, testing::Pointwise(testing::FloatEq(), expected));
}

TEST_F(BuilderTest, NamesTheLabelInErrors) {
  b.set_label("model.py:12");
  EXPECT_THAT([&] { x(0) + n; }, is_refused("kernel 'k', at model.py:12: error: "));
  y.store({0}, x(n));
  std::vector<float> in(3);
  std::vector<float> out(3);
  const CompiledKernel compiled = compile(b.finish());
  EXPECT_THAT([&] { compiled.run({{"x", view(in, Type::F32)}, {"y", view(out, Type::F32)}}); },
              ThrowsMessage<RunError>(HasSubstr("model.py:12")));
}

TEST_F(BuilderTest, NamesStayTextInAllThatIsEmitted) {
  const std::string text = "*/ \"<img> {} {value} %s\n#error ?\?/\r\xFF \\";
  b.set_label(text);
  const Buffer scratch = b.local(text, Type::F32, {n});
  b.loop(text, n, [&](const Value& i) { scratch.store({i}, b.let(text, x(i) * 2)); });
  b.loop(text, n, [&](const Value& i) { y.store({i}, scratch(cast(Type::I64, x(i)))); });
  b.check(n < 3, text);
  const Kernel kernel = b.finish();
  for (const Format format : {Format::Cpp, Format::Header}) {
    EXPECT_THAT(emit(kernel, format), Not(testing::AnyOf(HasSubstr("\n#error"), HasSubstr("\\\n"), HasSubstr("\r"))));
  }
  EXPECT_THAT(explain_html(kernel), Not(HasSubstr("<img")));
  EXPECT_THAT(explain_json(kernel), HasSubstr(R"(\"<img> {} {value} %s\n#error)"));

  const CompiledKernel compiled = compile(kernel);
  const auto result_for = [&](std::vector<float> in) {
    std::vector<float> out(in.size());
    compiled.run({{"x", view(in, Type::F32)}, {"y", view(out, Type::F32)}});
    return out;
  };
  EXPECT_THAT(result_for({1, 0}), ElementsAre(0, 2));
  EXPECT_THAT([&] { result_for({0, 0, 0}); }, ThrowsMessage<RunError>(HasSubstr(text + ": check failed: " + text)));
  EXPECT_THAT([&] { result_for({7}); }, ThrowsMessage<RunError>(HasSubstr("offset 7 is outside " + text)));
}

TEST_F(BuilderTest, KernelsOfOneNameAreEmittedTogether) {
  const std::vector<Kernel> kernels = {b.finish(), Builder("k").finish(), Builder("k_2").finish()};
  EXPECT_THAT(emit(kernels, Format::Assembly),
              testing::AllOf(HasSubstr("lanewise_entry_k:"), HasSubstr("lanewise_entry_k_2:"),
                             HasSubstr("lanewise_entry_k_3:")));
}

TEST_F(BuilderTest, RefusesValuesThatAreNotItsOwn) {
  const Value orphan = Builder("gone").size("m");
  EXPECT_EQ((orphan + 1).type(), Type::I64);
  EXPECT_THAT([&] { n + orphan; }, is_refused("does not come from this builder"));
  EXPECT_THAT([&] { x(orphan); }, is_refused("does not come from this builder"));
  EXPECT_THAT([&] { n + Value(); }, is_refused("a value is empty"));
  EXPECT_THAT([&] { exp(Value()); }, is_refused("an operand of 'exp' is empty"));
  EXPECT_THAT([&] { Value().type(); }, is_refused("empty"));
  EXPECT_THAT([&] { Buffer()(0); }, is_refused("a buffer is empty"));
}

TEST_F(BuilderTest, RefusesWhatIsOutOfScope) {
  Buffer scratch;
  const Value leaked = b.loop("i", n, [&](const Value& i) {
    scratch = b.local("scratch", Type::F32, {4});
    const Value total = b.reduce_sum(x(i));
    EXPECT_THAT([&] { total + 1; }, is_refused("outside its scope"));
    return i + 1;
  });
  EXPECT_THAT([&] { x(leaked); }, is_refused("'i' is used outside its scope"));
  EXPECT_THAT([&] { scratch(0); }, is_refused("'scratch' is used outside its scope"));
  EXPECT_THAT([&] { b.reduce_sum(1); }, is_refused("needs a 'for'"));
}

TEST_F(BuilderTest, RefusesBlocksThatDoNotMatch) {
  EXPECT_THAT([&] { b.end_loop(); }, is_refused("not a 'for'"));
  EXPECT_THAT([&] { b.begin_else(); }, is_refused("'else' needs"));
  b.begin_loop({"i", n});
  EXPECT_THAT([&] { b.end_if(); }, is_refused("not an 'if'"));
  EXPECT_THAT([&] { b.finish(); }, is_refused("a 'for' is still open"));
  b.end_loop();
  EXPECT_THROW(b.loop("i", n, [](const Value&) { throw std::logic_error("the host's own"); }), std::logic_error);
  EXPECT_THAT([&] { b.finish(); }, is_refused("a 'for' is still open"));
}

TEST_F(BuilderTest, RefusesWrongTypesAndNamesAndStaysUsable) {
  EXPECT_THAT([&] { y.store({0}, n); }, is_refused("must be f32, not i64"));
  EXPECT_THAT([&] { x.store({0}, 1); }, is_refused("only read"));
  EXPECT_THAT([&] { b.loop({{"i", n}, {"j", 0.5}}, [](const Values&) {}); }, is_refused("not an integer"));
  EXPECT_THAT([&] { b.scalar("s", Type{200}); }, is_refused("no type 200"));
  EXPECT_THAT([&] { cast(Type{200}, n); }, is_refused("no type 200"));
  EXPECT_THAT([&] { b.reduce(Reduction{99}, {n}); }, is_refused("no reduction 99"));
  EXPECT_THAT([&] { b.size("x"); }, is_refused("already a parameter 'x'"));
  EXPECT_THAT([&] { b.size("out"); }, is_refused("reserved word"));
  EXPECT_THAT([&] { b.size("2d"); }, is_refused("cannot name a parameter"));
  EXPECT_THAT([&] { Builder("a b"); }, is_refused("cannot name a kernel"));
  b.scalar("s", Type::U8);
  EXPECT_EQ(to_text(b.finish()),
            to_text(parse("kernel k(size n, in x: f32[n], out y: f32[n], s: u8) { for i < n {} }").front()));
}

TEST_F(BuilderTest, RefusesUseAfterItsEnd) {
  Builder moved = std::move(b);
  EXPECT_THAT([&] { b.size("m"); }, is_refused("moved from"));
  moved.finish();
  EXPECT_THAT([&] { n + 1; }, is_refused("finished"));
  EXPECT_THAT([&] { y.store({0}, 1); }, is_refused("finished"));
  EXPECT_THAT([&] { moved.finish(); }, is_refused("finished"));
}

TEST_F(BuilderTest, TakesLongChainsWithoutDeepRecursion) {
  Value chain = n;
  for (int step = 0; step < 20'000; ++step) chain = chain ^ step;
  y.store({0}, cast(Type::F32, chain));
  EXPECT_EQ(parse(to_text(b.finish())).size(), 1U);

  const auto double_a_literal = [] {
    for (Value doubled = 1;;) doubled = doubled + doubled;
  };
  EXPECT_THAT(double_a_literal, is_refused("operations on literals alone"));
}

static_assert(!std::is_assignable_v<Value, Value>, "`y(i) = v` would store nothing");
static_assert(!std::is_constructible_v<bool, Value>, "a C++ `if` cannot test what only the kernel knows");

}  // namespace
}  // namespace lanewise
