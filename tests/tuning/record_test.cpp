// Tuning records, and what their choices do to a plan.

#include "api/record.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "api/compile.h"
#include "jit/cpu.h"

namespace lanewise {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

constexpr const char* kRows = R"(kernel rows(in x: f32[64, 512], out sums: f32[64], out z: f32[800]) {
  for i < 64 {
    for j < 512 { s = reduce_sum(x[i, j]) }
    sums[i] = s
  }
  for k < 800 { z[k] = x[k * k % 32768] }
})";

const Kernel& rows() {
  static const Kernel kKernel = parse(kRows)[0];
  return kKernel;
}

/// Version 1 as it was first written, with the digest of `kRows`. Every release must go on reading this.
std::string record_text(std::string_view plan, std::string_view cpu = jit::host_cpu().name, int threads = 1) {
  return fmt::format(R"({{"format": "lanewise tuning record", "version": 1, "owner": "me", "kernels": [
      {{"name": "rows", "digest": "174e738afeaa2439", "cpu": "{}", "target": "avx2", "threads": {}, "options": "",
        "plan": {}, "sizes": {{}}, "default_ns": 9, "tuned_ns": 7, "lanewise": "0.1.0", "remark": "mine"}}]}})",
                     cpu, threads, plan);
}

Options with_plan(std::string_view plan) {
  return {.target = Target::Avx2, .threads = 1, .plan = TuningRecord::from_json(record_text(plan))};
}

Options with_nest(std::string_view choices) {
  return with_plan(fmt::format(R"({{"nests": [{{"loops": "i,j", {}}}]}})", choices));
}

std::vector<codegen::LoopReport> loops_of(const Options& options) {
  return api::generate(rows(), api::resolve(options)).report.loops;
}

TEST(Record, IsKeyedByContentCpuAndTarget) {
  Options options = with_plan("{}");
  EXPECT_TRUE(is_tuned(rows(), options)) << api::record_key(rows(), api::resolve(options)).kernel;
  std::string text = kRows;
  EXPECT_TRUE(is_tuned(parse("# moved\n\n" + text, "other.loop")[0], options));
  EXPECT_FALSE(is_tuned(parse(text.replace(text.find("k * k"), 5, "k + k"))[0], options));
  EXPECT_FALSE(is_tuned(rows(), {.target = Target::Sse42, .plan = options.plan}));
  EXPECT_FALSE(is_tuned(rows(), {.target = Target::Avx2, .deterministic = true, .plan = options.plan}));
  options.plan = TuningRecord::from_json(record_text("{}", "pentium"));
  EXPECT_FALSE(is_tuned(rows(), options));
}

TEST(Record, GivesThePlanForTheNearestNumberOfThreads) {
  Options options = with_nest(R"("lanes": 4)");
  options.plan = options.plan.merged(TuningRecord::from_json(record_text("{}", jit::host_cpu().name, 16)));
  for (const auto& [threads, lanes] : {std::pair{1, 4}, {2, 4}, {8, 8}, {64, 8}}) {
    options.threads = threads;
    EXPECT_EQ(loops_of(options)[0].lanes, lanes) << threads;
  }
}

TEST(Record, LosesNothingButTheEntryThatIsReplaced) {
  const TuningRecord old = TuningRecord::from_json(record_text(R"({"future": [1]})", "pentium"))
                               .merged(with_plan(R"({"gather": "hardware"})").plan);
  const std::string text = old.merged(with_plan(R"({"disable": ["tile"]})").plan).to_json();
  EXPECT_THAT(text, AllOf(HasSubstr("pentium"), HasSubstr("future"), HasSubstr("owner"), HasSubstr("mine"),
                          HasSubstr("tile"), Not(HasSubstr("hardware"))));
  EXPECT_EQ(TuningRecord::from_json(text).to_json(), text);
}

TEST(Record, KeepsEveryChoiceThroughItsText) {
  const heuristics::Overrides plan{{"tile", "fuse"},
                                   heuristics::Gather::Lanes,
                                   {{"i,j#2", {heuristics::Dimension::SecondOuter, 16, 2, 0.0625}}},
                                   {ir::Step{"split", {"j.1"}}.with("by", 8), {"reorder", {"j.1.block", "i"}}}};
  const api::RecordKey key{"0123", "cpu", "avx2", 3, "--contract"};
  const TuningRecord read = TuningRecord::from_json(api::record_of(key, plan, {}).to_json());
  EXPECT_EQ(read.state().entries.at(0).key, key);
  EXPECT_EQ(read.state().entries.at(0).plan, plan);
}

TEST(Record, NamesThePlaceOfAFault) {
  const auto nest = [](const std::string& choices) {
    return record_text(R"({"nests": [{"loops": "i", )" + choices + "}]}");
  };
  const std::pair<std::string, const char*> cases[] = {
      {"", "plans.json is not a tuning record: parse error at line 1"},
      {"[1]", "it lacks \"format\""},
      {"1e999", "is not a tuning record"},
      {std::string(9999, '['), "nests too deeply"},
      {R"({"format": "lanewise tuning record", "version": 3})", "of version 3"},
      {R"({"format": "lanewise tuning record", "version": 1})", "plans.json: .kernels is missing"},
      {record_text("{}", "cpu", 0), ".kernels[0].threads must be a positive integer, not 0"},
      {record_text("7"), ".plan must be an object"},
      {record_text(R"({"disable": [3]})"), ".plan.disable[0] must be a string"},
      {record_text(R"({"steps": ["splat i"]})"),
       ".plan.steps[0] must be a step of a schedule (there is no step 'splat'"},
      {record_text(R"({"steps": ["hoist; forward_stores"]})"), ".plan.steps[0] must be one step"},
      {nest(R"("lanes": 12)"), ".plan.nests[0].lanes must be a power of two from 2 to 64, not 12"},
      {nest(R"("lanes": 18446744073709551615)"), "lanes must be a power of two"},
      {nest(R"("unroll": -2)"), "unroll must be a power of two"},
      {nest(R"("grain": 0)"), "grain must be from 1/1024 to 1024"},
      {nest(R"("dimension": "up")"), R"(must be one of "scalar", "inner")"},
  };
  for (const auto& fault : cases) {
    EXPECT_THAT([&] { TuningRecord::from_json(fault.first, "plans.json"); },
                ThrowsMessage<UsageError>(HasSubstr(fault.second)));
  }
}

