#include "ir/builder.h"

#include <array>

#include "tests/ir/helpers.h"

namespace lanewise::ir {
namespace {

using ::testing::ElementsAre;

TEST(Builder, BuildsWhatTheTextSays) {
  Builder b("k");
  const Expr n = b.size("n");
  const Buffer* x = b.buffer("x", Type::F64, BufferKind::In, {b.call("//", {n, n}), 8});
  const Buffer* y = b.buffer("y", Type::F64, BufferKind::Out, {1});
  const Expr i = b.begin_for("i", 0, n);
  const Expr j = b.add_range("j", i, 8);
  b.begin_if(b.apply(Op::Lt, {j, 5}));
  b.begin_else(b.let("v", b.load(x, {i, j})));
  const Expr padded = b.let("padded", b.end_if(-1));
  const Expr total = b.reduce("reduce_sum", {b.call("-", {padded})})[0];
  b.end_for();
  b.store_add(y, {0}, total);

  EXPECT_EQ(print(b.finish()), print(parse_one(R"(kernel k(size n, in x: f64[n // n, 8], out y: f64[1]) {
    t = n // n
    for i < n, i <= j < 8 { padded = if j < 5 { v = x[i, j]; v } else { -1 }; t_1 = reduce_sum(-padded) }
    y[0] += t_1
  })")));
}

TEST(Builder, AValueKeepsTheMeaningThatItHad) {
  Builder b("k");
  const Buffer* y = b.buffer("y", Type::I64, BufferKind::InOut, {2});
  const Expr first = b.load(y, {0});
  b.store(y, {0}, b.load(y, {1}));
  b.store(y, {1}, first);
  b.set_label("lookup");
  b.apply(Op::Index, {first, 5});
  const Kernel kernel = b.finish();

  std::array<std::int64_t, 2> values{1, 9};
  EXPECT_EQ(run(kernel, values), "");
  EXPECT_THAT(values, ElementsAre(9, 1));
  EXPECT_THAT(run(kernel, values), HasSubstr("at lookup: index 9"));
}

TEST(Builder, RefusesAWrongCallAndCarriesOn) {
  Builder other("other");
  Builder b("k");
  const Buffer* y = b.buffer("y", Type::F32, BufferKind::Out, {1});
  const Expr i = b.begin_for("i", 0, 3);
  const Expr total = b.reduce(ReduceKind::Sum, {b.cast(Type::F32, i)})[0];
  b.set_label("aten.mul");
  EXPECT_THAT(refusal([&] { b.call("*", {i, 0.5}); }), HasSubstr("kernel 'k', at aten.mul: error: the literal 0.5"));
  EXPECT_THAT(refusal([&] { b.store(y, {0}, total); }), HasSubstr("outside its scope"));
  EXPECT_THAT(refusal([&] { b.call("-", {other.size("n")}); }), HasSubstr("not come from this builder"));
  EXPECT_THAT(refusal([&] { b.load(nullptr, {0}); }), HasSubstr("not come from this builder"));
  EXPECT_THAT(refusal([&] { b.apply(Op::Load, {0}); }), HasSubstr("calls of their own"));
  EXPECT_THAT(refusal([&] { b.reduce("reduce_smu", {i}); }), HasSubstr("did you mean 'reduce_sum'"));
  EXPECT_THAT(refusal([&] { b.end_if(); }), HasSubstr("not an 'if'"));
  EXPECT_THAT(refusal([&] { b.finish(); }), HasSubstr("still open"));
  const Expr next = b.call("+", {i, 1});
  b.end_for();
  EXPECT_THAT(refusal([&] { b.call("-", {next}); }), HasSubstr("'i' is used outside its scope"));
  b.store(y, {0}, total);

  float sum = 0;
  EXPECT_EQ(run(b.finish(), sum), "");
  EXPECT_EQ(sum, 3);
  EXPECT_THAT(refusal([&] { b.size("n"); }), HasSubstr("finished"));
}

TEST(Builder, AnyNamesAndLabelsSurviveTheText) {
  const std::string label = "a \"b\" \\ #\n\r\xC3\xA9";
  Builder b("my kernel");
  b.size("for");
  b.scalar("for", Type::Bool);
  b.buffer("", Type::U8, BufferKind::In, {1});
  b.set_label(label);
  b.check(b.let("1st", false), label);

  const Kernel again = parse_one(print(b.finish()));
  EXPECT_THAT(print(again), HasSubstr("kernel my_kernel(size for_, for__1: bool, in t: u8[1])"));
  EXPECT_EQ(again.body[1].location.label, label);
  EXPECT_EQ(again.body[1].as<Check>()->subject, label);
}

TEST(Builder, AChainMayBeOfAnyLength) {
  Builder b("k");
  Expr value = b.scalar("a", Type::I64);
  for (int step = 0; step < 20'000; ++step) value = b.call("+", {value, 1});
  b.store(b.buffer("y", Type::I64, BufferKind::Out, {1}), {0}, value);
  std::int64_t y = 0;
  EXPECT_EQ(run(parse_one(print(b.finish())), std::int64_t{5}, y), "");
  EXPECT_EQ(y, 20'005);
}

}  // namespace
}  // namespace lanewise::ir
