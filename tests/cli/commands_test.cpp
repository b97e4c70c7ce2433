// The programs, run as a user runs them.

#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "bench/suite/process.h"
#include "cli/npy.h"

namespace lanewise::bench {

void PrintTo(const Finished& finished, std::ostream* stream) {
  *stream << "status " << finished.status << ", output:\n" << finished.output << "\nerrors:\n" << finished.errors;
}

}  // namespace lanewise::bench

namespace lanewise::cli {
namespace {

namespace fs = std::filesystem;
using bench::Finished;
using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kRamp = R"(# input n = 3
kernel ramp(size n, step: f32, out y: f32[2, n]) {
  for i < 2 * n { y[i] = f32(i) * step }
}
)";

constexpr const char* kTwice = R"(kernel twice(size rows, size cols, inout x: f32[rows, cols]) {
  for i < rows, j < cols { x[i, j] = x[i, j] * 2.0 }
}
)";

constexpr const char* kFailing = R"(# input ids = 9
kernel failing(in ids: i64[1], out y: i64[1]) {
  y[0] = index(ids[0], 4)
}
)";

auto prints(const testing::Matcher<const std::string&>& output) { return FieldsAre(0, output, ""); }

auto fails(int status, const std::string& message) { return FieldsAre(status, "", HasSubstr(message)); }

/// Each test works in an empty folder of its own.
class Commands : public testing::Test {
 protected:
  void SetUp() override {
    std::string folder = testing::TempDir() + "lanewise-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    folder_ = folder;
    fs::current_path(folder_);
    std::ofstream("ramp.loop") << kRamp;
    std::ofstream("both.loop") << kRamp << kTwice;
    std::ofstream("failing.loop") << kFailing;
  }

  void TearDown() override {
    fs::current_path(start_);
    if (!folder_.empty()) fs::remove_all(folder_);
  }

  static Finished program(const std::string& name, const std::string& arguments) {
    std::vector<std::string> command = {LANEWISE_BIN_DIR "/" + name};
    std::istringstream words(arguments);
    for (std::string word; words >> word;) command.push_back(word);
    return bench::run_process(command);
  }

  static Finished lanewise(const std::string& arguments) { return program("lanewise", arguments); }

  static std::string content(const fs::path& file) {
    return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
  }

 private:
  fs::path start_ = fs::current_path();
  fs::path folder_;
};

TEST_F(Commands, HelpAndVersion) {
  EXPECT_THAT(lanewise("--version"), prints("lanewise " + std::string(version()) + "\n"));
  EXPECT_THAT(lanewise("--help"), prints(HasSubstr("explain")));
  EXPECT_THAT(lanewise("run --help"), prints(HasSubstr("--non-contiguous-limit")));
  EXPECT_THAT(lanewise(""), fails(2, "Usage"));
}

TEST_F(Commands, RunSummarizesTheOutputs) {
  EXPECT_THAT(lanewise("run --arg step=0.5 ramp.loop"), prints("y: f32[2, 3] = [0, 0.5, 1, 1.5, 2, 2.5]\n"));
  EXPECT_THAT(lanewise("run ramp.loop --arg step=-1 --arg n=50"), prints(HasSubstr("min -99, max -0, mean -49.5")));
}

TEST_F(Commands, RunReadsAndWritesArrays) {
  EXPECT_THAT(lanewise("run ramp.loop --arg step=1 --save y=y.npy"), prints(""));
  EXPECT_THAT(content("y.npy"), HasSubstr("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }"));
  EXPECT_EQ(fs::file_size("y.npy"), 128U + 24U);
  EXPECT_THAT(lanewise("run both.loop --kernel twice --arg x=y.npy --save x=y.npy"), prints(""));
  EXPECT_EQ(std::get<double>(read_npy("y.npy", Type::F32).at(5)), 10);
}

TEST_F(Commands, WarnOfALoopThatNeedsOrder) {
  std::ofstream("count.loop") << "kernel count(out y: i64[4]) {\n y[0] = 1\n for 1 <= i < 4 { y[i] = y[i - 1] + 1 }\n}";
  const auto warning =
      HasSubstr("lanewise: warning: count.loop: kernel 'count', line 3: the loop over 'i' needs 'in order'");
  EXPECT_THAT(lanewise("run count.loop"), FieldsAre(0, "y: i64[4] = [1, 2, 3, 4]\n", warning));
  EXPECT_THAT(lanewise("emit count.loop --format header"), FieldsAre(0, HasSubstr("count("), warning));
  EXPECT_THAT(lanewise("explain count.loop"), FieldsAre(0, HasSubstr("count"), warning));
}

