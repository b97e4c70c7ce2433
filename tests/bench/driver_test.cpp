// Baselines and reports, on made-up times.

#include <gmock/gmock.h>

#include "bench/driver/google.h"
#include "bench/driver/json.h"
#include "bench/driver/plot.h"
#include "bench/driver/table.h"

namespace lanewise::bench {
namespace {

using testing::AllOf;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

/// With the paces of the yardsticks: at 2, one takes twice as long.
Figure figure(double median_ns, double copy_pace = 1, double busy_pace = 1, double uncertainty = 0) {
  return {.name = "k",
          .file = "k.loop",
          .conditions = {"alpha", false, 1},
          .sizes = {{"n", 8}},
          .bytes = 4000,
          .median_ns = median_ns,
          .yardsticks = {{"copy", {50 * copy_pace, uncertainty}}, {"busy", {700 * busy_pace, uncertainty}}}};
}

Figure under(const Conditions& conditions, double median_ns = 100) {
  Figure changed = figure(median_ns);
  changed.conditions = conditions;
  return changed;
}

bool regressed(const Figure& now) { return judge(now, figure(100), 0.1).regressed(); }

Result result(const std::string& file, const std::string& variant) {
  Result made = {.figure = figure(100), .variant = variant, .timing = {100, 90, 0.05, 7}, .elements = 500};
  made.figure.file = file;
  return made;
}

TEST(Baseline, AllowsTheToleranceAndTheNoise) {
  EXPECT_FALSE(regressed(figure(20)));
  EXPECT_FALSE(regressed(figure(109)));
  EXPECT_TRUE(regressed(figure(111)));
  EXPECT_FALSE(regressed(figure(124, 1, 1, 0.05)));
  EXPECT_TRUE(regressed(figure(126, 1, 1, 0.05)));
}

TEST(Baseline, AllowsForTheMachinesPace) {
  EXPECT_FALSE(regressed(figure(150, 1.5, 1)));
  EXPECT_FALSE(regressed(figure(150, 1, 1.5)));
  EXPECT_TRUE(regressed(figure(300, 1.5, 1.5)));
  EXPECT_TRUE(regressed(figure(100, 0.6, 0.6)));

  Figure larger = figure(200, 2);
  larger.bytes *= 2;
  EXPECT_TRUE(regressed(larger)) << "a copy of other bytes says nothing of the pace";
}

TEST(Baseline, KeepsTheFiguresOfOtherVariantsAndCpus) {
  Baseline baseline = {"b.json", {figure(100), under({"alpha", true, 1}, 110), under({"beta", false, 1}, 120)}};
  baseline.update({figure(90)});
  const Baseline read = baseline_from_json(to_json(baseline), "b.json");
  EXPECT_EQ(to_json(read), to_json(baseline));
  ASSERT_EQ(read.figures.size(), 3U);
  EXPECT_EQ(read.find(figure(1))->median_ns, 90);
  EXPECT_EQ(read.find(under({"alpha", true, 1}))->median_ns, 110);
  EXPECT_EQ(read.find(under({"beta", false, 1}))->yardsticks.at("busy").ns, 700);
}

TEST(Baseline, RefusesOtherConditionsByName) {
  const Baseline baseline = {"b.json", {figure(100)}};
  const auto expect_refusal = [&](const Figure& now, const char* held, const char* wanted) {
    EXPECT_THAT([&] { baseline.find(now); }, ThrowsMessage<UsageError>(AllOf(HasSubstr(held), HasSubstr(wanted))));
  };
  expect_refusal(under({"alpha", true, 1}), "default variant", "deterministic variant");
  expect_refusal(under({"alpha", false, 4}), "1 thread", "4 threads");
  expect_refusal(under({"beta", false, 1}), "'alpha'", "'beta'");
  Figure other = figure(100);
  other.sizes["n"] = 9;
  expect_refusal(other, "n=8", "n=9");
  other.name = "new";
  EXPECT_EQ(baseline.find(other), nullptr);
}

TEST(Baseline, NeedsAFilesNameOnlyForNamesakes) {
  Figure moved = figure(200);
  moved.file = "moved.loop";
  EXPECT_EQ((Baseline{"b.json", {figure(100)}}.find(moved)->median_ns), 100);
  EXPECT_EQ((Baseline{"b.json", {moved, figure(100)}}.find(moved)->median_ns), 200);
}

TEST(Baseline, NamesWhatIsWrongWithAFile) {
  const std::string good = to_json(Baseline{"", {figure(100)}});
  const auto with = [&](const std::string& from, const std::string& to) {
    return std::string(good).replace(good.find(from), from.size(), to);
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {good.substr(0, 40), "line 3"},
      {"[]", "is not a baseline"},
      {to_json(std::vector<Result>()), "is not a baseline"},
      {std::string(100'000, '['), "nests too deeply"},
      {with("\"version\": 1", "\"version\": 2"), "version 2"},
      {with("100.0", "0"), "kernels[0].median_ns must be above 0"},
      {with("\"threads\": 1", "\"threads\": 2147483648"), "threads must be a positive integer"},
      {with("4000", "9223372036854775808"), "bytes must be an integer from 0"},
      {with("false", "3"), "deterministic must be true or false, not 3"},
      {with("\"ns\"", "\"ms\""), "yardsticks.busy.ns is missing"},
      {"{\"a\xff", "ill-formed UTF-8"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT([&] { baseline_from_json(text, "b.json"); },
                ThrowsMessage<UsageError>(AllOf(HasSubstr("b.json"), HasSubstr(message), Not(HasSubstr("\xff")))));
  }
}

TEST(Reports, TheTableHasRatesAndTheMeanRatio) {
  const Table table = {.kernels = {"k"}, .variants = {"default", "slow"}};
  EXPECT_THAT(table.row(result("k.loop", "default")), testing::ContainsRegex("100 ns +5.0% +40.0 +5 G +1.00x"));
  std::vector<Result> results(2, result("k.loop", "slow"));
  results[0].over_first = Ratio{2};
  results[1].over_first = Ratio{8};
  EXPECT_THAT(table.footing(results), HasSubstr("slow takes 4.000x the time of default"));
}

TEST(Reports, CsvKeepsNamesAsText) {
  EXPECT_THAT(to_csv({result("=a,\"b\"\n.loop", " @c")}, "n"),
              HasSubstr("\n\"k\",\"'=a,\"\"b\"\"\n.loop\",\"' @c\",false,1,\"n=8\",8,4000,500,100,"));
  const std::string csv = to_csv({result("k.loop", "default")}, {});
  EXPECT_EQ(std::ranges::count(csv, ','), 2 * std::ranges::count(csv.substr(0, csv.find('\n')), ','));
}

TEST(Reports, ThePlotKeepsNamesAsText) {
  for (const std::optional<std::string>& swept : {std::optional<std::string>(), std::optional<std::string>("n")}) {
    EXPECT_THAT(to_svg({result("k.loop", "<script>&\x01\xff")}, swept),
                AllOf(HasSubstr(">&#60;script&#62;&#38;?\uFFFD<"), HasSubstr("100 ns"), Not(HasSubstr("nan"))));
  }
}

TEST(Reports, TheSlowerRoofIsTheBound) {
  Result timed = result("k.loop", "default");
  const Table table = {.kernels = {"k"}, .variants = {"default"}};
  EXPECT_THAT(table.row(timed), HasSubstr("unknown"));
  EXPECT_THAT(to_json(std::vector{timed}), HasSubstr(R"("bound": null)"));
  EXPECT_EQ(roofline_to_svg({timed}), "");

  timed.roofline = Roofline{.flops = 900, .compute_ns = 80, .memory_ns = 20};
  EXPECT_THAT(table.row(timed), testing::ContainsRegex("9.0 +80% of compute"));
  EXPECT_THAT(to_csv({timed}, {}), testing::EndsWith(",900,compute,0.8\n"));
  timed.roofline->memory_ns = 90;
  EXPECT_THAT(to_json(std::vector{timed}),
              AllOf(HasSubstr(R"("bound": "memory")"), HasSubstr(R"("share_of_limit": 0.9)")));
  EXPECT_THAT(to_svg({timed}, {}), AllOf(HasSubstr("k: 90% of the memory limit"), Not(HasSubstr("nan"))));
}

TEST(GoogleBenchmark, RunsARepetitionForEachSample) {
  double total = 0;
  EXPECT_THAT(sample_with_google_benchmark({3, 4, [&] { return Nanoseconds(total += 400); }}),
              ElementsAre(DoubleEq(100), DoubleEq(200), DoubleEq(300)));
  EXPECT_THROW(sample_with_google_benchmark({3, 4, []() -> Nanoseconds { throw RunError("failed"); }}), RunError);
  EXPECT_THAT(sample_with_google_benchmark({1, 1, [] { return Nanoseconds(5); }}), ElementsAre(DoubleEq(5)));
}

}  // namespace
}  // namespace lanewise::bench
