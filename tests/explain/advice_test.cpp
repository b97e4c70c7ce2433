// Hot loops and advice. The options name a target, but the model is the host's, so no test counts on exact cycles.

#include "explain/advice.h"

#include <gmock/gmock.h>

namespace lanewise::explanation {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Optional;

constexpr std::string_view kProduct = R"(kernel k(in a: f32[96, 256], in b: f32[256, 96], out c: f32[96, 96]) {
  for i < 96, j < 96 { for p < 256 { s = reduce_dot(a[i, p], b[p, j]) }; c[i, j] = s }
}
)";

Profile profile(std::string_view text, Options options = {}) {
  options.target = Target::Avx2;
  return profile_with_advice(parse(text)[0], api::resolve(options));
}

auto advises(const char* part) { return Contains(Field(&Advice::text, HasSubstr(part))); }

TEST(MachineLoops, FollowTheUsualPathAndCountSpills) {
  const std::vector<MachineLoop> loops = find_machine_loops(
      ".LBB0_1: # =>This Loop Header: Depth=1\n\t.loc\t1 4 0\n\tinc\trax\n"
      ".LBB0_2: # Parent Loop BB0_1 Depth=1\n # => This Inner Loop Header: Depth=2\n\t.loc\t1 6 0\n"
      "\tvfmadd231pd\tymm0, ymm1, ymm2\n\tvmovaps\tymmword ptr [rsp], ymm0 # 32-byte Spill\n\tjne\t.LBB0_5\n"
      ".LBB0_3: # in Loop: Header=BB0_2 Depth=2\n\tvaddss\txmm0, xmm0, xmm1\n\t.loc\t1 5 0\n\tjl\t.LBB0_2\n"
      "# %bb.4: # in Loop: Header=BB0_1 Depth=1\n\tjl\t.LBB0_1\n"
      ".LBB0_5: # in Loop: Header=BB0_2 Depth=2\n\tcall\trare\n\tjmp\t.LBB0_3\n");
  ASSERT_EQ(loops.size(), 2U);
  EXPECT_EQ(loops[0].body, "inc\trax\njl\t.LBB0_1\n");
  EXPECT_THAT(loops[1].branch_lines, ElementsAre(6, 5));
  EXPECT_EQ(loops[1].calls, 0);
  EXPECT_EQ(loops[1].spills, 1);
  EXPECT_EQ(loops[1].f32_flops, 17);
}

TEST(HotLoops, AreRankedAtTheHintedSizes) {
  const std::string text = R"(kernel k(size n, size m, inout x: f32[n], inout y: f32[m]) {
    for i < n { x[i] = x[i] * 3.0 }
    for j < m { y[j] = y[j] * 3.0 }
  }
  )";
  EXPECT_THAT(profile(text + "schedule { hint n near 1000000 }").hot_loops, ElementsAre(Field(&HotLoop::line, 2)));
  EXPECT_THAT(profile(text + "schedule { hint m near 1000000 }").hot_loops, ElementsAre(Field(&HotLoop::line, 3)));
}

TEST(Advice, NoneForAProductNearThePeak) {
  const Profile good = profile(kProduct);
  EXPECT_GT(good.hot_loops.at(0).share_of_peak, 0.7);
  EXPECT_THAT(good.advice, IsEmpty());
}

TEST(Advice, AStepBreaksAChainOfAdditions) {
  const std::string text = std::string(kProduct) + "schedule exactly { vectorize j lanes 8";
  const Profile slow = profile(text + " }");
  EXPECT_EQ(slow.hot_loops.at(0).bottleneck(), "latency");
  EXPECT_LT(slow.hot_loops.at(0).share_of_peak, 0.2);
  EXPECT_THAT(slow.advice, advises("remove the schedule"));
  const double gain = slow.cycles / profile(text + " unroll 4 }").cycles;
  EXPECT_GT(gain, 2);
  EXPECT_THAT(slow.advice, Contains(AllOf(Field(&Advice::text, HasSubstr("to 'vectorize j lanes 8 unroll 4'")),
                                          Field(&Advice::speedup, Optional(gain)))));
}

TEST(Advice, NamesAnOptionUntilItIsGiven) {
  const std::string_view text = R"(kernel k(size n, in x: f32[n], out y: f32[n]) {
    for i < n { v = x[i]; y[i] = (((((v * 0.1 + 0.2) * v + 0.3) * v + 0.4) * v + 0.5) * v + 0.6) * v + 0.7 }
  })";
  EXPECT_THAT(profile(text).advice, advises("--contract"));
  EXPECT_THAT(profile(text, {.contract = true}).advice, Not(advises("--contract")));
  EXPECT_THAT(profile(text, {.vectorize = Vectorize::Never}).advice, advises("drop --vectorize never"));
}

TEST(Advice, ProposesAReciprocalOnlyOfAnInvariantDivisor) {
  const std::string head = "kernel k(size n, d: f32, in x: f32[n], out y: f32[n]) { for i < n { y[i] = ";
  EXPECT_THAT(profile(head + "x[i] / d } }").advice, advises("reciprocal"));
  EXPECT_THAT(profile(head + "d / x[i] } }").advice, IsEmpty());
}

TEST(Advice, NamesTheLayoutOfAStridedArray) {
  const Profile strided =
      profile("kernel k(size n, size m, in x: f32[n, m], out y: f32[n]) { for i < n { y[i] = exp(x[i, 0]) } }",
              {.vectorize = Vectorize::Always});
  EXPECT_THAT(strided.advice,
              advises("x is accessed lane by lane: store it so that its elements are consecutive along i"));
  const Profile pixels =
      profile("kernel k(in x: f32[4096, 3], out y: f32[4096]) { for i < 4096 { y[i] = x[i, 0] + x[i, 1] + x[i, 2] } }");
  EXPECT_THAT(pixels.advice, advises("store x so that its elements are consecutive along i"));
}

TEST(Advice, AReportCountsLinesThatRepeat) {
  const Kernel kernel =
      parse("kernel k(in x: f32[99], out y: f32[97]) { for i < 97 { y[i] = x[i] + x[i + 1] + x[i + 2] } }")[0];
  EXPECT_THAT(explain(kernel), HasSubstr("load x: contiguous (3 times)\n    line 1: store y: contiguous\n"));
}

TEST(Advice, IsInEachReport) {
  const Kernel kernel = parse(kProduct)[0].with_schedule("schedule exactly { vectorize j lanes 4 }");
  const auto has_it = AllOf(HasSubstr("cycles"), HasSubstr("remove the schedule"));
  EXPECT_THAT(explain(kernel), has_it);
  EXPECT_THAT(explain_json(kernel), AllOf(has_it, HasSubstr(R"("bottleneck": "latency")")));
  EXPECT_THAT(explain_html(kernel), AllOf(has_it, HasSubstr("<code>  vectorize j lanes 4")));
}

}  // namespace
}  // namespace lanewise::explanation