TEST_F(Commands, RunChecksForRaces) {
  std::ofstream("bump.loop") << "kernel bump(step: i64, out y: i64[2]) {\n for i < 2 {\n y[i * step] = 1\n"
                                " y[i * step] += 1\n }\n}";
  EXPECT_THAT(lanewise("run bump.loop --check --arg step=1"), prints("y: i64[2] = [2, 2]\n"));
  EXPECT_THAT(lanewise("run bump.loop --check --arg step=0"),
              fails(1, "line 3 writes element 0 of 'y', which line 4 adds to in an earlier iteration"));
  EXPECT_THAT(lanewise("run failing.loop --check"), fails(1, "index 9"));
}

TEST_F(Commands, BadUsageExitsWith2) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"frobnicate", "frobnicate"},
      {"run", "FILE"},
      {"run absent.loop", "cannot read absent.loop: No such file"},
      {"run .", "cannot read .: Is a directory"},
      {"run both.loop", "choose one with --kernel: ramp, twice"},
      {"run both.loop --kernel thrice", "no kernel 'thrice'; the choices are: ramp, twice"},
      {"run ramp.loop --arg step", "NAME=VALUE"},
      {"run ramp.loop --arg stride=1", "no parameter 'stride'"},
      {"run ramp.loop --arg step=fast", "--arg step: it needs a number of type f32"},
      {"run ramp.loop --arg n=1 --arg n=2", "--arg n: it is given twice"},
      {"run ramp.loop --arg y=3", "--arg y: it is a buffer"},
      {"run ramp.loop --arg y=ramp.loop", "cannot read ramp.loop: it is not a .npy file"},
      {"run ramp.loop --save n=n.npy", "--save n: it is not a buffer"},
      {"run ramp.loop --save y=absent/y.npy", "cannot write absent/y.npy"},
      {"run ramp.loop --target vax", "'vax' is not one of native, sse4.2, avx2, avx512"},
      {"run ramp.loop --threads -3", "-3"},
      {"run ramp.loop --disable magic", "no optimization 'magic'; the choices are"},
      {"emit ramp.loop --after magic", "no pass 'magic'; the choices are"},
      {"emit ramp.loop --after magic --format asm", "only with --format ir"},
      {"bench ramp.loop --arg m=1", "--arg m"},
      {"bench ramp.loop --vs fast", "--vs fast: there is no option '--fast'; the choices are: target, threads"},
      {"bench ramp.loop --vs target=vax", "'vax' is not one of"},
      {"bench ramp.loop --vs threads=-1", "--vs threads=-1"},
      {"bench ramp.loop --vs absent.loop", "cannot read absent.loop"},
      {"bench both.loop --vs ramp.loop", "--vs ramp.loop: it has no kernel 'twice'"},
      {"bench ramp.loop --sweep step=1,2", "--sweep step: no kernel has such a size"},
      {"bench ramp.loop --sweep n=8..2", "ends below its start"},
      {"bench ramp.loop --sweep n=1,,2", "'' is not a size"},
      {"bench ramp.loop --sweep n=1 --arg n=2", "--arg gives it too"},
      {"bench ramp.loop --json --csv", "choose one"},
      {"bench ramp.loop --time 0", "--time"},
      {"bench ramp.loop --plot ramp.loop", "must end in .svg"},
      {"bench ramp.loop --baseline absent.json", "cannot read absent.json"},
      {"bench ramp.loop --save-baseline both.loop", "both.loop is not a baseline"},
      {"bench ramp.loop --save-baseline -", "needs a file"},
      {"bench ramp.loop --save-baseline .", "cannot write .: it is a folder"},
      {"bench ramp.loop --plot absent/p.svg", "cannot write absent/p.svg"},
      {"bench ramp.loop --vs threads=1,2", "as in --vs threads=2"},
      {"bench ramp.loop --vs target=avx2,sse4.2", "as in --vs target=sse4.2"},
      {"bench ramp.loop --vs threads=1,fast", "there is no option '--fast'"},
      {"bench ramp.loop --save-baseline p.svg --plot ./p.svg", "it is the baseline"},
      {"run ramp.loop --save y=y.npy --save y=./y.npy", "y.npy is named twice"},
      {"bench ramp.loop --vs plans.json", "write --vs plan=plans.json"},
      {"run ramp.loop --plan /dev/zero", "it is over 64 MiB"},
      {"bench ramp.loop --save-baseline absent/b.json", "cannot write absent/b.json"},
      {"bench ramp.loop --save-baseline b.json --vs contract", "--vs must change deterministic or threads"},
  };
  for (const auto& [arguments, message] : cases) EXPECT_THAT(lanewise(arguments), fails(2, message)) << arguments;
}

