#include <fmt/core.h>

#include <algorithm>

#include "api/stored_json.h"
#include "bench/statistics.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/files.h"
#include "cli/plans.h"
#include "cli/selection.h"
#include "cli/status_line.h"
#include "tune/validate.h"

namespace lanewise::cli {
namespace {

using api::Json;

std::string summary(const Kernel& kernel, const TuneResult& result) {
  std::string tried = fmt::format("{} plan{} tried", result.candidates, result.candidates == 1 ? "" : "s");
  if (result.rejected > 0) tried += fmt::format(", {} rejected for other outputs", result.rejected);
  const std::string before = bench::format_time(result.default_ns);
  if (result.choices.empty())
    return fmt::format("{}: the default plan stays, at {} ({})\n", kernel.name(), before, tried);
  return fmt::format("{}: {:.2f}x, from {} to {} ({})\n  {}\n", kernel.name(), result.default_ns / result.tuned_ns,
                     before, bench::format_time(result.tuned_ns), tried, result.choices);
}

Json to_json(const bench::Source& source, const Kernel& kernel, const TuneResult& result) {
  return {
      {"name", kernel.name()},
      {"file", source.file_name},
      {"default_ns", result.default_ns},
      {"tuned_ns", result.tuned_ns},
      {"speedup", result.default_ns / result.tuned_ns},
      {"choices", result.choices.empty() ? Json() : Json(result.choices)},
      {"candidates", result.candidates},
      {"rejected", result.rejected},
  };
}

class Tune : public Command {
 public:
  void declare(Flags& flags) override {
    flags.value({"-o,--output", "RECORD", "The tuning record to create, or to add to (required)"}, record_);
    flags.value({"--budget", "SECONDS", fmt::format("The time for each kernel (default: {})", budget_)}, budget_);
    declare_arguments(flags, arguments_);
    flags.toggle("--json", json_, "Print JSON");
  }

  ExitStatus carry_out(const Request& request) const override {
    if (record_.empty() || record_ == "-")
      throw UsageError("tune needs a file for its record: name one with -o RECORD");
    tuning::validate(request.options, {.budget_seconds = budget_});
    const std::vector<bench::Source> sources = read_sources(request);
    require_known_arguments(sources, arguments_);
    Options options = request.options;
    options.plan = open_record(record_).merged(options.plan);

    ExitStatus status = kSuccess;
    Json kernels = Json::array();
    for (const bench::Source& source : sources) {
      for (const Kernel& kernel : source.kernels) {
        TuneResult result;
        try {
          if (!request.plan_file) note_unmatched_parts(kernel, options);
          result = search(source, kernel, options);
        } catch (const std::exception&) {
          status = std::max(status, report_failure());
          continue;
        }
        // At once, so that an interruption loses only the kernel at hand.
        add_to_record(record_, result.record);
        kernels.push_back(to_json(source, kernel, result));
        if (!json_) print(summary(kernel, result));
      }
    }
    if (json_) print(api::json_text({{"version", 1}, {"kernels", kernels}}, 2) + "\n");
    return status;
  }

 private:
  TuneResult search(const bench::Source& source, const Kernel& kernel, const Options& options) const {
    const bench::Inputs inputs = bench::draw_inputs(source, kernel, read_matching_arguments(kernel, arguments_));
    StatusLine line;
    line.show(fmt::format("tuning {} for up to {} s", kernel.name(), budget_));
    const auto show = [&](const TuneProgress& progress) {
      line.show(fmt::format("tuning {}: {:.1f} of {} s, {} plans, best {:.2f}x", kernel.name(), progress.seconds,
                            budget_, progress.candidates, progress.speedup));
    };
    return tune(kernel, inputs.arguments(), options, {.budget_seconds = budget_, .progress = show});
  }

  std::string record_;
  double budget_ = TuneOptions().budget_seconds;
  std::vector<Assignment> arguments_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> tune_command() { return std::make_unique<Tune>(); }

}  // namespace lanewise::cli
