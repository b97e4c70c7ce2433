#pragma once

#include <optional>
#include <string>

#include "ir/kernel.h"
#include "tests/support/arguments.h"

namespace lanewise::testing {

/// The first difference between the buffers of two runs of `kernel`, or damage beside a buffer, in words.
///
/// Bits must be equal, but for what the IR leaves open: any NaN equals any other; where a float `min` or `max` flows
/// in, the zeros are equal; and floats need only be close where an approximate function or a float sum flows in.
std::optional<std::string> find_difference(const ir::Kernel& kernel, const Arguments& expected,
                                           const Arguments& actual);

/// Damage beside a buffer, which even a failed run must not do.
std::optional<std::string> find_overrun(const ir::Kernel& kernel, const Arguments& actual);

}  // namespace lanewise::testing
