#pragma once

#include <string>
#include <vector>

namespace lanewise::bench {

struct Finished {
  int status;  ///< The exit status, or 128 plus the signal that ended it.
  std::string output;
  std::string errors;
};

/// Runs a program, found on the `PATH`, without a shell. Throws `std::system_error` if it cannot be started.
Finished run_process(std::vector<std::string> command);

}  // namespace lanewise::bench