TEST(Overrides, ReachTheirOwnNestOnly) {
  const auto loops = loops_of(with_nest(R"("lanes": 16, "unroll": 2)"));
  EXPECT_EQ(std::pair(loops.front().lanes, loops.front().unroll), std::pair(16, 2));
  EXPECT_THAT(loops.front().reason, HasSubstr("from the tuning record"));
  EXPECT_THAT(loops.back().reason, Not(HasSubstr("record")));
  EXPECT_EQ(loops_of(with_nest(R"("dimension": "scalar")"))[0].lanes, 1);
  EXPECT_EQ(loops_of(with_nest(R"("dimension": "outer")"))[0].vector_variable, "i");
  EXPECT_TRUE(loops_of(with_nest(R"("grain": 0.01)"))[0].parallel);
  EXPECT_FALSE(loops_of(with_nest(R"("grain": 100)"))[0].parallel);
}

TEST(Overrides, ChooseTheGather) {
  const auto cpp = [](std::string_view gather) {
    return emit(
        rows(), Format::Cpp,
        with_plan(fmt::format(R"({{"gather": "{}", "nests": [{{"loops": "k", "dimension": "inner"}}]}})", gather)));
  };
  EXPECT_THAT(cpp("hardware"), HasSubstr("gather("));
  EXPECT_THAT(cpp("lanes"), HasSubstr("load_lanes("));
}

TEST(Overrides, YieldToWhatIsLegalAndToOptions) {
  EXPECT_EQ(loops_of(with_nest(R"("lanes": 64, "unroll": 8)"))[0].unroll, 1);
  EXPECT_EQ(loops_of(with_nest(R"("dimension": "second_outer")"))[0].vector_variable, "j");
  Options options = with_nest(R"("dimension": "outer", "lanes": 16)");
  options.vectorize = Vectorize::Never;
  EXPECT_EQ(loops_of(options)[0].lanes, 1);
}

TEST(Overrides, ThatNoLongerApplyChangeNothing) {
  const Options stale = with_plan(R"({"disable": ["gone", "normalize"], "nests": [{"loops": "a,b", "lanes": 2}]})");
  EXPECT_EQ(emit(rows(), Format::Cpp, stale), emit(rows(), Format::Cpp, {.target = Target::Avx2}));
}

TEST(Record, HasVersion2OnlyWithSteps) {
  EXPECT_THAT(with_nest(R"("lanes": 4)").plan.to_json(), HasSubstr(R"("version": 1)"));
  EXPECT_THAT(with_plan(R"({"steps": ["hoist"]})").plan.to_json(), HasSubstr(R"("version": 2)"));
}

TEST(Record, IsForOneGivenSchedule) { EXPECT_FALSE(is_tuned(rows().with_schedule("split j by 64"), with_plan("{}"))); }

TEST(Steps, AreFollowedAndCompleted) {
  const Options options = with_plan(R"({"steps": ["split j by 64", "vectorize j lanes 4 unroll 2"]})");
  EXPECT_THAT(emit(rows(), Format::Schedule, options),
              AllOf(HasSubstr("split j by 64"), HasSubstr("vectorize j lanes 4 unroll 2"), HasSubstr(" k")));
  EXPECT_THAT(explain(rows(), options), Not(HasSubstr("matches nothing")));
}

TEST(Steps, HoldOnlyUnderTheOptionsThatChoseThem) {
  Options options = with_plan(R"({"steps": ["scalar j"]})");
  options.contract = true;
  options.bounds = Bounds::Trusted;
  EXPECT_TRUE(is_tuned(rows(), options));
  options.disable = {"unroll"};
  EXPECT_FALSE(is_tuned(rows(), options));
}

TEST(Steps, ThatMatchNothingAreLeftOutAndReported) {
  const Options stale = with_plan(R"({"steps": ["split q by 8", "reorder j, i", "vectorize z", "vectorize j lanes 4"],
                                      "disable": ["gone"], "nests": [{"loops": "a,b", "lanes": 2}]})");
  EXPECT_EQ(loops_of(stale)[0].lanes, 4);
  for (const char* part : {"cannot split q by 8: there is no loop 'q'", "cannot reorder j, i: ", "cannot vectorize z: ",
                           "there is no optimization gone", "there is no nest a,b"})
    EXPECT_THAT(explain(rows(), stale), HasSubstr(std::string("matches nothing: ") + part));
}

TEST(Overrides, EnterTheCacheKey) {
  std::set<std::string> keys;
  const std::vector<Options> all = {
      with_plan("{}"),
      with_plan(R"({"gather": "hardware"})"),
      with_plan(R"({"disable": ["tile"]})"),
      with_plan(R"({"steps": ["split j by 64"]})"),
      with_nest(R"("lanes": 4)"),
      with_nest(R"("unroll": 4)"),
      with_nest(R"("grain": 4)"),
      with_nest(R"("dimension": "scalar")"),
  };
  for (const Options& options : all) keys.insert(api::cache_key(api::for_kernel(api::resolve(options), rows())));
  EXPECT_EQ(keys.size(), all.size());
}

}  // namespace
}  // namespace lanewise
