#include <fmt/core.h>

#include <algorithm>

#include "bench/driver/json.h"
#include "bench/driver/measure.h"
#include "bench/driver/plot.h"
#include "bench/driver/table.h"
#include "bench/nests.h"
#include "cli/bench_baselines.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/files.h"
#include "cli/saved_program.h"
#include "cli/selection.h"
#include "cli/status_line.h"

namespace lanewise::cli {
namespace {

using Results = std::vector<bench::Result>;
using Seconds = StatusLine::Seconds;

/// A regression counts only if it shows this many times in a row, each time in fresh memory.
constexpr int kAttempts = 3;
constexpr double kMaxSeconds = 3600;

/// Kernels of other files get the first one's sizes, unless the command line gives those.
std::vector<bench::Entrant> enter(const Job& job, std::uint64_t seed) {
  std::vector<bench::Entrant> entrants;
  Sizes first_sizes;
  for (const auto& [side, source, kernel] : job.picks) {
    bench::Inputs given = read_matching_arguments(*kernel, job.arguments);
    for (const Parameter& parameter : kernel->parameters()) {
      const auto size = first_sizes.find(parameter.name);
      if (parameter.kind == ParameterKind::Size && size != first_sizes.end()) given.numbers.insert(*size);
    }
    const Options& options = side->request.options;
    entrants.push_back({side->label, source->file_name, bench::conditions_of(options),
                        bench::timed_compile(*kernel, options),
                        bench::draw_inputs(*source, *kernel, std::move(given), seed)});
    if (entrants.size() == 1) first_sizes = kernel->infer_sizes(entrants[0].inputs.numbers);
  }
  return entrants;
}

/// A nest is timed side by side with the nests of that name in the other variants.
void add_nests(Results& results, const Job& job, std::uint64_t seed, const bench::Method& method) {
  std::vector<std::vector<bench::Entrant>> nests;
  std::map<std::string, std::size_t> positions;
  std::vector<bench::Entrant> wholes = enter(job, seed);
  for (std::size_t i = 0; i < wholes.size(); ++i) {
    bench::Entrant& whole = wholes[i];
    const Options& options = job.picks[i].side->request.options;
    bench::for_each_nest(*job.picks[i].kernel, std::move(whole.inputs), options, [&](bench::Nest nest) {
      const auto [position, is_new] = positions.try_emplace(nest.kernel.name(), nests.size());
      if (is_new) nests.emplace_back();
      nests[position->second].push_back({whole.variant, whole.file, whole.conditions,
                                         bench::timed_compile(nest.kernel, options), std::move(nest.inputs)});
    });
  }
  for (std::vector<bench::Entrant>& entrants : nests)
    std::ranges::move(bench::measure(std::move(entrants), method), std::back_inserter(results));
}

bool have_namesakes(const std::vector<Job>& jobs) {
  std::map<std::string, std::string> files;
  return std::ranges::any_of(jobs, [&](const Job& job) {
    const Pick& first = job.picks[0];
    return files.try_emplace(first.kernel->name(), first.source->file_name).first->second != first.source->file_name;
  });
}

class Bench : public Command {
 public:
  void declare(Flags& flags) override {
    declare_arguments(flags, arguments_);
    flags.repeated({"--vs", "OPTIONS|FILE",
                    "Also time a variant, side by side: other options, as in vectorize=never, target=sse4.2,threads=1, "
                    "deterministic or plan=FILE; or another .loop file"},
                   changes_);
    flags.assignments({"--sweep", "SIZE=VALUES", "Time at each value, as in n=100,200; n=64..4096 doubles"}, sweeps_);
    flags.value({"--time", "SECONDS", "How long to time each variant (default: 0.2)"}, seconds_);
    flags.value({"--seed", "N", "Draw other inputs (default: 0)"}, seed_);
    flags.toggle("--cold", cold_, "Flush the arrays from the caches before each run");
    flags.toggle("--nests", nests_, "Also time each outermost loop nest of a kernel on its own");
    flags.toggle("--json", json_, "Print JSON");
    flags.toggle("--csv", csv_, "Print CSV");
    flags.value({"--plot", "FILE.svg", "Also draw the results"}, plot_);
    baseline_options_.declare(flags);
  }

