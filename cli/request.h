#pragma once

#include <lanewise/lanewise.hpp>

namespace lanewise::cli {

enum ExitStatus : int { kSuccess = 0, kKernelFailed = 1, kBadUsage = 2, kInternalError = 3 };

/// `NAME=VALUE`.
struct Assignment {
  std::string name;
  std::string value;
};

/// The part of a command line that all commands share.
struct Request {
  std::vector<std::string> files;
  /// Whether a folder among `files` stands for the `.loop` files in it.
  bool takes_folders = false;
  std::optional<std::string> kernel;
  Options options;
  /// Where `options.plan` was read from.
  std::optional<std::string> plan_file;
};

}  // namespace lanewise::cli
