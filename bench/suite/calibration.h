#pragma once

namespace lanewise::bench {

/// Prints the cost model's prices as measured on this CPU beside the built-in ones, then a sweep across each of the two
/// rules that keep a loop scalar.
void report_calibration();

}  // namespace lanewise::bench
