#pragma once

#include <lanewise/tune.hpp>

namespace lanewise::tuning {

/// `lanewise::tune`, for calls that may hold `scratch_limit` bytes.
TuneResult tune(const Kernel& kernel, const Arguments& arguments, const Options& options,
                const TuneOptions& tune_options, std::size_t scratch_limit);

}  // namespace lanewise::tuning
