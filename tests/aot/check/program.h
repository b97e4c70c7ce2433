#pragma once

// Kernels built ahead of time into one C program, and calls of them in that program's process.

#include <filesystem>

#include "bench/inputs.h"
#include "bench/suite/process.h"

namespace lanewise::testing {

/// Each is the first words of a command.
struct Toolchain {
  std::vector<std::string> c_compiler = {"cc"};
  /// If there is one, it builds `--format source`. If not, the kernels come as `--format object`.
  std::vector<std::string> cpp_compiler;
  std::vector<std::string> emulator;
};

class Program {
 public:
  /// Builds in `folder`. A compiler's error or warning is an `Error`.
  Program(std::vector<Kernel> kernels, const Options& options, Toolchain toolchain, std::filesystem::path folder);

  /// Runs the kernel at this position, and changes the arrays of `inputs`. The status is an `lw_status`, and the
  /// output is the error's message.
  bench::Finished call(std::size_t kernel, const bench::Inputs& inputs, int threads) const;

 private:
  std::vector<Kernel> kernels_;
  Toolchain toolchain_;
  std::filesystem::path folder_;
};

}  // namespace lanewise::testing
