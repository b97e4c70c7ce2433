#include <fmt/core.h>

#include "api/shapes.h"
#include "bench/driver/baseline.h"
#include "bench/driver/measure.h"
#include "bench/driver/plot.h"
#include "bench/work.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/files.h"
#include "cli/saved_program.h"
#include "cli/selection.h"
#include "explain/html.h"

namespace lanewise::cli {
namespace {

using explanation::Measurement;

/// A page must not keep its reader waiting, so larger kernels are left to `bench`.
constexpr double kMostOperations = 5e9;
constexpr double kMostElements = 1 << 25;
constexpr auto kTime = std::chrono::milliseconds(40);

Measurement not_timed(std::string_view why) { return {fmt::format("Not timed: {}.", why)}; }

bool is_too_large(const Kernel& kernel, const bench::Source& source, const bench::Inputs& given) {
  const Sizes sizes = bench::choose_sizes(source, kernel, given);
  double elements = 0;
  for (const Parameter& parameter : kernel.parameters()) {
    if (parameter.is_buffer()) elements += static_cast<double>(api::length_of(kernel.shape_of(parameter.name, sizes)));
  }
  return elements > kMostElements;
}

Measurement time_kernel(const Kernel& kernel, const bench::Source& source, const Options& options,
                        bench::Inputs given) {
  constexpr std::string_view kTooLarge =
      "it is too large; give smaller sizes with --arg, or use 'lanewise bench --plot'";
  if (options.bounds == Bounds::Trusted)
    return not_timed("drawn inputs might not keep the promise of --bounds trusted");
  if (is_too_large(kernel, source, given)) return not_timed(kTooLarge);
  bench::Inputs inputs = bench::draw_inputs(source, kernel, std::move(given));
  const bench::Work work = bench::count_work(kernel, inputs);
  if (!work.has_flops)
    return not_timed("its operations cannot be counted, since a loop's length depends on computed values");
  if (work.flops + work.stores > kMostOperations) return not_timed(kTooLarge);

  std::vector<bench::Entrant> entrants;
  entrants.push_back({"default", source.file_name, bench::conditions_of(options), bench::timed_compile(kernel, options),
                      std::move(inputs)});
  const std::vector<bench::Result> results = bench::measure(std::move(entrants), {kTime});
  const bench::Result& result = results[0];
  const bench::Figure& figure = result.figure;
  const bench::Roofline roofs = result.roofline.value_or(bench::Roofline());
  return {fmt::format("{}{} on {} thread{}: {:.1f} GFLOP/s and {:.1f} GB/s, {:.0f}% of the {} limit.",
                      bench::format_time(figure.median_ns),
                      figure.sizes.empty() ? "" : " at " + bench::describe_sizes(figure.sizes),
                      figure.conditions.threads, figure.conditions.threads == 1 ? "" : "s", result.gflops_of(roofs),
                      result.gb_per_second(), 100 * result.share_of(roofs), roofs.bound()),
          bench::roofline_to_svg(results)};
}

class Explain : public Command {
 public:
  void declare(Flags& flags) override {
    flags.toggle("--json", json_, "Print JSON");
    flags.toggle("--html", html_, "Print a web page with the source, C++ and assembly side by side, and the roofline");
    flags.toggle("--no-run", no_run_, "Do not time the kernels for the page's roofline");
    declare_arguments(flags, arguments_);
    flags.value({"-o,--output", "OUT", "Write to a file"}, output_);
  }

  ExitStatus carry_out(const Request& request) const override {
    if (json_ && html_) throw UsageError("give --json or --html, not both");
    if (names_a_program(request)) {
      write_output(output_, explain_program(request,
                                            html_   ? Report::Html
                                            : json_ ? Report::Json
                                                    : Report::Text,
                                            arguments_, !no_run_));
      return kSuccess;
    }
    if (!arguments_.empty() && (!html_ || no_run_))
      throw UsageError("--arg is for the run behind the roofline of --html; a 'hint' step gives the analysis a size");
    require_not_a_source(output_, request);
    const std::vector<bench::Source> sources = read_sources(request);
    require_known_arguments(sources, arguments_);
    const std::vector<Kernel>& kernels = sources.front().kernels;
    write_output(output_, html_   ? page(sources.front(), request.options)
                          : json_ ? explain_json(kernels, request.options)
                                  : explain(kernels, request.options));
    return kSuccess;
  }

 private:
  std::string page(const bench::Source& source, const Options& options) const {
    std::vector<Measurement> measurements;
    for (const Kernel& kernel : source.kernels) {
      bench::Inputs given = read_matching_arguments(kernel, arguments_);
      try {
        measurements.push_back(no_run_ ? not_timed("--no-run was given")
                                       : time_kernel(kernel, source, options, std::move(given)));
      } catch (const Error& error) {
        // The rest of the page is of use without it, such as for a target that this CPU lacks.
        measurements.push_back(not_timed(error.what()));
      }
    }
    return explanation::page_of(source.kernels, options, measurements);
  }

  bool json_ = false;
  bool html_ = false;
  bool no_run_ = false;
  std::vector<Assignment> arguments_;
  std::optional<std::string> output_;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<Explain>(); }

}  // namespace lanewise::cli
