// The limits, through the builder. parser_test.cpp has them for text, and tests/limits/refusals.py measures them.

#include "ir/limits.h"

#include "ir/builder.h"
#include "tests/ir/helpers.h"

namespace lanewise::ir {
namespace {

/// The refusal that ends `count` calls of `step`, each of which gets the value of the last.
template <class Step>
std::string refusal_within(std::size_t count, Step step) {
  Builder builder("k");
  Expr value = builder.size("n");
  return refusal([&] {
    for (std::size_t done = 0; done < count; ++done) value = step(builder, value);
  });
}

TEST(BuilderLimits, Operations) {
  const auto add = [](Builder& builder, Expr value) { return builder.call("+", {value, value}); };
  EXPECT_THAT(refusal_within(kMaxOperations + 1, add), HasSubstr("more than 200000 operations"));
  EXPECT_EQ(refusal_within(3 * kMaxExpressionDepth, add), "(accepted)");
}

TEST(BuilderLimits, Nesting) {
  const auto nest = [](Builder& builder, Expr value) { return builder.begin_for("i", 0, value); };
  EXPECT_THAT(refusal_within(kMaxNesting + 1, nest), HasSubstr("nested more than 200"));
  EXPECT_EQ(refusal_within(kMaxNesting, nest), "(accepted)");
}

TEST(BuilderLimits, Parameters) {
  const auto declare = [](Builder& builder, Expr value) {
    builder.buffer("x", Type::F32, BufferKind::In, {value});
    return value;
  };
  EXPECT_THAT(refusal_within(kMaxParameters, declare), HasSubstr("at most 10000 parameters"));
  EXPECT_EQ(refusal_within(kMaxParameters - 1, declare), "(accepted)");
}

TEST(BuilderLimits, Extents) {
  const auto square = [](Builder& builder, Expr value) {
    builder.buffer("e", Type::F32, BufferKind::Local, {value});
    return builder.call("*", {value, value});
  };
  EXPECT_THAT(refusal_within(60, square), HasSubstr("an extent has more than 1000"));
  EXPECT_THAT(refusal([] { Builder("k").buffer("x", Type::F32, BufferKind::In, Operands(kMaxRank + 1, 1)); }),
              HasSubstr("from 1 to 64 extents"));
}

TEST(BuilderLimits, Text) {
  const std::string text(kMaxTextBytes + 1, 'a');
  Builder builder("k");
  const Expr flag = builder.scalar(text.substr(1), Type::Bool);
  const auto is_too_long = HasSubstr("more than 4096 bytes");
  EXPECT_THAT(refusal([&] { builder.set_label(text); }), is_too_long);
  EXPECT_THAT(refusal([&] { builder.size(text); }), is_too_long);
  EXPECT_THAT(refusal([&] { builder.buffer(text, Type::F32, BufferKind::In, {1}); }), is_too_long);
  EXPECT_THAT(refusal([&] { builder.let(text, flag); }), is_too_long);
  EXPECT_THAT(refusal([&] { builder.begin_for(text, 0, 1); }), is_too_long);
  EXPECT_THAT(refusal([&] { builder.check(flag, text); }), is_too_long);
  EXPECT_THAT(builder.finish().body, ::testing::IsEmpty());
}

}  // namespace
}  // namespace lanewise::ir
