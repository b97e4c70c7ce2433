#pragma once

#include <lanewise/tune.hpp>

namespace lanewise::bench {

/// Throws a `UsageError` for options with which no kernel can be tuned.
void validate(const Options& options, const TuneOptions& tune_options);

}  // namespace lanewise::bench
