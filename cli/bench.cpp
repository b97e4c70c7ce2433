#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bench/timing.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/files.h"
#include "cli/selection.h"

namespace lanewise::cli {
namespace {

constexpr int kRounds = 5;
constexpr auto kRoundLength = std::chrono::milliseconds(40);

struct Result {
  std::string name;
  std::string file;
  bench::Timing timing;
  double gb_per_second;
  double compile_ms;
  bool cached;
};

bool has_parameter(const Kernel& kernel, const std::string& name) {
  return std::ranges::count(kernel.parameters(), name, &Parameter::name) > 0;
}

/// An `--arg` is for the kernels that have such a parameter, and there must be one.
void check_arguments(const std::vector<bench::Source>& sources, const std::vector<Assignment>& arguments) {
  for (const Assignment& argument : arguments) {
    const auto takes_it = [&](const Kernel& kernel) { return has_parameter(kernel, argument.name); };
    if (std::ranges::none_of(sources,
                             [&](const auto& source) { return std::ranges::any_of(source.kernels, takes_it); })) {
      throw UsageError(fmt::format("--arg {}: no kernel has such a parameter", argument.name));
    }
  }
}

Result measure(const bench::Source& source, const Kernel& kernel, const Request& request,
               std::vector<Assignment> arguments) {
  std::erase_if(arguments, [&](const Assignment& argument) { return !has_parameter(kernel, argument.name); });
  const auto [compiled, compile_ms] = bench::timed_compile(kernel, request.options);
  bench::Race race(kernel, bench::draw_inputs(source, kernel, read_arguments(kernel, arguments)),
                   {bench::variant_of(compiled)});
  for (int round = 0; round < kRounds; ++round) race.run_round(kRoundLength);
  const bench::Timing timing = race.timing(0);
  return {kernel.name(), source.file_name,     timing, race.bytes_moved() / timing.median_ns,
          compile_ms,    compiled.from_cache()};
}

int name_width(const std::vector<bench::Source>& sources) {
  std::size_t width = std::string_view("kernel").size();
  for (const bench::Source& source : sources) {
    for (const Kernel& kernel : source.kernels) width = std::max(width, kernel.name().size());
  }
  return static_cast<int>(width);
}

std::string heading(int width) {
  return fmt::format("{:<{}}  {:>9}  {:>7}  {:>7}  {:>9}\n", "kernel", width, "median", "spread", "GB/s", "compile");
}

std::string row(const Result& result, int width) {
  return fmt::format("{:<{}}  {:>9}  {:>6.1f}%  {:>7.1f}  {:>9}{}\n", result.name, width,
                     bench::format_time(result.timing.median_ns), 100 * result.timing.spread, result.gb_per_second,
                     bench::format_time(result.compile_ms * 1e6), result.cached ? " (cached)" : "");
}

std::string to_json(const std::vector<Result>& results) {
  using Json = nlohmann::ordered_json;
  Json kernels = Json::array();
  for (const Result& result : results) {
    kernels.push_back({
        {"name", result.name},
        {"file", result.file},
        {"median_ns", result.timing.median_ns},
        {"min_ns", result.timing.min_ns},
        {"spread", result.timing.spread},
        {"samples", result.timing.samples},
        {"gb_per_second", result.gb_per_second},
        {"compile_ms", result.compile_ms},
        {"cached", result.cached},
    });
  }
  const Json document = {{"version", 1}, {"kernels", kernels}};
  // A file's name need not be UTF-8.
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

class Bench : public Command {
 public:
  void declare(Flags& flags) override {
    declare_arguments(flags, arguments_);
    flags.toggle("--json", json_, "Print JSON");
  }

  ExitStatus carry_out(const Request& request) const override {
    const std::vector<bench::Source> sources = read_sources(request);
    check_arguments(sources, arguments_);
    const int width = name_width(sources);
    ExitStatus status = kSuccess;
    std::vector<Result> results;
    for (const bench::Source& source : sources) {
      for (const Kernel& kernel : source.kernels) {
        try {
          results.push_back(measure(source, kernel, request, arguments_));
          if (!json_) print((results.size() == 1 ? heading(width) : "") + row(results.back(), width));
        } catch (const RunError& error) {
          // The other kernels' figures are still of use.
          print_error(error.what());
          status = kKernelFailed;
        }
      }
    }
    if (json_) print(to_json(results));
    return status;
  }

 private:
  std::vector<Assignment> arguments_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<Bench>(); }

}  // namespace lanewise::cli
