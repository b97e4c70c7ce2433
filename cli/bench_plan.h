#pragma once

// From the options of `lanewise bench` to what it has to time.

#include "bench/source.h"
#include "cli/request.h"

namespace lanewise::cli {

/// The command line's own kernels and options, or what one `--vs` makes of them.
struct Side {
  std::string label;
  Request request;
  /// Where its kernels come from, if from other files than the first side's.
  std::vector<bench::Source> sources;
};

/// The first side, then one for each of `changes`: a file, a folder, or options such as "target=avx2,threads=1".
std::vector<Side> read_sides(const Request& request, const std::vector<std::string>& changes);

struct Sweep {
  std::string size;
  std::vector<std::int64_t> values;
};

/// From such as "n=1,3,64..4096", where a range doubles from its start, and has its end.
Sweep read_sweep(const Assignment& given);

/// A kernel as one side has it.
struct Pick {
  const Side* side;
  const bench::Source* source;
  const Kernel* kernel;
};

/// What is timed side by side.
struct Job {
  std::vector<Pick> picks;
  /// Those of `--arg`, and one value of the sweep.
  std::vector<Assignment> arguments;
  std::string title;
};

/// A job for each kernel of the first side, and each value of the sweep if the kernel has that size.
std::vector<Job> plan_jobs(const std::vector<Side>& sides, const std::vector<Assignment>& arguments,
                           const std::optional<Sweep>& sweep);

}  // namespace lanewise::cli
