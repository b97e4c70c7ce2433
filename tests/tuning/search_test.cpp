// The search and its command. No test here rests on which plan is faster.

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <fstream>
#include <thread>

#include <lanewise/tune.hpp>
#include "api/compile.h"
#include "api/record.h"
#include "cli/commands.h"
#include "cli/plans.h"
#include "tune/arena.h"
#include "tune/descent.h"

namespace lanewise::tuning {
namespace {

namespace fs = std::filesystem;
using heuristics::Overrides;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

constexpr const char* kTotals = R"(kernel totals(in x: f32[64, 512], out sums: f32[64], out copy: f32[64]) {
  for i < 64 {
    for j < 512 { s = reduce_sum(x[i, j]) }
    sums[i] = s
    copy[i] = x[i, 0]
  }
})";

/// A second run on its own results would fail.
constexpr const char* kAdvance = R"(# input n = 500
# input ids in 0 7
kernel advance(size n, inout ids: i64[n], out y: i64[n]) {
  for i < n {
    y[i] = index(ids[i], 8)
    ids[i] = ids[i] + 100
  }
})";

/// Judges by a score in place of a clock: how many of the `goals` a plan has, from the first on.
class ScoringReferee final : public Referee {
 public:
  explicit ScoringReferee(std::vector<std::string> goals = {}) : goals_(std::move(goals)) {}

  bool has_time() const override { return tried.size() < most_tries; }
  bool accepts(const Overrides& plan) override {
    const std::string text = describe(tried.emplace_back(plan));
    const auto is_met = [&](const std::string& goal) { return text.find(goal) != std::string::npos; };
    const auto score = std::ranges::find_if_not(goals_, is_met) - goals_.begin();
    return score > std::exchange(best_, std::max(best_, score));
  }

  std::vector<Overrides> tried;
  std::size_t most_tries = SIZE_MAX;

 private:
  std::vector<std::string> goals_;
  std::ptrdiff_t best_ = 0;
};

auto has_a_plan_with(const std::string& part) {
  return Contains(testing::ResultOf(heuristics::describe, HasSubstr(part)));
}

constexpr const char* kOuterProduct = R"(kernel outer(in a: f32[96], in b: f32[4096], out y: f32[96, 4096]) {
  for i < 96, j < 4096 { y[i, j] = a[i] * b[j] }
})";

TEST(Descent, SweepsUntilNothingHelpsAndTriesNoCodeTwice) {
  const Kernel kernel = parse(kTotals)[0];
  const api::Recipe recipe = api::resolve({.target = Target::Avx2});
  // The lanes of an outer loop can be varied only after it has become the vector loop.
  ScoringReferee referee({"vectorize i", "vectorize i lanes 4"});
  const Overrides best = descend(kernel, recipe, 4, {}, referee);
  EXPECT_THAT(describe_change(kernel, recipe, best),
              testing::AllOf(HasSubstr("vectorize i lanes 4"), HasSubstr("without vectorize j")));
  std::set<std::string> code{code_of(kernel, recipe, {})};
  for (const Overrides& plan : referee.tried) {
    EXPECT_TRUE(code.insert(code_of(kernel, recipe, plan)).second) << describe(plan);
    EXPECT_THAT(api::generate(kernel, api::overridden(recipe, plan)).unmatched, testing::IsEmpty());
  }
}

TEST(Descent, FindsAnOrderAndATileSize) {
  const Kernel kernel = parse(kOuterProduct)[0];
  ScoringReferee referee({"reorder j.block, i", "split j by 256"});
  EXPECT_THAT(describe(descend(kernel, api::resolve({.target = Target::Avx2}), 1, {}, referee)),
              HasSubstr("split j by 256; reorder j.block, i"));
  EXPECT_THAT(referee.tried, has_a_plan_with("reorder j, i"));
}

TEST(Descent, LeavesTheKernelsOwnStepsAlone) {
  const api::Recipe recipe = api::resolve({.target = Target::Avx2});
  ScoringReferee referee;
  descend(parse(kOuterProduct)[0].with_schedule("split j by 128"), recipe, 1, {}, referee);
  EXPECT_THAT(referee.tried, testing::AllOf(has_a_plan_with("scalar j"), Not(has_a_plan_with("split j "))));
  ScoringReferee idle;
  descend(parse(kOuterProduct)[0].with_schedule("schedule exactly { scalar j }"), recipe, 1, {}, idle);
  EXPECT_THAT(idle.tried, Not(has_a_plan_with("vectorize")));
}

