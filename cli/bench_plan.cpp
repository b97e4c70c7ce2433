#include "cli/bench_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/recipe.h"
#include "api/scalar.h"
#include "api/shapes.h"
#include "api/targets.h"
#include "cli/common_flags.h"
#include "cli/plans.h"
#include "cli/selection.h"

namespace lanewise::cli {
namespace {

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> pieces(1);
  for (const char letter : text) {
    if (letter == ',') {
      pieces.emplace_back();
    } else {
      pieces.back() += letter;
    }
  }
  return pieces;
}

/// An option that takes no value.
bool is_switch(const std::string& word) {
  return word == "deterministic" || word == "contract" || word == "no-cache" || word.starts_with("--");
}

/// An option's name wins over a file of that name, which can be written with "./".
bool names_kernels(const std::string& change) {
  std::error_code ignored;
  return change.ends_with(".loop") || (!is_switch(change) && std::filesystem::exists(change, ignored));
}

/// Whether `--OPTION=VALUE` parses.
bool takes_value(const std::string& option, const std::string& value) {
  Request unused;
  try {
    parse_options({fmt::format("--{}={}", option, value)},
                  [&](Flags& flags) { declare_compile_options(flags, unused); });
  } catch (const UsageError&) {
    return false;
  }
  return true;
}

/// Such as the 2 in "threads=1,2", where `before` is "--threads=1".
void refuse_second_value(const std::string& before, const std::string& piece) {
  const std::size_t equals = before.find('=');
  if (equals == std::string::npos || piece.find('=') != std::string::npos || is_switch(piece)) return;
  const std::string option = before.substr(2, equals - 2);
  if (option == "disable" || !takes_value(option, piece)) return;
  throw UsageError(fmt::format("each variant needs a --vs of its own, as in --vs {}={}", option, piece));
}

/// "threads=1,disable=a,b" stands for `--threads=1 --disable=a,b`.
std::vector<std::string> as_options(const std::string& change) {
  const std::vector<std::string_view> optimizations = optimization_names();
  std::vector<std::string> words;
  for (const std::string& piece : split_at_commas(change)) {
    if (piece.empty() || piece.ends_with('=')) throw UsageError("an option or its value is missing");
    if (!words.empty() && words.back().starts_with("--disable=") && std::ranges::count(optimizations, piece) > 0) {
      words.back() += "," + piece;
    } else {
      if (!words.empty()) refuse_second_value(words.back(), piece);
      words.push_back(piece.starts_with("--") ? piece : "--" + piece);
    }
  }
  return words;
}

void require_usable(const Options& options) { api::require_runnable(api::resolve(options).machine.isa); }

Side changed(const Side& first, const std::string& change) {
  Side side = {change, first.request};
  if (change.ends_with(".json") && change.find('=') == std::string::npos) {
    throw UsageError(fmt::format("write --vs plan={0} for a tuning record, or --baseline {0} for a baseline", change));
  }
  if (names_kernels(change)) {
    side.request.files = {change};
    side.request.kernel.reset();
    side.sources = read_sources(side.request);
    return side;
  }
  parse_options(as_options(change), [&](Flags& flags) { declare_compile_options(flags, side.request); });
  require_usable(side.request.options);
  const Options& now = side.request.options;
  const Options& before = first.request.options;
  if (side.request.plan_file != first.request.plan_file || now.target != before.target ||
      now.deterministic != before.deterministic) {
    for (const bench::Source& source : first.sources) note_missing_plans(side.request, source.kernels);
  }
  return side;
}

std::int64_t read_size(std::string_view text) {
  std::int64_t value = 0;
  const std::optional<Argument> number = api::parse_number(text);
  if (!number || !api::store_number(Type::I64, *number, &value) || value < 0 || value > api::kMaxSize) {
    throw UsageError(fmt::format("--sweep: '{}' is not a size; write such as n=100,200 or n=64..4096", text));
  }
  return value;
}

std::vector<Pick> kernels_of(const Side& side) {
  std::vector<Pick> picks;
  for (const bench::Source& source : side.sources) {
    for (const Kernel& kernel : source.kernels) picks.push_back({&side, &source, &kernel});
  }
  return picks;
}

/// What `side` has in place of `first`: the kernel of that name, or if each side has only one, that.
Pick counterpart(const Pick& first, const Side& side) {
  if (side.sources.empty()) return {&side, first.source, first.kernel};
  std::vector<Pick> picks = kernels_of(side);
  if (picks.size() == 1 && kernels_of(*first.side).size() == 1) return picks[0];
  std::erase_if(picks, [&](const Pick& pick) { return pick.kernel->name() != first.kernel->name(); });
  if (picks.size() == 1) return picks[0];
  throw UsageError(fmt::format("--vs {}: it has {} kernel '{}'; it has {}", side.label,
                               picks.empty() ? "no" : "more than one", first.kernel->name(),
                               kernel_names(side.sources)));
}

bool has_size(const Kernel& kernel, const std::string& name) {
  return std::ranges::any_of(kernel.parameters(), [&](const Parameter& parameter) {
    return parameter.kind == ParameterKind::Size && parameter.name == name;
  });
}

/// An `--arg` or a sweep is for the kernels that have such a parameter, and there must be one.
void check_names(const std::vector<Side>& sides, const std::vector<Assignment>& arguments,
                 const std::optional<Sweep>& sweep) {
  std::vector<bench::Source> sources;
  for (const Side& side : sides) sources.insert(sources.end(), side.sources.begin(), side.sources.end());
  require_known_arguments(sources, arguments);
  if (!sweep) return;
  if (std::ranges::count(arguments, sweep->size, &Assignment::name) > 0) {
    throw UsageError(fmt::format("--sweep {}: --arg gives it too", sweep->size));
  }
  const auto is_swept = [&](const Pick& pick) { return has_size(*pick.kernel, sweep->size); };
  if (std::ranges::none_of(kernels_of(sides[0]), is_swept)) {
    throw UsageError(fmt::format("--sweep {}: no kernel has such a size", sweep->size));
  }
}

}  // namespace

