#pragma once

#include <variant>

#include "api/lanewise.h"

namespace lanewise::cli {

enum ExitStatus : int { kSuccess = 0, kKernelFailed = 1, kBadUsage = 2, kInternalError = 3 };

enum class Command : std::uint8_t { Run, Emit, Explain, Bench };

/// `NAME=VALUE`.
struct Assignment {
  std::string name;
  std::string value;
};

/// What a command line asks for.
struct Request {
  Command command = Command::Run;
  std::vector<std::string> files;
  std::optional<std::string> kernel;
  Options options;
  std::vector<Assignment> arguments;
  std::vector<Assignment> saves;
  std::optional<Format> format;
  std::optional<std::string> after;
  std::optional<std::string> output;
  bool json = false;
};

/// A status means that help, the version or a complaint has been printed, and nothing is left to do.
std::variant<Request, ExitStatus> parse_command_line(int argc, const char* const* argv);

}  // namespace lanewise::cli
