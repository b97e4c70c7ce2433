#pragma once

#include "cli/flags.h"

namespace lanewise::cli {

/// Carries out a whole command line, and reports any error.
ExitStatus execute(int argc, const char* const* argv);

/// In a handler of a `std::exception`: prints it after `context`, and gives the status that it calls for.
ExitStatus report_failure(const std::string& context = "");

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
