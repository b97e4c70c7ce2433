// The front end on random kernels, and the tools that the differential tests trust.

#include "ir/scalar.h"
#include "tests/ir/helpers.h"
#include "tests/support/compare.h"
#include "tests/support/random_kernel.h"

namespace lanewise::ir {
namespace {

using testing::Arguments;
using testing::Choices;

constexpr std::int64_t kFewIterations = 400;

void reverse_loops(Context& context, Block& block) {
  for (Stmt& stmt : block) {
    if (auto* fold = stmt.as<Fold>()) reverse_loops(context, fold->body);
    if (auto* branch = stmt.as<If>()) {
      reverse_loops(context, branch->then_body);
      reverse_loops(context, branch->else_body);
    }
    auto* loop = stmt.as<For>();
    if (loop == nullptr) continue;
    reverse_loops(context, loop->body);
    // A loop of one iteration binds the old variable to the mirror image of the new.
    const Expr step = context.variable("step", Type::I64, Role::Loop);
    const Expr past = context.make(Op::Sub, {context.make(Op::Add, {loop->begin, loop->end}), step});
    const Stmt once{For{loop->variable, context.make(Op::Sub, {past, context.integer(1)}), past, loop->body}};
    *loop = {step, loop->begin, loop->end, {once}};
  }
}

void expect_same_outcome(const testing::RandomKernel& random, const Kernel& kernel, const Kernel& variant) {
  const Arguments expected(kernel, random.source);
  const Arguments actual(kernel, random.source, 0, testing::Guard::BeforeFirst);
  const bool fails = interpret(kernel, expected.pointers()).has_value();
  EXPECT_TRUE(random.may_fail || !fails) << random.source;
  EXPECT_EQ(interpret(variant, actual.pointers()).has_value(), fails) << random.source;
  if (!fails) EXPECT_EQ(find_difference(kernel, expected, actual), std::nullopt) << random.source;
}

TEST(RandomKernels, RoundTripThroughText) {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Choices choices(seed);
    const auto random = random_kernel(choices, kFewIterations);
    const Kernel kernel = parse_one(random.source);
    const Kernel again = parse_one(print(kernel));
    ASSERT_EQ(print(again), print(kernel));
    expect_same_outcome(random, kernel, again);
  }
}

TEST(RandomKernels, DoNotDependOnTheOrderOfIterations) {
  for (std::uint64_t seed = 1'000; seed < 1'400; ++seed) {
    Choices choices(seed);
    const auto random = random_kernel(choices, kFewIterations);
    if (random.needs_deterministic) continue;
    const Kernel kernel = parse_one(random.source);
    Kernel reversed = kernel;
    reverse_loops(*reversed.context, reversed.body);
    expect_same_outcome(random, kernel, reversed);
  }
}

TEST(RandomKernels, UseEveryFunctionAndReduction) {
  std::string all;
  for (std::uint64_t seed = 0; seed < 5'000; ++seed) {
    Choices choices(seed);
    all += random_kernel(choices).source;
  }
  for (const OpInfo& row : all_ops()) EXPECT_NE(all.find(row.name), std::string::npos) << row.name;
  for (const char* word :
       {"_sum", "_prod", "_min", "_max", "_any", "_xor", "_argmin", "_argmax", "_welford", "local", "+="}) {
    EXPECT_NE(all.find(word), std::string::npos) << word;
  }
}

TEST(RandomKernels, ShrinkToSomethingSmallAndValid) {
  const auto has_argmax = [](Choices& choices) {
    const std::string source = random_kernel(choices).source;
    parse_one(source);
    return source.find("reduce_argmax") != std::string::npos;
  };
  for (std::uint64_t seed = 0, found = 0; found < 3; ++seed) {
    Choices choices(seed);
    if (!has_argmax(choices) || choices.tape().size() < 300) continue;
    ++found;
    Choices shrunk(shrink(choices, has_argmax, 2'000));
    const std::string source = random_kernel(shrunk).source;
    EXPECT_THAT(source, HasSubstr("reduce_argmax"));
    EXPECT_LT(source.size(), 400U) << source;
  }
}

TEST(Comparison, AllowsRoundingOnlyWhereItFlowsIn) {
  const std::string source = R"(kernel k(out exact: f32[1], out close: f32[1]) {
    local e: f32[1]
    exact[0] = 1.0; e[0] = exp(0.0); close[0] = e[0]
  })";
  const Kernel kernel = parse_one(source);
  const auto difference_after = [&](std::size_t position, std::ptrdiff_t offset, double value) {
    const Arguments expected(kernel, source);
    const Arguments actual(kernel, source);
    interpret(kernel, expected.pointers());
    interpret(kernel, actual.pointers());
    write_scalar(Type::F32, static_cast<float*>(actual.pointers()[position]) + offset, encode_float(Type::F32, value));
    return find_difference(kernel, expected, actual).value_or("");
  };
  EXPECT_THAT(difference_after(0, 0, 1.0000002), HasSubstr("exact[0] is 1.0000002"));
  EXPECT_EQ(difference_after(1, 0, 1.0000002), "");
  EXPECT_THAT(difference_after(1, 0, 1.001), HasSubstr("close[0]"));
  EXPECT_THAT(difference_after(1, -1, 0), HasSubstr("memory beside close"));
}

TEST(GuardedMemoryDeathTest, FaultsJustPastTheGuardedEnd) {
  const auto touch = [](testing::Guard guard, std::ptrdiff_t offset) {
    const testing::GuardedMemory memory(5, guard);
    static_cast<volatile std::byte*>(memory.bytes().data())[offset] = std::byte{1};
  };
  EXPECT_DEATH(touch(testing::Guard::AfterLast, 5), "");
  EXPECT_DEATH(touch(testing::Guard::BeforeFirst, -1), "");
}

}  // namespace
}  // namespace lanewise::ir