TEST_F(Commands, ASourceErrorShowsItsPlaceAndLine) {
  std::ofstream("bad.loop") << "kernel k(out y: f32[1]) {\n  y[0] = oops\n}\n";
  for (const std::string command : {"run", "emit", "explain", "bench"}) {
    EXPECT_THAT(lanewise(command + " bad.loop"),
                FieldsAre(2, "", AllOf(testing::StartsWith("bad.loop:2:10: error:"), HasSubstr("  y[0] = oops\n"))));
  }
}

TEST_F(Commands, AFailedRunExitsWith1AndLeavesFilesAlone) {
  std::ofstream("y.npy") << "precious";
  EXPECT_THAT(lanewise("run failing.loop --save y=y.npy"),
              FieldsAre(1, "", AllOf(HasSubstr("kernel 'failing', line 3"), HasSubstr("9"))));
  EXPECT_EQ(content("y.npy"), "precious");
  EXPECT_THAT(lanewise("run ramp.loop --save y=y.npy --save y=absent/y.npy"), fails(2, "cannot write absent/y.npy"));
  EXPECT_EQ(content("y.npy"), "precious");
  EXPECT_THAT(lanewise("run ramp.loop --arg n=281474976710656"), fails(1, "over 2^48"));
  EXPECT_THAT(lanewise("run ramp.loop --arg n=-1"), fails(1, "size 'n' is -1"));
}

TEST_F(Commands, EmitPrintsEachStage) {
  EXPECT_THAT(lanewise("emit ramp.loop"), prints(HasSubstr("#include \"vec/kernel.h\"")));
  EXPECT_THAT(lanewise("emit both.loop --format ir"),
              prints(AllOf(HasSubstr("kernel ramp("), HasSubstr("kernel twice("))));
  EXPECT_THAT(lanewise("emit ramp.loop --after " + std::string(pass_names().front())),
              prints(HasSubstr("kernel ramp(")));
  EXPECT_THAT(lanewise("emit ramp.loop --format llvm --target sse4.2"), prints(HasSubstr("x float>")));
  EXPECT_THAT(lanewise("emit ramp.loop --format asm --target avx512"), prints(HasSubstr("zmm")));
}

TEST_F(Commands, EmitReplacesAFileThroughALinkAndLeavesNoOther) {
  fs::create_directory("out");
  std::ofstream("out/real.cpp") << "old";
  fs::create_symlink("out/real.cpp", "link.cpp");
  EXPECT_THAT(lanewise("emit ramp.loop -o link.cpp"), prints(""));
  EXPECT_EQ(content("out/real.cpp"), lanewise("emit ramp.loop").output);
  EXPECT_TRUE(fs::is_symlink("link.cpp"));
  EXPECT_EQ(std::distance(fs::directory_iterator("out"), {}), 1);
}

TEST_F(Commands, OutputToARedirectedStreamKeepsWhatIsThere) {
  std::ofstream("log") << "before\n";
  const char* script = R"({ "$0" emit ramp.loop -o /dev/stdout && echo after; } >> log)";
  EXPECT_THAT(bench::run_process({"/bin/sh", "-c", script, LANEWISE_BIN_DIR "/lanewise"}), prints(""));
  EXPECT_EQ(content("log"), "before\n" + lanewise("emit ramp.loop").output + "after\n");
}

TEST_F(Commands, HelpThatCannotBeWrittenIsAnError) {
  EXPECT_THAT(bench::run_process({"/bin/sh", "-c", R"("$0" --help > /dev/full)", LANEWISE_BIN_DIR "/lanewise"}),
              fails(2, "cannot write to the standard output"));
}

