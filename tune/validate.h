#pragma once

#include <lanewise/tune.hpp>

namespace lanewise::tuning {

/// Throws a `UsageError` unless this is a number of seconds that a search can have.
void validate_budget(double seconds);

/// Throws a `UsageError` for options with which no kernel can be tuned.
void validate(const Options& options, const TuneOptions& tune_options);

}  // namespace lanewise::tuning
