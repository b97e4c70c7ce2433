// Schedules through the public interface: what carries them, and what is refused.

#include <gmock/gmock.h>

#include <lanewise/builder.hpp>

namespace lanewise {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

constexpr const char* kAdd = R"(kernel add(size n, size m, in x: f32[m], out y: f32[n, m]) {
  for i < n, j < m { y[i, j] = x[j] + f32(i) }
}
)";

constexpr const char* kSums = R"(kernel sums(size n, size m, in x: f32[n, m], out y: f32[n]) {
  for i < n {
    for j < m { s = reduce_sum(x[i, j]) }
    y[i] = s
  }
}
)";

Kernel scheduled(const char* source, std::string_view steps) { return parse(source)[0].with_schedule(steps, "steps"); }

TEST(Schedule, IsFollowedAndLeavesTheOriginalAlone) {
  const Kernel plain = parse(kAdd)[0];
  const Kernel tiled = plain.with_schedule("split j by 3; reorder j.block, i; vectorize j lanes 4");
  EXPECT_THAT(emit(tiled, Format::Schedule), AllOf(HasSubstr("reorder j.block, i"), HasSubstr("lanes 4")));
  EXPECT_THAT(emit(plain, Format::Schedule), Not(HasSubstr("split")));
  EXPECT_EQ(emit(tiled.with_schedule(""), Format::Cpp), emit(plain, Format::Cpp));
  std::vector<float> x{1, 2, 3, 4};
  std::vector<float> y(8);
  compile(tiled).run({{"x", Array{x.data(), Type::F32, {4}}}, {"y", Array{y.data(), Type::F32, {2, 4}}}});
  EXPECT_THAT(y, ElementsAre(1, 2, 3, 4, 2, 3, 4, 5));
}

TEST(Schedule, EntersTheCacheKey) {
  compile(scheduled(kAdd, "split j by 24"));
  EXPECT_TRUE(compile(scheduled(kAdd, "\nsplit j by 24  # the same")).from_cache());
  // A hit on the other's code would hide the refusal.
  EXPECT_THROW(compile(scheduled(kAdd, "split q by 24")), SourceError);
}

TEST(Schedule, ReachesCodeThatIsBuiltAheadOfTime) {
  EXPECT_NE(emit(scheduled(kAdd, "scalar j"), Format::Object), emit(parse(kAdd), Format::Object));
}

TEST(Schedule, OfABuiltKernelMeansTheSameInItsText) {
  Builder b("rows");
  const Value n = b.size("n");
  const Buffer y = b.out("y", Type::I64, {n, n});
  b.loop("i", n, [&](const Value& row) { b.loop("i", n, [&](const Value& column) { y.store({row, column}, row); }); });
  const Kernel kernel = b.finish().with_schedule("split i_1 by 24");
  EXPECT_EQ(emit(parse(to_text(kernel)), Format::Schedule), emit(kernel, Format::Schedule));
  EXPECT_THAT(explain_html(kernel), HasSubstr("i_1_block"));
  EXPECT_THAT([&] { explain_html(kernel.with_schedule("unroll q", "mine")); },
              ThrowsMessage<SourceError>(HasSubstr("mine:1:1")));
}

