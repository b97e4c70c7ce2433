#include "bench/suite/scaling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/compile.h"
#include "bench/work.h"
#include "bench/yardsticks.h"
#include "jit/loader.h"
#include "runtime/scratch.h"

namespace lanewise::bench {
namespace {

constexpr int kGrowth = 10;
constexpr auto kTimeForEach = std::chrono::milliseconds(200);
/// How much more than the copy's a kernel's time may grow before it is marked.
constexpr double kNoise = 1.05;

double count_elements(const Kernel& kernel, const Sizes& sizes) {
  double total = 0;
  for (const Parameter& parameter : kernel.parameters()) {
    if (!parameter.is_buffer()) continue;
    double length = 1;
    for (const std::int64_t extent : kernel.shape_of(parameter.name, sizes)) length *= static_cast<double>(extent);
    total += length;
  }
  return total;
}

/// Those nearest to the wanted growth come first. Among the near enough, growing all sizes does, so rows get longer
/// too.
std::vector<Sizes> larger_sizes(const Kernel& kernel, const Sizes& given) {
  std::multimap<double, Sizes> by_miss;
  const auto consider = [&](const Sizes& sizes) {
    const double growth = count_elements(kernel, sizes) / count_elements(kernel, given) / kGrowth;
    if (const double miss = std::max(growth, 1 / growth); miss <= 2) by_miss.emplace(std::max(miss, 1.3), sizes);
  };
  for (int factor = kGrowth; factor > 1; --factor) {
    Sizes all = given;
    for (auto& [name, value] : all) value *= factor;
    consider(all);
  }
  for (int factor = kGrowth; factor > 1; --factor) {
    for (const auto& [name, value] : given) {
      Sizes one = given;
      one[name] *= factor;
      consider(one);
    }
  }
  std::vector<Sizes> ordered;
  for (const auto& [miss, sizes] : by_miss) ordered.push_back(sizes);
  return ordered;
}

/// A host with one thread, which counts what it lends.
struct ScratchMeter : vec::Runtime {
  ScratchMeter() : vec::Runtime{1, nullptr, lend, take_back, [](vec::Runtime*, const vec::Failure*, long, long) {}} {}

  static void* lend(vec::Runtime* self, long bytes) {
    auto& meter = *static_cast<ScratchMeter*>(self);
    const auto wanted = static_cast<std::size_t>(bytes);
    void* memory = wanted <= runtime::kMaxScratchBytes ? runtime::acquire_scratch(wanted) : nullptr;
    if (memory != nullptr) meter.held += wanted;
    meter.peak = std::max(meter.peak, meter.held);
    return memory;
  }

  static void take_back(vec::Runtime* self, void* memory) {
    if (memory != nullptr) static_cast<ScratchMeter*>(self)->held -= runtime::release_scratch(memory);
  }

  std::size_t held = 0;
  std::size_t peak = 0;
};

/// A kernel's inputs at one size.
struct Point {
  Point(const Kernel& kernel, Inputs inputs)
      : sizes(kernel.infer_sizes(inputs.arguments())),
        elements(count_elements(kernel, sizes)),
        bytes(count_work(kernel, inputs).traffic.moved()),
        scratch_bytes(peak_scratch_bytes(kernel, inputs)),
        workspace(std::make_shared<Workspace>(kernel, std::move(inputs))) {}