TEST(Descent, LeavesTheThreadsOfOneThreadAndStopsInTime) {
  const Kernel kernel = parse(kOuterProduct)[0];
  for (const int threads : {1, 4}) {
    ScoringReferee referee;
    descend(kernel, api::resolve({.target = Target::Avx2}), threads, {}, referee);
    const auto lacks_threads = [&](const Overrides& plan) {
      const api::Recipe recipe = api::overridden(api::resolve({.target = Target::Avx2}), plan);
      return describe(plan).find("serial") != std::string::npos &&
             !api::generate(kernel, recipe).report.loops[0].parallel;
    };
    EXPECT_EQ(std::ranges::any_of(referee.tried, lacks_threads), threads > 1);
  }
  ScoringReferee hurried;
  hurried.most_tries = 2;
  descend(kernel, api::resolve({}), 4, {}, hurried);
  EXPECT_EQ(hurried.tried.size(), 2U);
}

TEST(Outputs, RoundingIsOpenOnlyWhereAFloatSumFlows) {
  const Kernel kernel = parse(R"(kernel flows(in x: f32[8], out sum: f32[1], out later: f32[1], out chosen: f32[1],
                                              out most: f32[1], out count: i64[1], inout bins: f32[2]) {
    for i < 8 { s = reduce_sum(x[i]) }
    for i < 8 { m = reduce_max(x[i]) }
    for i < 8 { c = reduce_sum(i) }
    for i < 8 { bins[i % 2] += x[i] }
    sum[0] = s
    later[0] = sum[0] * 2.0
    if s > 0.0 { chosen[0] = m }
    most[0] = m
    count[0] = c
  })")[0];
  EXPECT_THAT(buffers_with_open_rounding(kernel), ElementsAre("bins", "chosen", "later", "sum"));
}

TEST(Arena, AcceptsOnlyTheDefaultsOutputs) {
  const bench::Source source = bench::parse_source(kTotals);
  const Kernel& kernel = source.kernels[0];
  const bench::Inputs inputs = bench::draw_inputs(source, kernel);
  const Arguments arguments = inputs.arguments();
  const auto writing = [](float sum, float copy) -> bench::Variant {
    return [=](void* const* pointers) {
      *static_cast<float*>(pointers[1]) = sum;
      *static_cast<float*>(pointers[2]) = copy;
    };
  };
  const float near_one = std::nextafter(1.0F, 2.0F);
  const Arena arena(kernel, arguments, writing(1, 1), false);
  EXPECT_FALSE(arena.is_right([](void* const*) {}));
  EXPECT_TRUE(arena.is_right(writing(near_one, 1)));
  EXPECT_FALSE(arena.is_right(writing(1.01F, 1)));
  EXPECT_FALSE(arena.is_right(writing(1, near_one)));
  EXPECT_TRUE(Arena(kernel, arguments, writing(1, NAN), false).is_right(writing(1, -NAN)));
}

TEST(Confirmation, NeedsEverySessionAndAMargin) {
  EXPECT_TRUE((Confirmation{1, {0.9, 0.92, 0.99}}.holds()));
  EXPECT_FALSE((Confirmation{1, {0.9, 0.95, 0.99}}.holds()));
  EXPECT_FALSE((Confirmation{1, {0.5, 0.5, 1.01}}.holds()));
  EXPECT_FALSE((Confirmation{1, {0.98, 0.99, 0.99}}.holds()));
}

TEST(Tune, RestoresInPlaceArgumentsAndLeavesTheCallersAlone) {
  const bench::Source source = bench::parse_source(kAdvance);
  const Kernel& kernel = source.kernels[0];
  const bench::Inputs inputs = bench::draw_inputs(source, kernel);
  const bench::Inputs before = inputs.copy();

  struct Enough : std::exception {};
  const auto stop_at_three = [](const TuneProgress& progress) {
    if (progress.candidates == 3) throw Enough();
  };
  EXPECT_THROW(tune(kernel, inputs.arguments(), {}, {.budget_seconds = 1000, .progress = stop_at_three}), Enough);

  // However short the budget, an earlier plan is tried.
  const TuningRecord earlier =
      api::record_of(api::record_key(kernel, api::resolve({})), {.nests = {{"i", {.lanes = 2, .unroll = 8}}}}, {});
  const TuneResult result = tune(kernel, inputs.arguments(), {.plan = earlier}, {.budget_seconds = 0});
  EXPECT_EQ(std::pair(result.candidates, result.rejected), std::pair(1, 0));
  EXPECT_EQ(describe(result.record.state().entries.at(0).plan), result.choices);
  EXPECT_EQ(bench::first_unequal_array(inputs, before), std::nullopt);
}

