#pragma once

// Tuning records as files.

#include <filesystem>

#include "cli/request.h"

namespace lanewise::cli {

/// Throws a `UsageError` if the file cannot be read, or is not a record.
TuningRecord read_record(const std::filesystem::path& path);

/// The record that `add_to_record` would add to, which is empty if there is none yet. Throws a `UsageError` if the file
/// is something else, or cannot be written, so that no tuning is done in vain.
TuningRecord open_record(const std::filesystem::path& path);

/// Merges `entries` into the file as it is now. Processes that do so at once lose nothing of each other's.
void add_to_record(const std::filesystem::path& path, const TuningRecord& entries);

/// Says on the standard error which parts of the kernel's entry in `options.plan` are not followed, and why.
void note_unmatched_parts(const Kernel& kernel, const Options& options);

/// The same for `--plan`, and which of these kernels get the default plan in spite of it.
void note_missing_plans(const Request& request, std::span<const Kernel> kernels);

}  // namespace lanewise::cli
