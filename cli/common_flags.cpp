#include "cli/common_flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/plans.h"

namespace lanewise::cli {

void declare_compile_options(Flags& flags, Request& request) {
  Options& options = request.options;
  flags.group("Compiling");
  flags.choice("--target", options.target, kTargets, "The instruction set (default: native)");
  flags.value({"--threads", "N", "Threads to run on (default: one for each CPU)"}, options.threads);
  flags.choice("--vectorize", options.vectorize, kVectorizeModes,
               "auto, the default, keeps a loop scalar where that is faster");
  flags.value({"--non-contiguous-limit", "N", "A loop with more per-lane operations than N stays scalar"},
              options.non_contiguous_limit);
  flags.value({"--non-contiguous-share", "F", "So does one where their share is over F, from 0 to 1"},
              options.non_contiguous_share);
  flags.choice("--bounds", options.bounds, kBoundsModes, "With trusted, you vouch for every access (default: checked)");
  flags.toggle("--deterministic", options.deterministic, "Give the same bits on any number of threads");
  flags.toggle("--contract", options.contract, "Allow a * b + c to be rounded once");
  flags.toggle("--no-cache", options.cache, "Neither read nor write the cache", false);
  flags.list(
      {"--disable", "PASS", fmt::format("Switch off an optimization: {}", fmt::join(optimization_names(), ", "))},
      options.disable);
  flags.value<std::string>({"--plan", "RECORD", "Use the plans that `lanewise tune` wrote there"},
                           [&request](const std::string& file) {
                             request.options.plan = read_record(file);
                             request.plan_file = file;
                           });
}

void declare_arguments(Flags& flags, std::vector<Assignment>& arguments) {
  flags.assignments({"--arg", "NAME=VALUE|FILE.npy", "Give a number or an array; other inputs are drawn"}, arguments);
}

}  // namespace lanewise::cli