  Sizes sizes;
  double elements;
  std::size_t bytes;
  std::size_t scratch_bytes;
  std::shared_ptr<const Workspace> workspace;
};

std::string describe_change(const Sizes& before, const Sizes& after) {
  std::string text;
  for (const auto& [name, value] : after) {
    if (value != before.at(name)) text += fmt::format(" {}={}", name, value);
  }
  return text;
}

/// Gives whether the kernel's time for each element grew more than the copy's.
bool report_kernel(const Source& source, const Kernel& kernel) {
  const CompiledKernel compiled = compile(kernel, {.threads = 1});
  Inputs given = draw_inputs(source, kernel);
  std::optional<Inputs> grown = grow_inputs(source, compiled, given);
  if (!grown) throw Error("no multiple of its sizes gives about ten times the elements and a run that succeeds");
  const Point small(kernel, std::move(given));
  const Point large(kernel, std::move(*grown));
  // Both sizes share the rounds, or a change in the machine's pace would pass for growth.
  const Variant run = variant_of(compiled);
  Race race({{run, small.workspace}, {run, large.workspace}, plain_copy(small.bytes), plain_copy(large.bytes)});
  race.run_for(kTimeForEach, 4);
  const double more_elements = large.elements / small.elements;
  const double small_ns = race.timing(0).median_ns / small.elements;
  const double growth = race.ratio(1, 0).value / more_elements;
  const double copy_growth = race.ratio(3, 2).value / more_elements;
  const bool grew_more = growth > kNoise * copy_growth;
  fmt::print("{:<32}{:>8.1f}x{:>9.3f}{:>9.3f}{:>7.2f}x{}{:>7.2f}x{:>11}{:>11} {}\n", kernel.name(), more_elements,
             small_ns, small_ns * growth, growth, grew_more ? '*' : ' ', copy_growth, small.scratch_bytes,
             large.scratch_bytes, describe_change(small.sizes, large.sizes));
  return grew_more;
}

}  // namespace

std::optional<Inputs> grow_inputs(const Source& source, const CompiledKernel& checked, const Inputs& given) {
  const Kernel& kernel = checked.kernel();
  for (const Sizes& sizes : larger_sizes(kernel, kernel.infer_sizes(given.arguments()))) {
    Inputs inputs = draw_inputs(source, kernel, {.numbers = {sizes.begin(), sizes.end()}});
    try {
      checked.run(inputs.copy().arguments());
      return inputs;
    } catch (const RunError&) {
      continue;  // These sizes break a relation that the kernel relies on.
    }
  }
  return std::nullopt;
}

std::size_t peak_scratch_bytes(const Kernel& kernel, const Inputs& inputs) {
  api::Recipe recipe = api::resolve({});
  const Inputs own = inputs.copy();
  const api::BoundArguments arguments(kernel, own.arguments());
  for (const bool usual : {true, false}) {
    recipe.settings.assume_usual_sizes = usual;
    const jit::LoadedCode code(jit::compile(api::generate(kernel, recipe).cpp, recipe.machine, jit::Output::Object));
    ScratchMeter meter;
    if (code.entry()(arguments.pointers().data(), &meter) == vec::kOk) return meter.peak;
  }
  throw RunError(fmt::format("kernel '{}' fails on these inputs", kernel.name()));
}

int report_scaling(std::span<const Source> sources) {
  fmt::print("{:<41}{:>18}{:>17}{:>22}\n", "", "ns per element", "its growth", "scratch bytes");
  fmt::print("{:<32}{:>9}{:>9}{:>9}{:>8}{:>9}{:>11}{:>11}  {}\n", "kernel", "elements", "given", "grown", "kernel",
             "copy", "given", "grown", "grown sizes");
  int measured = 0;
  int marked = 0;
  int failures = 0;
  for (const Source& source : sources) {
    for (const Kernel& kernel : source.kernels) {
      if (std::ranges::count(kernel.parameters(), ParameterKind::Size, &Parameter::kind) == 0) continue;
      try {
        marked += report_kernel(source, kernel) ? 1 : 0;
        ++measured;
      } catch (const std::exception& error) {
        fmt::print(stderr, "{}: {}\n", kernel.name(), error.what());
        ++failures;
      }
    }
  }
  if (measured + failures == 0) throw UsageError("none of these kernels has a size parameter");
  fmt::print("\n* time per element grows over {:.0f}% more than the copy's on {} of {} kernels\n", 100 * (kNoise - 1),
             marked, measured);
  return failures;
}

}  // namespace lanewise::bench