TEST(Tune, RefusesWhatCannotBeTuned) {
  const Kernel kernel = parse(kAdvance)[0];
  std::int64_t id = 9;
  std::int64_t y = 0;
  const Arguments failing{{"ids", Array{&id, Type::I64, {1}}}, {"y", Array{&y, Type::I64, {1}}}};
  EXPECT_THROW(tune(kernel, failing), RunError);
  EXPECT_THAT([&] { tune(kernel, {{"ids", failing.at("ids")}}); }, ThrowsMessage<UsageError>(HasSubstr("'y'")));
  EXPECT_THAT([&] { tune(kernel, failing, {.deterministic = true}); },
              ThrowsMessage<UsageError>(HasSubstr("deterministic")));
  EXPECT_THAT([&] { tune(kernel, failing, {}, {.budget_seconds = NAN}); },
              ThrowsMessage<UsageError>(HasSubstr("budget")));
}

class TuneCommand : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    fs::current_path(folder_);
    std::ofstream("totals.loop") << kTotals;
    std::ofstream("advance.loop") << kAdvance;
  }

  void TearDown() override {
    fs::current_path(start_);
    fs::remove_all(folder_);
  }

  /// The status, and all that was printed.
  static std::pair<int, std::string> lanewise(std::vector<const char*> words) {
    words.insert(words.begin(), "lanewise");
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int status = cli::execute(static_cast<int>(words.size()), words.data());
    return {status, testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr()};
  }

  static auto says(int status, const std::string& part) { return testing::Pair(status, HasSubstr(part)); }

 private:
  fs::path start_ = fs::current_path();
  std::string folder_ = testing::TempDir() + "lanewise-XXXXXX";
};

TEST_F(TuneCommand, AddsToARecordThatOtherCommandsRead) {
  EXPECT_THAT(lanewise({"tune", "totals.loop", "-o", "plans.json", "--budget", "0"}),
              says(0, "totals: the default plan stays"));
  EXPECT_THAT(lanewise({"run", "advance.loop", "--plan", "plans.json"}),
              says(0, "note: kernel 'advance' gets the default plan: plans.json has no entry"));
  EXPECT_THAT(lanewise({"emit", "totals.loop", "--plan", "plans.json", "--target", "neon"}), says(0, "not for neon"));
  EXPECT_THAT(lanewise({"emit", "totals.loop", "--plan", "plans.json", "--deterministic"}), says(0, "does not apply"));
  EXPECT_THAT(lanewise({"tune", "advance.loop", "-o", "plans.json", "--budget", "0", "--json", "--arg", "n=9"}),
              says(0, R"("speedup": 1.0)"));
  for (const char* file : {"totals.loop", "advance.loop"})
    EXPECT_THAT(lanewise({"explain", file, "--plan", "plans.json"}), says(0, "[record]"));
}

TEST_F(TuneCommand, SaysWhatMatchesNothing) {
  const api::RecordKey key = api::record_key(parse(kTotals)[0], api::resolve({}));
  cli::add_to_record("plans.json", api::record_of(key, {.steps = {{"unroll", {"q"}}}}, {}));
  const auto note = says(0, "note: kernel 'totals': a part of its tuning record matches nothing: cannot unroll q");
  EXPECT_THAT(lanewise({"emit", "totals.loop", "--plan", "plans.json"}), note);
  EXPECT_THAT(lanewise({"emit", "totals.loop", "--plan", "plans.json", "--vectorize", "never"}),
              says(0, "was tuned with the options '', not '--vectorize never'"));
  EXPECT_THAT(lanewise({"tune", "totals.loop", "-o", "plans.json", "--budget", "0"}), note);
}

TEST_F(TuneCommand, NeverOverwritesWhatIsNoRecord) {
  EXPECT_THAT(lanewise({"tune", "totals.loop", "-o", "advance.loop"}), says(2, "advance.loop is not a tuning record"));
  EXPECT_EQ(fs::file_size("advance.loop"), std::strlen(kAdvance));
  EXPECT_THAT(lanewise({"tune", "totals.loop", "-o", "no/plans.json"}), says(2, "cannot write no/plans.json"));
  EXPECT_THAT(lanewise({"tune", "totals.loop"}), says(2, "-o RECORD"));
  EXPECT_THAT(lanewise({"run", "totals.loop", "--plan", "none.json"}), says(2, "cannot read none.json"));
}

TEST_F(TuneCommand, WritersAtOnceLoseNothing) {
  constexpr int kWriters = 8;
  {
    std::vector<std::jthread> writers;
    writers.reserve(kWriters);
    for (int i = 0; i < kWriters; ++i)
      writers.emplace_back([i] { cli::add_to_record("plans.json", api::record_of({std::to_string(i)}, {}, {})); });
  }
  EXPECT_EQ(cli::read_record("plans.json").state().entries.size(), kWriters);
}

}  // namespace
}  // namespace lanewise::tuning
