#pragma once

// Tuning records as files.

#include <filesystem>

#include "cli/request.h"

namespace lanewise::cli {

/// Throws a `UsageError` if the file cannot be read, or is not a record.
TuningRecord read_record(const std::filesystem::path& path);

/// Says on the standard error which of these kernels get the default plan in spite of `--plan`, and why.
void note_missing_plans(const Request& request, std::span<const Kernel> kernels);

}  // namespace lanewise::cli
