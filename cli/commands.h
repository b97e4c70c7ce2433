#pragma once

#include "cli/request.h"

namespace lanewise::cli {

/// Carries out a whole command line, and reports any error.
ExitStatus execute(int argc, const char* const* argv);

ExitStatus run_command(const Request& request);
ExitStatus emit_command(const Request& request);
ExitStatus explain_command(const Request& request);
ExitStatus bench_command(const Request& request);

}  // namespace lanewise::cli
