#pragma once

#include "cli/flags.h"

namespace lanewise::cli {

/// Carries out a whole command line, and reports any error.
ExitStatus execute(int argc, const char* const* argv);

/// A command, with the values of its own options.
class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Flags& flags) = 0;
  virtual ExitStatus carry_out(const Request& request) const = 0;
};

std::unique_ptr<Command> run_command();
std::unique_ptr<Command> emit_command();
std::unique_ptr<Command> explain_command();
std::unique_ptr<Command> bench_command();
std::unique_ptr<Command> tune_command();

}  // namespace lanewise::cli
