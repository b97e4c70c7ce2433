// The printer and the verifier, on IR as passes leave it.

#include <functional>
#include <random>

#include "ir/scalar.h"
#include "ir/verifier.h"
#include "tests/ir/helpers.h"

namespace lanewise::ir {
namespace {

class Transformed : public ::testing::Test {
 protected:
  /// Checks that the text reads back to itself, and computes the same `y`, which it gives.
  std::int64_t round_trip() {
    verify(kernel);
    text = print(kernel);
    const Kernel again = parse_one(text);
    EXPECT_TRUE(print(again) == text) << text.substr(0, 1'000);
    std::int64_t expected = 3;
    std::int64_t actual = 3;
    EXPECT_EQ(run(kernel, std::int64_t{5}, expected), "");
    EXPECT_EQ(run(again, std::int64_t{5}, actual), "");
    EXPECT_EQ(actual, expected);
    return expected;
  }

  /// Stores the last of `count` links, which may each use the one before many times.
  void store_chain(int count, const std::function<Expr(Expr, Expr)>& link, Expr value) {
    for (int step = 0; step < count; ++step) value = link(value, context.integer(step));
    kernel.body = {{Store{y, zero, value}}};
  }

  std::string problem(Block body) {
    kernel.body = std::move(body);
    return refusal([&] { verify(kernel); });
  }

  Expr make(Op op, std::initializer_list<Expr> operands) { return context.make(op, operands); }

  Kernel kernel = parse_one("kernel k(a: i64, inout y: i64[1]) {}");
  Context& context = *kernel.context;
  Expr a = kernel.params[0].variable;
  const Buffer* y = kernel.params[1].buffer;
  Expr zero = context.integer(0);
  Expr i = context.variable("v", Type::I64, Role::Loop);
  Expr v = context.variable("v", Type::I64, Role::Value);
  std::string text;
};

TEST_F(Transformed, AReleaseEndsALocalOfItsOwnBlock) {
  const auto with_local = [](const std::string& rest) {
    return parse_one("kernel k(a: i64, inout y: i64[1]) { local t: i64[1]; t[0] = a; " + rest + " }");
  };
  EXPECT_THAT(refusal([&] { with_local("release t; y[0] = t[0]"); }), HasSubstr("'t' is used outside its scope"));
  EXPECT_THAT(refusal([&] { with_local("if a > 0 { release t }"); }), HasSubstr("of the same block"));
  EXPECT_THAT(refusal([&] { with_local("release y"); }), HasSubstr("of the same block"));
  const Buffer* local = context.buffer({"t", Type::I64, BufferKind::Local, {context.integer(1)}});
  EXPECT_THAT(problem({{Local{local}}, {Release{{local}}}, {Store{local, zero, a}}}), HasSubstr("outside its scope"));
  const Kernel valid = with_local("release = t[0]; release t; y[0] = release");
  EXPECT_THAT(print(parse_one(print(valid))), HasSubstr("release t\n"));
  std::int64_t result = 0;
  EXPECT_EQ(run(valid, std::int64_t{5}, result), "");
  EXPECT_EQ(result, 5);
}

TEST_F(Transformed, DeepSharedExpressionsStayLinear) {
  store_chain(20'000, [&](Expr x, Expr k) { return make(Op::Add, {make(Op::Mul, {x, k}), make(Op::Shr, {x, a})}); }, a);
  round_trip();
  EXPECT_LT(text.size(), 20'000U * 60);
  EXPECT_LT(print(kernel.body[0].as<Store>()->value).size(), 10'000U);
}

TEST_F(Transformed, SharingAcrossLazySidesStaysLinear) {
  const auto in_both_sides = [&](Expr x, Expr k) {
    return make(Op::If, {make(Op::Lt, {a, k}), make(Op::Add, {x, k}), make(Op::Xor, {x, k})});
  };
  store_chain(500, in_both_sides, context.load(y, zero));
  round_trip();
  EXPECT_LT(text.size(), 500U * 300);

  const auto in_two_ifs = [&](Expr x, Expr k) {
    return make(Op::Add, {make(Op::If, {make(Op::Lt, {a, k}), x, k}), make(Op::If, {make(Op::Gt, {a, k}), x, a})});
  };
  store_chain(500, in_two_ifs, a);
  round_trip();
  EXPECT_LT(text.size(), 500U * 300);
}

TEST_F(Transformed, WhatCanFailStaysInItsLazySide) {
  const Expr wild = make(Op::Add, {context.load(y, make(Op::Mul, {a, a})), a});
  kernel.body = {{Store{y, zero, make(Op::If, {make(Op::Lt, {a, zero}), make(Op::Mul, {wild, wild}), a})}}};
  EXPECT_EQ(round_trip(), 5);
  EXPECT_THAT(text, HasSubstr("= if a < 0 {\n"));
}

TEST_F(Transformed, ANamedLoadIsReadAgainAfterAStore) {
  const Expr next = make(Op::Add, {make(Op::Neg, {context.load(y, zero)}), a});
  next->name = "next";
  kernel.body.assign(2, {Store{y, zero, make(Op::Mul, {next, next})}});
  EXPECT_EQ(round_trip(), 1);
  EXPECT_THAT(text, HasSubstr("y[0] = next * next"));
}

TEST_F(Transformed, FoldsHoldSiblingLoopsThatShareVariablesAndLocals) {
  const Expr total = context.variable("v", Type::I64, Role::Value);
  const Expr unfed = context.variable("v", Type::U8, Role::Value);
  const Buffer* scratch = context.buffer({"v", Type::I64, BufferKind::Local, {context.integer(1)}});
  const Stmt loop{For{
      i,
      zero,
      a,
      {{Local{scratch}}, {Store{scratch, zero, i}}, {Let{v, context.load(scratch, zero)}}, {Accumulate{total, {v}}}}}};
  kernel.body = {
      {Fold{{{ReduceKind::Sum, {total}}, {ReduceKind::Min, {unfed}}}, {loop, {Accumulate{total, {a}}}, loop}}},
      {Check{make(Op::Lt, {zero, a}), CheckKind::Bounds, "y", nullptr, a}},
      {Store{y, zero, make(Op::Add, {total, context.cast(Type::I64, unfed)})}}};
  EXPECT_EQ(round_trip(), 25 + 255);
  EXPECT_THAT(text, HasSubstr("fold v: reduce_sum(i64), v_1: reduce_min(u8) {"));
  EXPECT_THAT(text, HasSubstr(" < a {"));
  EXPECT_THAT(text, HasSubstr(R"(check 0 < a, "y", kind = bounds, limit = a)"));
}

TEST_F(Transformed, ConstantsKeepTheirBits) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 3'000; ++round) {
    const auto type = static_cast<Type>(round % std::ssize(kTypes));
    const Bits drawn = round % 3 == 0 ? ~Bits{0} << (random() % 64) : random();
    const Expr constant = context.constant(type, read_scalar(type, &drawn));
    const Expr whole =
        is_real(type) ? context.bitcast(*type_named("u" + std::to_string(8 * size_of(type))), constant) : constant;
    kernel.body = {{Store{y, zero, context.cast(Type::I64, whole)}}};
    ASSERT_EQ(round_trip(), static_cast<std::int64_t>(constant->bits)) << text;
  }
}

TEST_F(Transformed, TheCacheKeySeesLinesAndTrueNames) {
  const Kernel lower = parse_one("\nkernel k(a: i64, inout y: i64[1]) {}");
  EXPECT_EQ(print(lower), print(kernel));
  EXPECT_NE(print_with_locations(lower), print_with_locations(kernel));
  const auto key_with = [&](const char* name) {
    a->name = name;
    return print_with_locations(kernel);
  };
  EXPECT_NE(key_with("a b"), key_with("a_b"));
}

TEST_F(Transformed, TheVerifierRefusesEachKindOfFault) {
  const Expr real = context.real(1, Type::F32);
  const Buffer* scratch = context.buffer({"e", Type::I64, BufferKind::Local, {zero}});
  const Stmt use_i{Store{y, zero, make(Op::Neg, {i})}, {7, ""}};
  EXPECT_THAT(problem({{For{i, zero, a, {use_i}}}, use_i}), HasSubstr("line 7: error: 'v' is used outside its scope"));
  EXPECT_THAT(problem({{Let{v, a}}, {Let{v, a}}}), HasSubstr("bound again"));
  EXPECT_THAT(problem({{Let{i, a}}}), HasSubstr("wrong role"));
  EXPECT_THAT(problem({{Let{v, real}}}), HasSubstr("must be f32"));
  EXPECT_THAT(problem({{Let{v, make(Op::Add, {a, real})}}}), HasSubstr("one type"));
  EXPECT_THAT(problem({{Let{v, context.cast(Type::I64, context.constant(Type::I8, 0xFF))}}}),
              HasSubstr("beyond its type"));
  EXPECT_THAT(problem({{Let{v, context.load(scratch, zero)}}}), HasSubstr("buffer 'e' is used outside"));
  EXPECT_THAT(problem({{Store{y, zero, real}}}), HasSubstr("must be i64"));
  EXPECT_THAT(problem({{Check{a}}}), HasSubstr("must be bool"));
  EXPECT_THAT(problem({{Accumulate{v, {a}}}}), HasSubstr("outside its fold"));
  EXPECT_THAT(problem({{Fold{{{ReduceKind::Sum, {v}}}, {{Accumulate{v, {v}}}}}}}), HasSubstr("outside its scope"));
  EXPECT_THAT(problem({{Fold{{{ReduceKind::ArgMax, {v}}}, {}}}}), HasSubstr("number of results"));
  EXPECT_THAT(problem({{If{context.boolean(true), {}, {}, v, a, nullptr}}}), HasSubstr("missing"));
  Context other;
  EXPECT_THAT(problem({{Let{v, other.integer(1)}}}), HasSubstr("two kernels are mixed"));
}

}  // namespace
}  // namespace lanewise::ir