TEST(Schedule, DoesNotFailTheVersionForUnusualSizes) {
  // Only under the assumption that n * m is small can the blocks be counted.
  const Kernel kernel = scheduled(R"(kernel k(size n, size m, out y: i64[1]) {
    for n * m - 2 <= i < n * m { s = reduce_sum(1) }
    y[0] = s
  })",
                                  "unroll i");
  ASSERT_THAT(explain(kernel), HasSubstr("assumed of the sizes"));
  std::int64_t y = 0;
  compile(kernel).run(
      {{"n", std::int64_t{153'092'023}}, {"m", std::int64_t{60'247'241'209}}, {"y", Array{&y, Type::I64, {1}}}});
  EXPECT_EQ(y, 2);
}

TEST(Schedule, NamesThePlaceOfBadSyntax) {
  const std::pair<const char*, const char*> cases[] = {
      {"splt j by 8", "steps:1:1: error: there is no step 'splt'; did you mean 'split'?"},
      {"hoist\n  split j", "steps:2:3: error: write this step as in 'split j by 64'"},
      {"split j by 8 by 8", "write this step as in"},
      {"split j into 8", "write this step as in"},
      {"split i, j by 8", "write this step as in"},
      {"hoist j", "write this step as in 'hoist'"},
      {"reorder j", "write this step as in 'reorder j, i'"},
      {"split j by 1", "'by' takes a whole number from 2 to"},
      {"split j by 2.5", "'by' takes a whole number"},
      {"split j by 99999999999999999999", "'by' takes a whole number"},
      {"split j by m", "not 'm'"},
      {"split j by -8", "steps:1:12: error: expected a name or a whole number"},
      {"split 4 by 8", "expected a name in place of 4"},
      {"8 split", "expected a step"},
      {"schedule { hoist", "steps:1:"},
      {"schedule { hoist }\nfuse", "steps:2:1: error: expected the end of the schedule"},
      {"hoist }", "steps:1:7"},
  };
  for (const auto& fault : cases)
    EXPECT_THAT([&] { scheduled(kAdd, fault.first); }, ThrowsMessage<SourceError>(HasSubstr(fault.second)))
        << fault.first;
}

TEST(Schedule, InAFileBelongsToAKernelAbove) {
  const std::string both = std::string(kAdd) + kSums;
  const std::vector<Kernel> kernels = parse(both + "schedule { split j by 40 }\nschedule add { split j by 24 }");
  EXPECT_THAT(to_text(kernels[0]), AllOf(HasSubstr("by 24"), Not(HasSubstr("by 40"))));
  EXPECT_THAT(to_text(kernels[1]), HasSubstr("by 40"));
  EXPECT_THAT([&] { parse("schedule {}\n" + both); }, ThrowsMessage<SourceError>(HasSubstr("comes after its kernel")));
  EXPECT_THAT([&] { parse(both + "schedule sum {}"); }, ThrowsMessage<SourceError>(HasSubstr("did you mean 'sums'")));
}

TEST(Schedule, SaysWhyAStepIsRefused) {
  constexpr const char* kTriangle = "kernel k(size n, out y: f32[n, n]) { for i < n, j < i { y[i, j] = 1.0 } }";
  constexpr const char* kColliding =
      "kernel k(in at: i64[9], out y: i64[64]) { for i < 9, j < 9 { y[at[i] + j] = i } }";
  constexpr const char* kLong = "kernel k(out y: i64[100000]) { for i < 100000 { y[i] = i } }";
  constexpr const char* kOnce = "kernel k(out y: i64[1]) { for i < 1 { y[i] = i } }";
  constexpr const char* kGreatest = R"(kernel k(in x: f32[64, 64], out y: f32[64]) {
    for j < 64 { for i < 64 { s = reduce_max(x[i, j]) }; y[j] = s } })";
  constexpr const char* kScratch = R"(kernel k(size n, in at: i64[8], out y: i64[n]) {
    for i < n { local t: i64[8]; for j < 8 { t[j] = at[j] * i }; for j < 8 { s = reduce_sum(t[at[j]]) }; y[i] = s } })";
  const struct {
    const char* source;
    const char* steps;
    const char* why;
  } cases[] = {
      {kAdd, "hoist\n split q by 8", "steps:2:2: error: cannot split q by 8: there is no loop 'q'"},
      {kAdd, "hint rows near 8", "there is no size 'rows'"},
      {kOnce, "split i by 8", "the loop 'i' is gone"},
      {kAdd, "reorder j, j", "it names j twice"},
      {kTriangle, "reorder j, i", "the bounds of j depend on i"},
      {kSums, "reorder j, i", "nothing between them"},
      {kColliding, "reorder j, i", "in deterministic mode the last must win"},
      {kColliding, "unroll j", "in deterministic mode the last must win"},
      {kAdd, "unroll j", "the length of j is not a constant"},
      {kLong, "unroll i", "100000 copies"},
      {kAdd, "collapse i, j", "add 'using division'"},
      {kAdd, "collapse i, j using magic", "only 'division'"},
      {kSums, "collapse i, j", "j is not all that i holds"},
      {kTriangle, "collapse i, j using division", "must depend on sizes alone"},
      {kAdd, "partition j", "no condition changes"},
      {kAdd, "split_quotients j", "nothing divides j"},
      {kAdd, "distribute i by 8", "reductions or nests"},
      {kAdd, "block_sums i by 64 rows 8", "must start with a loop of sums"},
      {kGreatest, "block_sums j by 64 rows 8", "s is not a sum"},
      {kSums, "split_for_threads j", "must be inside no other loop"},
      {kAdd, "vectorize j lanes 6", "powers of two"},
      {kAdd, "vectorize j lanes 32 unroll 4", "a product of at most 64"},
      {kAdd, "vectorize i; vectorize j", "it is inside the vector loop i"},
      {kAdd, "scalar j; vectorize j", "'scalar j' already says how j runs"},
      {kAdd, "scalar j rule whim", "the rules are"},
      {kTriangle, "vectorize i", "the bounds of j would differ between lanes"},
      {kScratch, "vectorize i", "holds a local"},
      {kAdd, "transpose i", "copy columns into rows"},
      {kAdd, "parallel i; parallel j", "it is inside the parallel loop i"},
      {kSums, "parallel j", "cannot parallel j"},
      {kColliding, "parallel i", "cannot parallel i"},
      {kAdd, "prefetch y at j ahead 64", "reads no buffer 'y'"},
  };
  for (const auto& fault : cases) {
    EXPECT_THAT([&] { explain(scheduled(fault.source, fault.steps), {.deterministic = true}); },
                ThrowsMessage<SourceError>(HasSubstr(fault.why)))
        << fault.steps;
  }
}

}  // namespace
}  // namespace lanewise
