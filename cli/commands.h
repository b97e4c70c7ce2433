#pragma once

#include "cli/request.h"

namespace lanewise::cli {

ExitStatus run_command(const Request& request);
ExitStatus emit_command(const Request& request);
ExitStatus explain_command(const Request& request);
ExitStatus bench_command(const Request& request);

}  // namespace lanewise::cli