  ExitStatus carry_out(const Request& request) const override {
    check_options();
    if (names_a_program(request)) {
      if (!changes_.empty() || swept() || csv_ || plot_ || baseline_options_.to_check || baseline_options_.to_save)
        throw UsageError("a saved program is timed alone: with no --vs, --sweep, --csv, --plot or baseline");
      print(time_program(request, {arguments_, seconds_, static_cast<std::uint64_t>(seed_), json_}));
      return kSuccess;
    }
    const std::vector<Side> sides = read_sides(request, changes_);
    if (plot_) check_plot(*plot_, sides);
    const std::vector<Job> jobs =
        plan_jobs(sides, arguments_, swept() ? std::optional(read_sweep(sweeps_[0])) : std::nullopt);
    const Baselines baselines(baseline_options_, jobs);
    const bench::Table table = table_for(jobs);

    Results results;
    ExitStatus status = run_jobs(jobs, baselines, [&](const bench::Result& result) {
      if (!json_ && !csv_) print((results.empty() ? table.heading() : "") + table.row(result));
      results.push_back(result);
    });

    print(json_ ? bench::to_json(results) : csv_ ? bench::to_csv(results, swept()) : table.footing(results));
    for (const bench::Result& result : results) {
      if (!result.verdict || !result.verdict->regressed()) continue;
      print_error(describe_regression(result));
      status = std::max(status, kKernelFailed);
    }
    baselines.save(results);
    if (plot_ && !results.empty()) write_whole(*plot_, {bench::to_svg(results, swept())});
    return status;
  }

 private:
  void check_options() const {
    if (json_ && csv_) throw UsageError("--json and --csv both print to the standard output; choose one");
    if (sweeps_.size() > 1) throw UsageError("--sweep takes one size; fix the others with --arg");
    if ((cold_ || nests_) && (baseline_options_.to_check || baseline_options_.to_save)) {
      throw UsageError(fmt::format("{} cannot be used with a baseline, which holds whole kernels with warm caches",
                                   cold_ ? "--cold" : "--nests"));
    }
    if (seconds_ > 0 && seconds_ <= kMaxSeconds) return;
    throw UsageError(fmt::format("--time must be above 0 and at most {} seconds, not {}", kMaxSeconds, seconds_));
  }

  void check_plot(const std::string& file, const std::vector<Side>& sides) const {
    if (!file.ends_with(".svg")) throw UsageError(fmt::format("--plot {}: the name must end in .svg", file));
    for (const auto& baseline : {baseline_options_.to_check, baseline_options_.to_save}) {
      if (baseline && same_destination(file, *baseline))
        throw UsageError(fmt::format("--plot {}: it is the baseline", file));
    }
    for (const Side& side : sides) require_not_a_source(file, side.request);
    require_writable(file);
  }

  std::optional<std::string> swept() const { return sweeps_.empty() ? std::nullopt : std::optional(sweeps_[0].name); }

  bench::Table table_for(const std::vector<Job>& jobs) const {
    bench::Table table = {
        .swept = swept(), .with_baseline = baseline_options_.to_check.has_value(), .with_files = have_namesakes(jobs)};
    for (const Pick& pick : jobs.front().picks) table.variants.push_back(pick.side->label);
    for (const Job& job : jobs) {
      for (const Pick& pick : job.picks)
        table.kernels.push_back(table.title(pick.source->file_name, pick.kernel->name()) + (nests_ ? ":LINE" : ""));
    }
    return table;
  }

  Results run_job(const Job& job, const Baselines& baselines) const {
    const bench::Method method = {Seconds(seconds_), baselines.in_use(), cold_};
    for (int attempt = 1;; ++attempt) {
      Results results = bench::measure(enter(job, seed_), method);
      if (nests_) add_nests(results, job, seed_, method);
      if (baselines.judge(results) || attempt == kAttempts) return results;
    }
  }

  /// A job that fails is reported, and the others' figures are still of use.
  ExitStatus run_jobs(const std::vector<Job>& jobs, const Baselines& baselines,
                      const std::function<void(const bench::Result&)>& take) const {
    const Seconds planned = Seconds(seconds_) * (jobs.front().picks.size() + (baselines.in_use() ? 6 : 4));
    StatusLine line;
    ExitStatus status = kSuccess;
    for (std::size_t done = 0; done < jobs.size(); ++done) {
      const Job& job = jobs[done];
      const Seconds left = (done == 0 ? planned : line.elapsed() / done) * (jobs.size() - done);
      if (line.elapsed() + left >= StatusLine::kLong) {
        line.show(fmt::format("[{}/{}] {}, about {:.0f} s left", done + 1, jobs.size(), job.title, left.count()));
      }
      Results results;
      try {
        results = run_job(job, baselines);
      } catch (const std::exception&) {
        line.clear();
        status = std::max(status, report_failure(swept() ? job.title + ": " : ""));
      }
      line.clear();
      std::ranges::for_each(results, take);
    }
    return status;
  }

  std::vector<Assignment> arguments_;
  std::vector<std::string> changes_;
  std::vector<Assignment> sweeps_;
  double seconds_ = 0.2;
  std::int64_t seed_ = 0;
  bool cold_ = false;
  bool nests_ = false;
  bool json_ = false;
  bool csv_ = false;
  std::optional<std::string> plot_;
  BaselineOptions baseline_options_;
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<Bench>(); }

}  // namespace lanewise::cli