TEST_F(Commands, AnOddFileNameStaysText) {
  const std::string name = "=a,\"<odd>\n#error odd\\";
  std::ofstream(name) << kRamp;
  const auto with_it = [&](std::vector<std::string> command) {
    command.insert(command.begin(), LANEWISE_BIN_DIR "/lanewise");
    command.push_back(name);
    return bench::run_process(command);
  };
  for (const char* format : {"cpp", "header", "source", "benchmark"}) {
    EXPECT_THAT(with_it({"emit", "--format", format}), prints(Not(HasSubstr("\n#error odd")))) << format;
  }
  EXPECT_THAT(with_it({"explain", "--html"}), prints(Not(HasSubstr("<odd>"))));
  EXPECT_THAT(with_it({"bench", "--time", "0.001", "--csv", "--plot", "p.svg", "ramp.loop"}),
              prints(HasSubstr(",\"'=a,\"\"<odd>\n#error odd\\\",")));
  EXPECT_THAT(content("p.svg"), AllOf(HasSubstr("</svg>"), Not(HasSubstr("<odd>"))));
}

TEST_F(Commands, ATargetThatTheCpuLacksIsNotRun) {
#ifdef __aarch64__
  const std::string options = " ramp.loop --target avx2";
#else
  const std::string options = " ramp.loop --target neon";
#endif
  for (const std::string command : {"run", "bench", "tune -o plans.json"}) {
    EXPECT_THAT(lanewise(command + options), fails(2, "cannot run code for the target")) << command;
  }
}

TEST_F(Commands, ExplainGivesLanesAndRules) {
  const auto first_loop = [](const std::string& options) {
    const auto document = nlohmann::json::parse(lanewise("explain both.loop --json --target avx2 " + options).output);
    EXPECT_EQ(document.at("version"), 1);
    EXPECT_EQ(document.at("kernels").at(1).at("name"), "twice");
    const auto loop = document.at("kernels").at(1).at("loops").at(0);
    return loop.at("line").dump() + " " + loop.at("lanes").dump() + " " + loop.at("rule").dump();
  };
  EXPECT_EQ(first_loop(""), "6 8 null");
  EXPECT_EQ(first_loop("--vectorize never"), "6 1 \"disabled\"");
  EXPECT_THAT(lanewise("explain both.loop --kernel twice"), prints(AllOf(HasSubstr("lanes"), Not(HasSubstr("ramp")))));
}

TEST_F(Commands, AnUnknownCommandIsNamed) {
  EXPECT_THAT(lanewise("compile ramp.loop"), FieldsAre(2, "", HasSubstr("no command 'compile'; use run")));
}

TEST_F(Commands, BenchGoesOnAfterAFailure) {
  const Finished bench = lanewise("bench failing.loop ramp.loop --json --no-cache --arg n=1000 --time 0.001");
  EXPECT_EQ(bench.status, 1);
  EXPECT_THAT(bench.errors, HasSubstr("kernel 'failing'"));
  const auto kernels = nlohmann::json::parse(bench.output).at("kernels");
  ASSERT_EQ(kernels.size(), 1U);
  EXPECT_EQ(kernels[0].at("name"), "ramp");
  EXPECT_EQ(kernels[0].at("cached"), false);
  EXPECT_GT(kernels[0].at("compile_ms").get<double>(), 0);
  EXPECT_NEAR(kernels[0].at("gb_per_second").get<double>() * kernels[0].at("median_ns").get<double>(), 8000, 1e-6);
  EXPECT_THAT(lanewise("bench ramp.loop --time 0.001"), prints(AllOf(HasSubstr("GB/s"), HasSubstr("(cached)"))));
}

TEST_F(Commands, BenchGivesTheRooflineOfEachNest) {
  std::ofstream("two.loop") << R"(kernel two(in x: f32[9000], out y: f32[64]) { local t: f32[64]
    for i < 64 { t[i] = x[i] * 2.0 }
    for i < 64 { y[i] = fma(t[63 - i], x[i], 1.0) }
  })";
  std::string seen;
  const auto document = nlohmann::json::parse(lanewise("bench two.loop --nests --cold --time 0.001 --json").output);
  for (const auto& entry : document.at("kernels")) {
    for (const char* key : {"name", "flops", "bytes"}) seen += entry.at(key).dump() + " ";
    EXPECT_GT(entry.at("share_of_limit").get<double>(), 0);
  }
  EXPECT_EQ(seen, R"("two" 192.0 512 "two:2" 64.0 512 "two:3" 128.0 768 )");
  EXPECT_THAT(lanewise("bench two.loop --cold --save-baseline b.json"), fails(2, "--cold cannot be used"));

  EXPECT_THAT(lanewise("explain two.loop --html"), prints(HasSubstr("operations per byte")));
  EXPECT_THAT(lanewise("explain two.loop --html --no-run"), prints(Not(HasSubstr("<svg"))));
  std::ofstream("long.loop") << "kernel k(out y: i64[8]) { for i < 1000000000000 in order { y[i % 8] = i } }";
  EXPECT_THAT(lanewise("explain long.loop --html"), prints(HasSubstr("Not timed: it is too large")));
  EXPECT_THAT(lanewise("explain failing.loop --html"), prints(HasSubstr("Not timed: kernel &#39;failing&#39;")));
}