std::vector<Side> read_sides(const Request& request, const std::vector<std::string>& changes) {
  require_usable(request.options);
  std::vector<Side> sides = {
      {request.options.deterministic ? "deterministic" : "default", request, read_sources(request)}};
  for (const std::string& change : changes) {
    try {
      sides.push_back(changed(sides[0], change));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("--vs {}: {}", change, error.what()));
    }
    for (int number = 2; std::ranges::count(sides, sides.back().label, &Side::label) > 1; ++number) {
      sides.back().label = fmt::format("{} ({})", change, number);
    }
  }
  return sides;
}

Sweep read_sweep(const Assignment& given) {
  Sweep sweep = {given.name};
  for (const std::string& piece : split_at_commas(given.value)) {
    const std::size_t dots = piece.find("..");
    const std::int64_t low = read_size(piece.substr(0, dots));
    const std::int64_t high = dots == std::string::npos ? low : read_size(piece.substr(dots + 2));
    if (low > high) throw UsageError(fmt::format("--sweep: the range {} ends below its start", piece));
    for (std::int64_t value = low; value < high; value = std::max<std::int64_t>(2 * value, 1)) {
      sweep.values.push_back(value);
    }
    sweep.values.push_back(high);
  }
  std::ranges::sort(sweep.values);
  sweep.values.erase(std::ranges::unique(sweep.values).begin(), sweep.values.end());
  return sweep;
}

std::vector<Job> plan_jobs(const std::vector<Side>& sides, const std::vector<Assignment>& arguments,
                           const std::optional<Sweep>& sweep) {
  check_names(sides, arguments, sweep);
  std::vector<Job> jobs;
  for (const Pick& first : kernels_of(sides[0])) {
    Job job = {{first}, arguments, first.kernel->name()};
    for (const Side& side : std::span(sides).subspan(1)) job.picks.push_back(counterpart(first, side));
    if (!sweep || !has_size(*first.kernel, sweep->size)) {
      jobs.push_back(job);
      continue;
    }
    for (const std::int64_t value : sweep->values) {
      Job& point = jobs.emplace_back(job);
      point.arguments.push_back({sweep->size, std::to_string(value)});
      point.title += fmt::format(" {}={}", sweep->size, value);
    }
  }
  return jobs;
}

}  // namespace lanewise::cli
