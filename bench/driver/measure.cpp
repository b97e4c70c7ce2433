#include "bench/driver/measure.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "api/scalar.h"
#include "bench/driver/google.h"
#include "bench/limits.h"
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
Result describe(const Entrant& entrant, const Work& work) {
  const Kernel& kernel = kernel_of(entrant);
  Result result = {.figure = {.name = kernel.name(),
                              .file = entrant.file,
                              .conditions = entrant.conditions,
                              .sizes = kernel.infer_sizes(entrant.inputs.numbers),
                              .bytes = work.traffic.moved()},
                   .variant = entrant.variant,
                   .compile_ms = entrant.code.milliseconds,
                   .cached = entrant.code.compiled.from_cache()};
  result.elements = static_cast<std::int64_t>(work.elements);
  return result;
}

/// Takes the entrants' inputs. One that shares the first's workspace has its outputs compared with the first's.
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

/// The positions among the contenders of the loops that one entrant is compared with.
struct References {
  std::map<std::string, std::size_t> yardsticks;
  std::size_t arithmetic = 0;
  /// On one thread and on all, since few bytes move sooner without waking any.
  std::vector<std::size_t> streams;
};

/// Adds to `contenders` the references that `figure` needs and `positions` lacks.
References seat_references(const Figure& figure, const Traffic& traffic, bool for_baseline,
                           std::vector<Contender>& contenders, std::map<std::string, std::size_t>& positions) {
  const auto add = [&](const std::string& key, const std::function<Contender()>& make) {
    const auto [position, is_new] = positions.try_emplace(key, contenders.size());
    if (is_new) contenders.push_back(make());
    return position->second;
  };
  const int threads = figure.conditions.threads;
  References own;
  own.yardsticks[kCopyYardstick] = add(fmt::format("copy {}", figure.bytes), [&] { return plain_copy(figure.bytes); });
  own.arithmetic = add(fmt::format("peak {}", threads), [&] { return peak_arithmetic(threads); });
  for (const int count : {1, threads}) {
    own.streams.push_back(add(fmt::format("stream {} {} {} {}", traffic.read, traffic.written, traffic.updated, count),
                              [&] { return stream(traffic, count); }));
  }
  if (!for_baseline) return own;
  own.yardsticks["busy"] = add("busy", busy_arithmetic);
  own.yardsticks["serial"] = add("serial", serial_arithmetic);
  if (threads > 1)
    own.yardsticks["threaded"] = add(fmt::format("threaded {}", threads), [&] { return threaded_arithmetic(threads); });
  return own;
}

Roofline roofline_of(const Race& race, std::size_t entrant, const References& references, const Work& work,
                     int threads) {
  const auto time_of = [&](std::size_t other) {
    return race.timing(entrant).median_ns / race.ratio(entrant, other).value;
  };
  return {.flops = work.flops,
          .compute_ns = time_of(references.arithmetic) * work.f32_flops / flops_of_peak_arithmetic(threads),
          .memory_ns = std::min(time_of(references.streams.front()), time_of(references.streams.back()))};
}

}  // namespace

Conditions conditions_of(const Options& options) {
  static const std::string cpu = describe_cpu();
  return {cpu, options.deterministic, runtime::built_in_pool(options.threads).threads()};
}

std::vector<Result> measure(std::vector<Entrant> entrants, const Method& method) {
  std::vector<Work> work;
  std::vector<Result> results;
  for (const Entrant& entrant : entrants) {
    work.push_back(count_work(kernel_of(entrant), entrant.inputs));
    results.push_back(describe(entrant, work.back()));
  }
  std::vector<Contender> contenders = seat(entrants, results);
  std::map<std::string, std::size_t> positions;
  std::vector<References> references(results.size());
  for (std::size_t i = 0; i < results.size(); ++i)
    references[i] = seat_references(results[i].figure, work[i].traffic, method.for_baseline, contenders, positions);
  for (Contender& contender : contenders) contender.is_cold = method.is_cold;

  Race race(std::move(contenders), sample_with_google_benchmark);
  race.run_for(method.time, results.size());

  for (std::size_t i = 0; i < results.size(); ++i) {
    Result& result = results[i];
    result.timing = race.timing(i);
    result.figure.median_ns = result.timing.median_ns;
    result.over_copy = race.ratio(i, references[i].yardsticks.at(kCopyYardstick));
    if (i > 0) result.over_first = race.ratio(i, 0);
    for (const auto& [name, position] : references[i].yardsticks) {
      const Ratio ratio = race.ratio(i, position);
      result.figure.yardsticks[name] = {result.timing.median_ns / ratio.value, ratio.uncertainty};
    }
    if (work[i].has_flops)
      result.roofline = roofline_of(race, i, references[i], work[i], result.figure.conditions.threads);
  }
  return results;
}

}  // namespace lanewise::bench
