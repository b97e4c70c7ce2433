#include "cli/saved_program.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>

#include "bench/statistics.h"
#include "cli/selection.h"
#include "program/compiled.h"
#include "program/folder.h"
#include "program/standalone.h"

namespace lanewise::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::duration<double, std::nano>;

struct KernelTime {
  std::string name;
  int calls = 0;
  double nanoseconds = 0;
};

struct Profile {
  std::string name;
  double nanoseconds;
  std::int64_t bytes_of_weights;
  std::int64_t bytes_of_locals;
  /// The slowest first.
  std::vector<KernelTime> kernels;
};

/// The medians of at least one call, and of as many more as fit in `duration`.
Profile measure(const CompiledProgram& compiled, const Arguments& arguments, Nanoseconds duration) {
  const Program::State& state = compiled.program().state();
  std::vector<double> seconds(state.steps.size());
  std::vector<std::vector<double>> samples(state.steps.size());
  const Clock::time_point start = Clock::now();
  for (int calls = 0; calls == 0 || (Clock::now() - start < duration && calls < 10'000); ++calls) {
    program::run(compiled, arguments, {.seconds = seconds});
    for (std::size_t step = 0; step < seconds.size(); ++step) samples[step].push_back(seconds[step] * 1e9);
  }

  Profile profile{state.signature.name(), 0, 0, program::bytes_of_locals(compiled.program(), arguments)};
  for (const program::Constant& constant : state.constants) profile.bytes_of_weights += constant.bytes;
  for (const Kernel& kernel : state.kernels) profile.kernels.push_back({kernel.name()});
  for (std::size_t step = 0; step < samples.size(); ++step) {
    const double median = bench::summarize(samples[step]).median_ns;
    KernelTime& kernel = profile.kernels[state.steps[step].callee];
    ++kernel.calls;
    kernel.nanoseconds += median;
    profile.nanoseconds += median;
  }
  std::ranges::sort(profile.kernels, std::greater(), &KernelTime::nanoseconds);
  return profile;
}

std::string as_table(const Profile& profile) {
  constexpr double kMebibyte = 1 << 20;
  std::string text = fmt::format("program {}: {} in its kernels, {:.1f} MiB of weights, {:.1f} MiB of locals\n",
                                 profile.name, bench::format_time(profile.nanoseconds),
                                 profile.bytes_of_weights / kMebibyte, profile.bytes_of_locals / kMebibyte);
  text += fmt::format("{:>10} {:>6} {:>6}  kernel\n", "time", "share", "calls");
  for (const auto& [name, calls, nanoseconds] : profile.kernels) {
    text += fmt::format("{:>10} {:>5.1f}% {:>6}  {}\n", bench::format_time(nanoseconds),
                        100 * nanoseconds / std::max(profile.nanoseconds, 1.0), calls, name);
  }
  return text;
}

std::string as_json(const Profile& profile) {
  using Json = nlohmann::ordered_json;
  Json kernels = Json::array();
  for (const auto& [name, calls, nanoseconds] : profile.kernels)
    kernels.push_back({{"kernel", name}, {"calls", calls}, {"ns", std::llround(nanoseconds)}});
  const Json times = {{"format", "lanewise-program-times"},
                      {"version", 1},
                      {"program", profile.name},
                      {"ns", std::llround(profile.nanoseconds)},
                      {"weight_bytes", profile.bytes_of_weights},
                      {"local_bytes", profile.bytes_of_locals},
                      {"kernels", kernels}};
  return times.dump(2) + "\n";
}

}  // namespace

bool names_a_program(const Request& request) {
  const auto found = std::ranges::find_if(request.files, program::is_saved_program);
  if (found != request.files.end() && request.files.size() > 1)
    throw UsageError(fmt::format("{} is a saved program, so it must be the only file", *found));
  return found != request.files.end();
}

bench::Source program_source(const Request& request) {
  if (request.kernel) throw UsageError("--kernel: a saved program runs as a whole");
  const Program parsed = program::read_program(request.files.front());
  return {request.files.front(), parsed.text(), {parsed.signature()}};
}

std::string run_program(const Request& request, const Arguments& arguments) {
  return as_table(measure(load_program(request.files.front(), request.options), arguments, {}));
}

std::pair<std::vector<Kernel>, Options> program_kernels(const Request& request) {
  const Program parsed = program::read_program(request.files.front());
  std::vector<Kernel> kernels = parsed.kernels();
  std::erase_if(kernels, [&](const Kernel& kernel) { return request.kernel && kernel.name() != *request.kernel; });
  if (request.kernel && kernels.empty()) {
    throw UsageError(fmt::format("there is no kernel '{}'; the choices are: {}", *request.kernel,
                                 kernel_names({{.kernels = parsed.kernels()}})));
  }
  return {kernels, program::options_for(parsed, request.options)};
}

std::string program_for_c(const Request& request, bool is_object) {
  if (request.kernel) throw UsageError("--kernel: the header and the object are those of the whole program");
  const Program parsed = program::read_program(request.files.front());
  return is_object ? program::c_object(parsed, program::layout_of(parsed), request.options) : program::c_header(parsed);
}

std::string explain_program(const Request& request, Report report, const std::vector<Assignment>& arguments,
                            bool may_run) {
  const auto [kernels, options] = program_kernels(request);
  if (report != Report::Text)
    return report == Report::Json ? explain_json(kernels, options) : explain_html(kernels, options);
  std::string text = explain(kernels, options);
  if (!may_run || request.kernel) return text;
  try {
    return text + "\n" + time_program(request, {arguments});
  } catch (const Error& error) {
    // The report is of use without the times, such as for a target that this CPU lacks.
    return fmt::format("{}\nnot timed: {}\n", text, error.what());
  }
}

std::string time_program(const Request& request, const ProgramTiming& how) {
  const bench::Source source = program_source(request);
  const Kernel& signature = source.kernels.front();
  bench::Inputs inputs;
  program::as_program(
      [&] { inputs = bench::draw_inputs(source, signature, read_arguments(signature, how.arguments), how.seed); });
  const CompiledProgram compiled = load_program(request.files.front(), request.options);
  const Arguments arguments = inputs.arguments();
  compiled.run(arguments);
  const Profile profile = measure(compiled, arguments, std::chrono::duration<double>(how.seconds));
  return how.as_json ? as_json(profile) : as_table(profile);
}

}  // namespace lanewise::cli
