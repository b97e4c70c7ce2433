#pragma once

// What the commands do with the folder of a saved program.

#include <lanewise/program.hpp>
#include "bench/inputs.h"
#include "cli/request.h"

namespace lanewise::cli {

/// Whether the request's file is such a folder. Throws a `UsageError` if it is one among several.
bool names_a_program(const Request& request);

/// Its text, with its signature as the only kernel, for drawing inputs.
bench::Source program_source(const Request& request);

/// Runs it once, and gives a table of each kernel's time.
std::string run_program(const Request& request, const Arguments& arguments);

/// Those of its kernels that `--kernel` chooses, and the options that its text asks for.
std::pair<std::vector<Kernel>, Options> program_kernels(const Request& request);

/// Its object for the request's target, or else its header.
std::string program_for_c(const Request& request, bool is_object);

enum class Report : std::uint8_t { Text, Json, Html };

/// The report on its kernels. As text, and if it `may_run`, that ends in their times.
std::string explain_program(const Request& request, Report report, const std::vector<Assignment>& arguments,
                            bool may_run);

struct ProgramTiming {
  std::vector<Assignment> arguments;
  double seconds = 0.2;
  std::uint64_t seed = 0;
  bool as_json = false;
};

/// The time of a call, and that of each kernel in it.
std::string time_program(const Request& request, const ProgramTiming& how);

}  // namespace lanewise::cli
