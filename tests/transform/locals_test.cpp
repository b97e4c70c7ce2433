// The passes that save scratch memory: kernels that they must change and must leave, and what a host then lends.

#include <fmt/format.h>

#include <map>

#include "api/compile.h"
#include "api/kernel.h"
#include "jit/loader.h"
#include "tests/codegen/examine.h"
#include "tests/support/arguments.h"

namespace lanewise::testing {
namespace {

std::string kernel(const std::string& body) {
  return "# input n = 3\n# input m = 4200\n"
         "kernel k(size n, size m, in x: i32[n, m], out y: i32[n, m], out z: i32[n, m]) {\n"
         "local a: i32[n, m]; local b: i32[n, m]\n" +
         body + "\n}";
}

/// Keeps the locals that would otherwise be gone before these passes see them.
Options stored() { return {.disable = {"rows", "inline", "layout", "window"}}; }

void expect(bool changes, std::string_view pass, const std::string& body) {
  EXPECT_EQ(remarks(pass, kernel(body), stored()), changes) << body;
  EXPECT_TRUE(runs_right(kernel(body), stored()));
}

/// `middle` makes `b` of `a`, and can be fused with neither neighbour.
std::string between(const std::string& middle, const std::string& last = "0") {
  return fmt::format(R"(for i < n * m {{ a[n * m - 1 - i] = x[i] }}
                        {}
                        for i < n * m {{ y[i] = b[n * m - 1 - i] + {} }})",
                     middle, last);
}

TEST(OverwriteLocals, WorksInPlaceWhereEachElementIsReadFirst) {
  for (const char* middle : {
           "for i < n, j < m { b[i, j] = a[i, j] * 3 }",
           "for i < n { for j < m { s = reduce_sum(a[i, m - 1 - j]) }; for j < m { b[i, j] = a[i, j] - s } }",
           "for i < n, j < m { b[i, j] = a[i, j] * 3; s = reduce_sum(a[i, j]) }; z[0] = s",
       }) {
    expect(true, "overwrite_locals", between(middle));
  }
  expect(true, "overwrite_locals", "if n > 1 {" + between("for i < n, j < m { b[i, j] = a[i, j] * 3 }") + "}");
}

TEST(OverwriteLocals, LeavesWhatIsStillNeeded) {
  for (const char* middle : {
           "for i < n, j < m { b[i, j] = a[i, m - 1 - j] }",
           "for i < n, j < m { b[i, j] = a[max(i - 1, 0), j] }",
           "for i < n, j < m { b[i, j] = x[i, j]; z[i, j] = a[i, j] }",
           "for i < n { for j < m { b[i, j] = a[i, j] * 3 }; for j < m { z[i, j] = a[i, m - 1 - j] } }",
       }) {
    expect(false, "overwrite_locals", between(middle));
  }
  expect(false, "overwrite_locals", between("for i < n, j < m { b[i, j] = a[i, j] * 3 }", "a[i]"));
}

constexpr std::string_view kRows = R"(for i < n {
  for j < m { a[i, j] = x[i, j] * 3 }
  for j < m { b[i, j] = a[i, m - 1 - j] + a[i, j] }
  for j < m { y[i, j] = b[i, j // 2] } })";

TEST(ShrinkLocals, KeepsOneRowOfWhatOneLoopTouches) {
  expect(true, "shrink_locals", std::string(kRows));
  EXPECT_THAT(ir_after(kernel(std::string(kRows)), "shrink_locals", stored()), Not(HasSubstr("local a: i32[n, m]")));
}

TEST(ShrinkLocals, LeavesColumnsAndWhatOutlivesTheLoop) {
  expect(false, "shrink_locals", std::string(kRows) + "\nfor i < n * m { z[i] = a[i] + b[n * m - 1 - i] }");
  expect(false, "shrink_locals", R"(for j < m {
    for i < n { a[i, j] = x[i, j] * 3 }
    for i < n { b[i, j] = a[n - 1 - i, j] }
    for i < n { y[i, j] = b[i // 2, j] } })");
}

constexpr std::string_view kMirror = "for i < n, j < m { b[i, j] = a[n - 1 - i, j] }";

TEST(ReleaseLocals, LeavesLocalsThatAreAllLiveAtOnce) {
  expect(false, "release_locals", between(std::string(kMirror)));
  EXPECT_THAT(text_of(kernel(between(std::string(kMirror))), Format::Cpp, stored()), Not(HasSubstr("ScratchPool")));
}

TEST(ReleaseLocals, KeepsEachFailureAndItsName) {
  const auto with_third = [](const std::string& extent, const std::string& condition, const std::string& offset) {
    return kernel(fmt::format("local c: i32[{}]\n{}\nif {} {{ for i < m {{ c[i] = x[i] }}; z[0] = c[{}] }}", extent,
                              between(std::string(kMirror)), condition, offset));
  };
  EXPECT_TRUE(remarks("release_locals", with_third("m", "n > 1", "n"), stored()));
  EXPECT_TRUE(runs_right(with_third("m", "n > 1", "n"), stored()));
  EXPECT_THAT(failure_of(with_third("m", "n > 1", "m * n")), HasSubstr("outside c,"));
  EXPECT_THAT(failure_of(with_third("m, m, m, m, m", "n > 9", "n")), HasSubstr("the length of c"));
  EXPECT_THAT(failure_of(with_third("m // (n - 3)", "n > 9", "n")), HasSubstr("by zero"));
  const std::string in_place = kernel(between("for i < n, j < m { b[i, j] = a[i, j] * 3 }", "b[i64(x[i])]"));
  EXPECT_TRUE(remarks("overwrite_locals", in_place, stored()));
  EXPECT_THAT(failure_of(in_place, stored()), HasSubstr("outside b,"));
}

/// A host with one thread, which counts what it lends and refuses to hold more than `limit`.
struct Meter : vec::Runtime {
  explicit Meter(long most_bytes = 1L << 40)
      : vec::Runtime{1, nullptr, lend, take_back, [](vec::Runtime*, const vec::Failure*, long, long) {}},
        limit(most_bytes) {}

  static void* lend(vec::Runtime* self, long bytes) {
    auto& meter = *static_cast<Meter*>(self);
    if (meter.held + bytes > meter.limit) return nullptr;
    void* memory = operator new(static_cast<std::size_t>(bytes), kAlignment);
    meter.blocks[memory] = bytes;
    meter.total += bytes;
    meter.held += bytes;
    meter.peak = std::max(meter.peak, meter.held);
    return memory;
  }

  static void take_back(vec::Runtime* self, void* memory) {
    auto& meter = *static_cast<Meter*>(self);
    meter.held -= meter.blocks.at(memory);
    meter.blocks.erase(memory);
    operator delete(memory, kAlignment);
  }

  vec::Status run(const std::string& source) {
    const api::Recipe recipe = api::resolve(stored());
    const Kernel parsed = parse(source)[0];
    const jit::LoadedCode code(jit::compile(api::generate(parsed, recipe).cpp, recipe.machine, jit::Output::Object));
    return code.entry()(Arguments(parsed.state().ir, source).pointers().data(), this);
  }

  static constexpr std::align_val_t kAlignment{64};
  long limit;
  std::map<void*, long> blocks;
  long held = 0;
  long peak = 0;
  long total = 0;
};

constexpr long kUnit = 20'000;

struct Link {
  std::string type;
  long type_bytes;
  long units;
};

/// Each local is made of the one before, backwards, so that two are live at a time.
struct Chain {
  Chain(const std::vector<Link>& links, const std::string& unit, const std::string& stem = "t") {
    std::string source = "x";
    std::string source_length = unit;
    long source_bytes = 0;
    for (std::size_t step = 0; step < links.size(); ++step) {
      const auto& [type, type_bytes, units] = links[step];
      const std::string name = stem + std::to_string(step);
      const std::string length = fmt::format("{} * {}", units, unit);
      declarations += fmt::format("local {}: {}[{}]\n", name, type, length);
      steps += fmt::format("for i < {} {{ {}[i] = {}({}[max({} - 1 - i, 0)]) + 1 }}\n", length, name, type, source,
                           source_length);
      live_bytes = std::max(live_bytes, source_bytes + (type_bytes * units * kUnit));
      source = name;
      source_length = length;
      source_bytes = type_bytes * units * kUnit;
    }
    steps += fmt::format("for i < {0} {{ y[r, i] = i32({1}[{0} - 1 - i]) }}\n", unit, source);
  }

  std::string declarations;
  std::string steps;
  long live_bytes = 0;
};

std::string around(const std::string& body) {
  return fmt::format("# input n = {}\nkernel k(size n, in x: i32[n], out y: i32[3, n]) {{\n{}}}", kUnit, body);
}

/// Gives how many bytes were lent in all.
long expect_peak(long live_bytes, const std::string& body) {
  Meter meter;
  EXPECT_EQ(meter.run(around(body)), vec::kOk);
  EXPECT_LE(meter.peak, live_bytes * 9 / 8) << body;
  EXPECT_EQ(meter.held, 0);
  return meter.total;
}

const std::vector<Link> kEqual(6, {"i32", 4, 1});

TEST(Scratch, PeaksAtWhatIsLiveWhateverTheSizesAndTypes) {
  const std::vector<Link> growing{{"u8", 1, 1}, {"u8", 1, 2}, {"u8", 1, 3}, {"u8", 1, 4}, {"u8", 1, 5}, {"u8", 1, 6}};
  const std::vector<Link> mixed{{"i64", 8, 2}, {"u8", 1, 1}, {"i16", 2, 3}, {"i32", 4, 2}, {"u8", 1, 3}, {"i64", 8, 2}};
  for (const Chain& chain :
       {Chain(growing, "n"), Chain({growing.rbegin(), growing.rend()}, "20000"), Chain(mixed, "n")})
    expect_peak(chain.live_bytes, "r = 0\n" + chain.declarations + chain.steps);
}

TEST(Scratch, IsLentOnceForEqualStepsAlsoAcrossFunctions) {
  std::vector<Link> links;
  for (int step = 0; step < 18; ++step) links.insert(links.end(), {{"i32", 4, 1}, {"i16", 2, 2}});
  const Chain chain(links, "20000");
  const std::string body = "r = 0\n" + chain.declarations + chain.steps;
  EXPECT_THAT(text_of(around(body), Format::Cpp, stored()), HasSubstr("run_apart"));
  EXPECT_EQ(expect_peak(chain.live_bytes, body), chain.live_bytes);
}

TEST(Scratch, IsReusedWithinLoopsAndBranches) {
  const Chain chain(kEqual, "n");
  const Chain other(kEqual, "n", "u");
  for (const std::string& body : {
           fmt::format("for r < 3 {{ {} {} }}", chain.declarations, chain.steps),
           fmt::format("r = 0; {0} if n > 5 {{ {1} }} else {{ {1} }}", chain.declarations, chain.steps),
           fmt::format("for r < 3 {{ if r == 1 {{ {} {} }} else {{ {} {} }} }}", chain.declarations, chain.steps,
                       other.declarations, other.steps),
           fmt::format("{} for r < 1 {{ {} }} for 1 <= r < 3 {{ {} {} }}", chain.declarations, chain.steps,
                       other.declarations, other.steps),
       }) {
    EXPECT_EQ(expect_peak(chain.live_bytes, body), chain.live_bytes) << body;
  }
}

TEST(Scratch, IsSharedSafelyAmongTasks) {
  const Chain chain(kEqual, "n");
  const Chain other(kEqual, "n", "u");
  EXPECT_TRUE(runs_right(around(fmt::format("{} for r < 1 {{ {} }} for 1 <= r < 3 {{ {} {} }}", chain.declarations,
                                            chain.steps, other.declarations, other.steps)),
                         {.threads = 3, .disable = stored().disable}));
}

TEST(Scratch, IsAllReturnedAfterAFailure) {
  const Chain chain({{"i32", 4, 1}, {"i32", 4, 1}, {"i32", 4, 1}, {"i32", 4, 9}}, "n");
  Meter refusing(chain.live_bytes / 2);
  EXPECT_EQ(refusing.run(around("r = 0\n" + chain.declarations + chain.steps)), vec::kOutOfMemory);
  EXPECT_GT(refusing.total, 0);
  EXPECT_EQ(refusing.held, 0);
  Meter failing;
  EXPECT_EQ(failing.run(around("r = 3\n" + chain.declarations + chain.steps)), vec::kFailed);
  EXPECT_EQ(failing.held, 0);
}

}  // namespace
}  // namespace lanewise::testing