TEST_F(Commands, BenchSweepsVariantsSideBySide) {
  std::ofstream("flat.loop") << "kernel flat(size n, step: f32, out y: f32[2, n]) { for i < 2 * n { y[i] = step } }";
  const Finished bench = lanewise(
      "bench ramp.loop --threads 1 --vs deterministic,threads=2 --vs flat.loop --sweep n=2..5 --time 0.001 --json "
      "--plot p.svg");
  std::string seen;
  for (const auto& entry : nlohmann::json::parse(bench.output).value("kernels", nlohmann::json())) {
    for (const char* key : {"name", "deterministic", "threads", "elements"}) seen += entry.at(key).dump() + " ";
    seen += entry.contains("difference") ? "differs\n" : entry.contains("over_first") ? "agrees\n" : "first\n";
  }
  std::string expected;
  for (const std::string elements : {"4", "8", "10"}) {
    expected += "\"ramp\" false 1 " + elements + " first\n";
    expected += "\"ramp\" true 2 " + elements + " agrees\n";
    expected += "\"flat\" false 1 " + elements + " differs\n";
  }
  EXPECT_EQ(seen, expected);
  EXPECT_THAT(content("p.svg"), HasSubstr(">flat.loop<"));
}

TEST_F(Commands, BenchTimesAKernelThatSpoilsItsOwnIndices) {
  std::ofstream("spoil.loop")
      << R"(kernel spoil(inout ids: i64[64], in table: f32[8], out hits: i64[1], out y: f32[64]) {
    for i < 64 { y[i] = table[ids[i]]; ids[i] = ids[i] + 8; hits[0] += 1 }
    check hits[0] == 64
  })";
  EXPECT_THAT(lanewise("run spoil.loop --save ids=spoilt.npy"), prints(""));
  EXPECT_THAT(lanewise("run spoil.loop --arg ids=spoilt.npy"), fails(1, "table"));
  EXPECT_THAT(lanewise("bench spoil.loop --vs vectorize=never --time 0.001 --csv"),
              prints(HasSubstr("vectorize=never")));
}

TEST_F(Commands, BenchKeepsABaselineForEachVariant) {
  const std::string bench = "bench ramp.loop --threads 1 --time 0.001 ";
  ASSERT_EQ(lanewise(bench + "--save-baseline b.json").status, 0);
  EXPECT_THAT(lanewise(bench + "--baseline b.json --deterministic"), fails(2, "not for the deterministic variant"));
  EXPECT_THAT(lanewise("bench failing.loop --baseline b.json"), fails(2, "none of these kernels"));
  ASSERT_EQ(lanewise(bench + "--save-baseline b.json --deterministic").status, 0);

  // Times that no run can come near, on either side.
  auto baseline = nlohmann::json::parse(content("b.json"));
  ASSERT_EQ(baseline.at("kernels").size(), 2U);
  for (auto& entry : baseline.at("kernels")) entry["median_ns"] = entry.at("deterministic") == true ? 1e-12 : 1e15;
  std::ofstream("b.json") << baseline;
  EXPECT_THAT(lanewise(bench + "--baseline b.json --vectorize never"), prints(HasSubstr(" ok")));
  EXPECT_THAT(lanewise(bench + "--baseline b.json --save-baseline b.json --deterministic"),
              FieldsAre(1, HasSubstr("REGRESSED"), HasSubstr("regression: kernel 'ramp'")));
  EXPECT_EQ(content("b.json"), baseline.dump());
}

TEST_F(Commands, BenchSaysThatAToleranceNeedsABaseline) {
  EXPECT_THAT(lanewise("bench ramp.loop --time 0.001 --tolerance 0.5"),
              FieldsAre(0, HasSubstr("ramp"), "lanewise: note: --tolerance has no effect without --baseline\n"));
}

