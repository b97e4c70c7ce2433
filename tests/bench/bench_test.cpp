#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "api/scalar.h"
#include "bench/yardsticks.h"

namespace lanewise::bench {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::Gt;
using testing::HasSubstr;
using testing::Le;
using testing::Optional;
using testing::ThrowsMessage;

Inputs draw(const std::string& text, Inputs given = {}, std::uint64_t seed = 0) {
  const Source source = parse_source(text, "k.loop");
  return draw_inputs(source, source.kernels.back(), std::move(given), seed);
}

std::set<double> values_of(const Inputs& inputs, const std::string& name) {
  const Tensor& tensor = inputs.arrays.at(name);
  std::set<double> values;
  for (std::int64_t i = 0; i < tensor.length(); ++i) values.insert(api::to_double(tensor.at(i)));
  return values;
}

double number(const Inputs& inputs, const std::string& name) { return api::to_double(inputs.numbers.at(name)); }

Tensor floats(const std::vector<double>& values) {
  Tensor tensor(Type::F32, {std::ssize(values)});
  for (std::size_t i = 0; i < values.size(); ++i)
    EXPECT_TRUE(api::store_number(Type::F32, values[i], tensor.element(i)));
  return tensor;
}

TEST(Inputs, FollowTheComments) {
  const Inputs inputs = draw(R"(# input n = 200
# input a = -1e-2
# input ids in -2 1
# input x in 5 6
# input big in 18446744073709551614 18446744073709551615
kernel k(size n, a: f64, in ids: i8[n], inout x: bf16[n, 2], in big: u64[n], out y: f32[n]) {})");
  EXPECT_EQ(number(inputs, "n"), 200);
  EXPECT_EQ(number(inputs, "a"), -0.01);
  EXPECT_THAT(values_of(inputs, "ids"), ElementsAre(-2, -1, 0, 1));
  EXPECT_THAT(values_of(inputs, "x"), AllOf(Each(AllOf(Ge(5), Le(6))), testing::SizeIs(Gt(10))));
  EXPECT_THAT(values_of(inputs, "big"), ElementsAre(0x1p64));
  EXPECT_THAT(values_of(inputs, "y"), ElementsAre(0));
  EXPECT_THAT(inputs.arrays.at("x").shape(), ElementsAre(200, 2));
}

TEST(Inputs, NameABadComment) {
  for (const std::string hint : {"in 5 1", "in 0 300", "in 0.5 2", "= many", "in -1 1"}) {
    EXPECT_THAT([&] { draw("\n# input x " + hint + "\nkernel k(in x: u8[4]) {}"); },
                ThrowsMessage<SourceError>(AllOf(HasSubstr("k.loop:2:"), HasSubstr("'x'"), HasSubstr("u8"))))
        << hint;
  }
}

TEST(Inputs, DependOnTheSeedAlone) {
  const std::string text = "kernel k(in x: f32[64], in z: f32[64]) {}";
  EXPECT_EQ(first_difference(draw(text), draw(text)), std::nullopt);
  EXPECT_NE(first_difference(draw(text), draw(text, {}, 1)), std::nullopt);
  EXPECT_NE(values_of(draw(text), "x"), values_of(draw(text), "z"));
}

TEST(Inputs, TakeSizesFromGivenArraysBeforeComments) {
  const auto given = [] {
    Inputs inputs;
    inputs.arrays.emplace("x", Tensor(Type::F32, {12}));
    return inputs;
  };
  EXPECT_EQ(number(draw("# input n = 5\nkernel k(size n, in x: f32[n]) {}", given()), "n"), 12);
  const std::string product = "kernel k(size n, size m, in x: f32[n * m]) {}";
  EXPECT_EQ(number(draw("# input n = 4\n" + product, given()), "m"), 3);
  EXPECT_THAT([&] { draw(product, given()); }, ThrowsMessage<UsageError>(HasSubstr("size 'n' is not given")));
}

TEST(Inputs, HaveModestSizesByDefault) {
  EXPECT_EQ(number(draw("kernel k(size n, out y: u8[n]) {}"), "n"), 4096);
  EXPECT_EQ(number(draw("kernel k(size n, size m, out y: u8[n, m, m]) {}"), "m"), 64);
}

TEST(Inputs, SuitTheirUseWithoutComments) {
  const auto drawn = [](const std::string& value) {
    return values_of(draw("kernel k(in v: i32[999], in table: f32[4, 8], out y: f32[999, 8]) {\n"
                          "for i < 999, j < 8 { t = i64(v[i]); y[i, j] = " +
                          value + " } }"),
                     "v");
  };
  EXPECT_THAT(drawn("table[index(t, 3)]"), ElementsAre(0, 1, 2));
  EXPECT_THAT(drawn("table[wrap_index(t + 1, 3)]"), ElementsAre(0, 1));
  EXPECT_THAT(drawn("table[t, j]"), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(drawn("table[t * 10 + t]"), ElementsAre(0, 1));
  EXPECT_THAT(drawn("table[index(t, 3) + 5 // t]"), ElementsAre(1, 2));
  EXPECT_THAT(drawn("table[index(t * t, 9)]"), ElementsAre(0, 1, 2));
  EXPECT_THAT(drawn("f32(i % t)"), Each(Gt(0)));
  EXPECT_THAT(values_of(draw("kernel k(inout x: f32[99]) { for i < 99 { x[i] = log(x[i]) } }"), "x"), Each(Gt(0)));
}

TEST(Inputs, KeepDivisorsIndicesAndChecksValid) {
  for (const std::string body : {
           "y[i] = 7 // (a[i] - 1)",
           "y[i] = 7 % (a[i] - b[i])",
           "y[i] = 7 // (9 - a[i])",
           "y[i] = 7 // (a[i] // 4) + 7 // (b[i] >> 2)",
           "y[i] = 7 // (a[i] % 3) + 7 // (b[i] & 7)",
           "y[i] = 7 // min(a[i], b[i])",
           "y[i] = 7 // i64(f[i])",
           "y[i] = table[a[i] - 3]",
           "y[i] = table[7 - a[i]]",
           "y[i] = table[2 * (a[i] + -1) + 1]",
           "local t: i64[1]; t[0] = a[i] + 1; y[i] = table[t[0]]",
           "check (a[i] >= 200) & (b[i] < 5)",
           "check a[i] < b[i]",
           "check a[i] != 0",
       }) {
    const Source source = parse_source(
        "kernel k(in a: i64[999], in b: i64[999], in f: f32[999], in table: i64[8], out y: i64[999]) {\n"
        "for i < 999 { " +
        body + " } }");
    const Inputs inputs = draw_inputs(source, source.kernels[0]);
    EXPECT_NO_THROW(compile(source.kernels[0], {.vectorize = Vectorize::Never}).run(inputs.arguments())) << body;
    EXPECT_GT(values_of(inputs, "a").size(), 1U) << body;
  }
}

TEST(Tensor, RefusesWhatNoMemoryHolds) {
  EXPECT_THAT([] { Tensor(Type::F64, {1L << 40, 1L << 40}); },
              ThrowsMessage<UsageError>(HasSubstr("not enough memory")));
}

TEST(Tensor, DiffersByMoreThanRounding) {
  EXPECT_EQ(first_difference(floats({1.000001, NAN, INFINITY}), floats({1, -NAN, INFINITY})), std::nullopt);
  EXPECT_THAT(first_difference(floats({1, 2.001}), floats({1, 2})), Optional(HasSubstr("element 1 is 2.001, not 2")));
  EXPECT_NE(first_difference(floats({NAN}), floats({1})), std::nullopt);
  EXPECT_NE(first_difference(floats({1}), floats({NAN})), std::nullopt);
  EXPECT_NE(first_difference(floats({1}), floats({INFINITY})), std::nullopt);
  EXPECT_NE(first_difference(floats({1}), floats({1, 1})), std::nullopt);
}

TEST(Timing, SummarizesByQuartiles) {
  EXPECT_THAT(summarize({900, 10, 9, 11, 8}), testing::FieldsAre(10, 8, 0.2, 5));
  EXPECT_THAT(summarize({7}), testing::FieldsAre(7, 7, 0, 1));
  EXPECT_EQ(format_time(12345), "12.3 us");
  EXPECT_EQ(format_time(999.9), "1 us");
}

TEST(Timing, PairsCancelThePaceAndOutvoteADisturbance) {
  const std::vector<double> references = {100, 150, 100, 150, 120};
  EXPECT_THAT(paired_ratio(std::vector<double>{200, 300, 900, 300, 240}, references),
              testing::FieldsAre(testing::DoubleNear(2, 1e-9), testing::DoubleNear(0, 1e-9)));
  EXPECT_GT(paired_ratio(std::vector<double>{100, 300, 150, 450, 300}, references).uncertainty, 0.1);
}

TEST(Race, FavoursNoContenderByItsOrder) {
  for (std::size_t count = 1; count <= 6; ++count) {
    std::map<std::pair<std::size_t, std::size_t>, int> positions;
    std::map<std::pair<std::size_t, std::size_t>, int> neighbours;
    for (std::size_t round = 0; round < 2 * count; ++round) {
      const std::vector<std::size_t> order = order_of_slices(count, round);
      for (std::size_t i = 0; i < count; ++i) ++positions[{i, order[i]}];
      for (std::size_t i = 1; i < count; ++i) ++neighbours[{order[i - 1], order[i]}];
    }
    EXPECT_THAT(positions, AllOf(testing::SizeIs(count * count), Each(testing::Pair(testing::_, 2))));
    EXPECT_THAT(neighbours, AllOf(testing::SizeIs(count * (count - 1)), Each(testing::Pair(testing::_, 2))));
  }
}

TEST(Race, ReportsWhatItsSamplerMeasures) {
  const Contender idle = {[](void* const* /*arguments*/) {}};
  // In the order first, second, second, first; the pace halves in between.
  const std::vector<std::vector<double>> slices = {{10, 10, 99}, {30}, {60}, {20}};
  std::size_t taken = 0;
  Race race({idle, idle}, [&](const TimeSlice& /*slice*/) { return slices.at(taken++); });
  race.run_round({});
  race.run_round({});
  EXPECT_THAT(race.timing(0), testing::FieldsAre(15, 10, testing::_, 4));
  EXPECT_NEAR(race.ratio(1, 0).value, 3, 1e-9);
}

TEST(Workspace, RestoresTheOutBuffersThatARunCanSee) {
  const Source source = parse_source(R"(
    kernel k(out added: i32[1], out read: i32[1], out written: i32[1]) { added[0] += 1; read[0] = 2; written[0] = read[0] }
    kernel plain(out written: i32[1]) { written[0] = 1 })");
  Inputs given;
  given.arrays.emplace("added", Tensor(Type::I32, {1})).first->second.data()[0] = std::byte{7};
  const Workspace workspace(source.kernels[0], draw_inputs(source, source.kernels[0], std::move(given)));
  compile(source.kernels[0]).call(workspace.arguments());
  workspace.restore();
  EXPECT_THAT(values_of(workspace.inputs(), "added"), ElementsAre(7));
  EXPECT_THAT(values_of(workspace.inputs(), "read"), ElementsAre(0));
  EXPECT_THAT(values_of(workspace.inputs(), "written"), ElementsAre(2));
  EXPECT_FALSE(Workspace(source.kernels[1], draw_inputs(source, source.kernels[1])).needs_restoring());
}

TEST(Yardsticks, TheCopyMovesEveryByte) {
  for (const std::int64_t length : {0, 1, 255, 256, 1000}) {
    const Inputs inputs = draw("# input x in 1 255\nkernel k(size n, in x: u8[n], out y: u8[n]) {}", {{{"n", length}}});
    copy_plainly(inputs.arrays.at("x"), inputs.arrays.at("y"));
    EXPECT_EQ(first_difference(inputs.arrays.at("y"), inputs.arrays.at("x")), std::nullopt) << length;
  }
}

TEST(Race, RestoresInPlaceArgumentsAndTakesTurns) {
  const Source source = parse_source("# input x = 5\nkernel k(inout x: i32[2], out y: i32[1]) {}");
  std::string order;
  const auto variant = [&](char name) {
    return [&order, name](void* const* arguments) {
      EXPECT_EQ(static_cast<int*>(arguments[0])[1]++, 5);
      order += name;
    };
  };
  const Kernel& kernel = source.kernels[0];
  const auto workspace = std::make_shared<const Workspace>(kernel, draw_inputs(source, kernel));
  Race race({{variant('a'), workspace}, {variant('b'), workspace}});
  race.run_round({});
  race.run_round({});
  EXPECT_EQ(order, "aabbbbaa");
  EXPECT_EQ(race.timing(1).samples, 2U);
  race.run_round({});
  EXPECT_EQ(order, "aabbbbaabbbbaa") << "a round's first turn follows one of its own, which does not count";
  EXPECT_EQ(race.timing(1).samples, 3U);
}

}  // namespace
}  // namespace lanewise::bench
