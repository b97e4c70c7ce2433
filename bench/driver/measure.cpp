#include "bench/driver/measure.h"

#include <algorithm>
#include <fstream>

#include "api/scalar.h"
#include "bench/driver/google.h"
#include "bench/yardsticks.h"
#include "jit/cpu.h"
#include "runtime/threads.h"

namespace lanewise::bench {
namespace {

/// Such as "znver3 (AMD EPYC 7763 64-Core Processor)". One design comes in models with other caches and clocks.
std::string describe_cpu() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) {
      return jit::host_cpu().name + " (" + line.substr(colon + 2) + ")";
    }
  }
  return jit::host_cpu().name;
}

const Kernel& kernel_of(const Entrant& entrant) { return entrant.code.compiled.kernel(); }

bool have_same_parameters(const Kernel& one, const Kernel& other) {
  return std::ranges::equal(one.parameters(), other.parameters(), [](const Parameter& a, const Parameter& b) {
    return a.name == b.name && a.kind == b.kind && a.type == b.type;
  });
}

/// Of kernels with the same parameters.
bool are_equal(const Inputs& one, const Inputs& other) {
  const auto text_of = [](const auto& number) { return api::to_text(number.second); };
  return std::ranges::equal(one.numbers, other.numbers, {}, text_of, text_of) && !first_unequal_array(one, other);
}

/// All that is known of an entrant before it is timed.
Result describe(const Entrant& entrant) {
  const Kernel& kernel = kernel_of(entrant);
  Result result = {.figure = {.name = kernel.name(),
                              .file = entrant.file,
                              .conditions = entrant.conditions,
                              .sizes = kernel.infer_sizes(entrant.inputs.numbers),
                              .bytes = bytes_moved(kernel, entrant.inputs)},
                   .variant = entrant.variant,
                   .compile_ms = entrant.code.milliseconds,
                   .cached = entrant.code.compiled.from_cache()};
  for (const auto& [name, tensor] : entrant.inputs.arrays) result.elements = std::max(result.elements, tensor.length());
  return result;
}

/// Takes the entrants' inputs. One that shares the first's workspace has its outputs held against the first's.
std::vector<Contender> seat(std::vector<Entrant>& entrants, std::vector<Result>& results) {
  const Kernel& first = kernel_of(entrants[0]);
  const auto shared = std::make_shared<Workspace>(first, std::move(entrants[0].inputs));
  std::vector<Contender> contenders = {{variant_of(entrants[0].code.compiled), shared}};
  std::optional<Inputs> expected;
  for (std::size_t i = 1; i < entrants.size(); ++i) {
    const Kernel& kernel = kernel_of(entrants[i]);
    const Variant run = variant_of(entrants[i].code.compiled);
    Inputs inputs = std::move(entrants[i].inputs);
    if (!have_same_parameters(kernel, first) || !are_equal(inputs, shared->inputs())) {
      contenders.push_back({run, std::make_shared<Workspace>(kernel, std::move(inputs))});
      continue;
    }
    if (!expected) expected = results_of(contenders[0].run, first, inputs);
    results[i].difference = first_difference(results_of(run, kernel, inputs), *expected);
    shared->admit(kernel);
    contenders.push_back({run, shared});
  }
  return contenders;
}

/// Adds to `contenders` the yardsticks that `figure` needs and `places` lacks, and gives the place of each.
std::map<std::string, std::size_t> seat_yardsticks(const Figure& figure, bool for_baseline,
                                                   std::vector<Contender>& contenders,
                                                   std::map<std::string, std::size_t>& places) {
  std::map<std::string, std::size_t> own;
  const auto add = [&](const std::string& name, std::size_t amount, const std::function<Contender()>& make) {
    const auto [place, is_new] = places.try_emplace(name + std::to_string(amount), contenders.size());
    if (is_new) contenders.push_back(make());
    own[name] = place->second;
  };
  add(kCopyYardstick, figure.bytes, [&] { return plain_copy(figure.bytes); });
  if (!for_baseline) return own;
  add("busy", 0, busy_arithmetic);
  add("serial", 0, serial_arithmetic);
  if (const int threads = figure.conditions.threads; threads > 1) {
    add("threaded", threads, [&] { return threaded_arithmetic(threads); });
  }
  return own;
}

}  // namespace

Conditions conditions_of(const Options& options) {
  static const std::string cpu = describe_cpu();
  return {cpu, options.deterministic, runtime::built_in_pool(options.threads).threads()};
}

std::vector<Result> measure(std::vector<Entrant> entrants, Nanoseconds time, bool for_baseline) {
  std::vector<Result> results(entrants.size());
  std::ranges::transform(entrants, results.begin(), describe);
  std::vector<Contender> contenders = seat(entrants, results);
  std::map<std::string, std::size_t> places;
  std::vector<std::map<std::string, std::size_t>> yardsticks(results.size());
  std::ranges::transform(results, yardsticks.begin(), [&](const Result& result) {
    return seat_yardsticks(result.figure, for_baseline, contenders, places);
  });

  Race race(std::move(contenders), sample_with_google_benchmark);
  race.run_for(time, results.size());

  for (std::size_t i = 0; i < results.size(); ++i) {
    Result& result = results[i];
    result.timing = race.timing(i);
    result.figure.median_ns = result.timing.median_ns;
    result.over_copy = race.ratio(i, yardsticks[i].at(kCopyYardstick));
    if (i > 0) result.over_first = race.ratio(i, 0);
    for (const auto& [name, place] : yardsticks[i]) {
      const Ratio ratio = race.ratio(i, place);
      result.figure.yardsticks[name] = {result.timing.median_ns / ratio.value, ratio.uncertainty};
    }
  }
  return results;
}

}  // namespace lanewise::bench