TEST_F(Commands, BenchAndTuneKeepTheirResultsPastBadInputs) {
  std::ofstream("hint.loop") << "# input x in 3 1\nkernel hint(inout x: f32[1]) {}";
  std::ofstream("flag.loop") << "kernel flag(n: bool, out y: bool[1]) { y[0] = n }";
  for (const std::string command : {"bench --time 0.001", "tune -o plans.json --budget 0"}) {
    EXPECT_THAT(lanewise(command + " hint.loop flag.loop ramp.loop --arg n=7 --json"),
                FieldsAre(2, HasSubstr(R"("name": "ramp")"), AllOf(HasSubstr("hint.loop:1:1"), HasSubstr("'n'"))));
  }
}

TEST_F(Commands, TuneRefusesOptionsBeforeItStarts) {
  for (const std::string option : {"--deterministic", "--budget -1"}) {
    EXPECT_THAT(lanewise("tune both.loop -o plans.json " + option), FieldsAre(2, "", Not(HasSubstr("tuning "))));
  }
}

TEST_F(Commands, BenchSaysWhenAVariantLosesItsPlan) {
  ASSERT_EQ(lanewise("tune ramp.loop -o plans.json --budget 0").status, 0);
  EXPECT_THAT(lanewise("bench ramp.loop --time 0.001 --plan plans.json --vs deterministic").errors,
              HasSubstr("gets the default plan"));
}

TEST_F(Commands, BenchTellsKernelsOfOneNameApart) {
  const std::string options = " --kernel ramp --time 0.001 --save-baseline b.json";
  const auto files_saved = [] {
    std::string files;
    const auto baseline = nlohmann::json::parse(content("b.json"));
    for (const auto& entry : baseline.at("kernels")) files += entry.at("file").get<std::string>() + " ";
    return files;
  };
  EXPECT_THAT(lanewise("bench ramp.loop both.loop" + options),
              prints(AllOf(HasSubstr("ramp.loop:ramp"), HasSubstr("both.loop:ramp"))));
  lanewise("bench ramp.loop ./ramp.loop" + options);
  EXPECT_EQ(files_saved(), "./ramp.loop both.loop ");
  fs::rename("both.loop", "moved.loop");
  lanewise("bench moved.loop" + options);
  EXPECT_EQ(files_saved(), "./ramp.loop moved.loop ");
}

TEST_F(Commands, BenchKeepsAFigureThatWasSavedFromAnotherFolder) {
  for (const std::string place : {"one", "two"}) {
    fs::create_directory(place);
    fs::copy("ramp.loop", place);
    const char* script = R"(cd "$1" && "$0" bench ramp.loop --time 0.001 --save-baseline ../b.json)";
    bench::run_process({"/bin/sh", "-c", script, fs::path(LANEWISE_BIN_DIR) / "lanewise", place});
  }
  lanewise("bench one/ramp.loop --time 0.001 --save-baseline b.json");
  const auto figures = nlohmann::json::parse(content("b.json")).at("kernels");
  ASSERT_EQ(figures.size(), 2U);
  EXPECT_EQ(figures[0].at("path"), "one/ramp.loop");
  EXPECT_EQ(figures[1].at("path"), "two/ramp.loop");
}

TEST_F(Commands, BenchesThatSaveAtOnceLoseNothing) {
  std::vector<std::jthread> runs;
  for (const std::string n : {"1", "2", "3", "4", "5", "1e1"}) {
    runs.emplace_back([n] { lanewise("bench ramp.loop --time 0.001 --save-baseline b.json --sweep n=" + n); });
  }
  runs.clear();
  EXPECT_EQ(nlohmann::json::parse(content("b.json")).at("kernels").size(), 6U);
}

TEST_F(Commands, TheSuiteGivesRatiosAndCountsFailures) {
  EXPECT_THAT(program("lanewise-bench", "--compare=bounds ramp.loop failing.loop"),
              FieldsAre(1, AllOf(HasSubstr("checked/trusted"), HasSubstr("geometric mean")),
                        HasSubstr("1 of the kernels failed")));
}

TEST_F(Commands, TheExampleProgramRuns) {
  EXPECT_THAT(program("moving_average", ""), prints(HasSubstr("y = 6 5 4 5\n")));
}

}  // namespace
}  // namespace lanewise::cli
