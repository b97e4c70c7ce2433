#pragma once

#include "bench/driver/baseline.h"

namespace lanewise::bench {

std::string to_json(const std::vector<Result>& results);

std::string to_json(const Baseline& baseline);
/// Anything but a baseline of a known version is a `UsageError`.
Baseline baseline_from_json(std::string_view text, const std::string& file_name);

/// `text`, with U+FFFD for what is not UTF-8. A file's name need not be.
std::string as_utf8(const std::string& text);

}  // namespace lanewise::bench
