#include <cstdio>
#include <new>

#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/files.h"

namespace lanewise::cli {
namespace {

constexpr const char* kFooter = R"(Examples:
  lanewise run softmax.loop --arg x=x.npy --save y=y.npy
  lanewise emit softmax.loop --format asm --target avx512
  lanewise explain softmax.loop
  lanewise bench softmax.loop --threads 1
  lanewise tune softmax.loop -o plans.json

`lanewise COMMAND --help` lists a command's options.
Exit status: 0; 1 if a kernel fails as it runs or misses a baseline; 2 for bad usage or source; 3 for a fault in lanewise.)";

struct Entry {
  const char* name;
  const char* help;
  std::unique_ptr<Command> command;
  void (Flags::*declare_files)(Request&) = &Flags::file;
};

ExitStatus carry_out(int argc, const char* const* argv) {
  const Entry entries[] = {
      {"run", "Compile a kernel and run it", run_command()},
      {"emit", "Print a stage of compiling, or code to build into a program", emit_command()},
      {"explain", "Say what became of each loop, what limits it, and what would help", explain_command()},
      {"bench", "Time kernels", bench_command(), &Flags::files_or_folders},
      {"tune", "Search for faster plans, and record them", tune_command(), &Flags::files_or_folders},
  };
  Request request;
  const Command* chosen = nullptr;
  CommandLine line("Compiles loops to vector code for the CPU, and runs them.", kFooter);
  for (const Entry& entry : entries) {
    Flags flags = line.add_command(entry.name, entry.help, [&] { chosen = entry.command.get(); });
    (flags.*entry.declare_files)(request);
    flags.value({"--kernel", "NAME", "Only the kernel of this name"}, request.kernel);
    entry.command->declare(flags);
    declare_compile_options(flags, request);
  }
  if (const auto status = line.parse(argc, argv)) return *status;
  return chosen->carry_out(request);
}

}  // namespace

ExitStatus execute(int argc, const char* const* argv) {
  try {
    return carry_out(argc, argv);
  } catch (const std::exception&) {
    return report_failure();
  }
}

ExitStatus report_failure(const std::string& context) {
  try {
    throw;
  } catch (const SourceError& error) {
    // It starts with the place, where editors look for it.
    std::fprintf(stderr, "%s\n", error.what());
    return kBadUsage;
  } catch (const UsageError& error) {
    print_error(context + error.what());
    return kBadUsage;
  } catch (const RunError& error) {
    print_error(context + error.what());
    return kKernelFailed;
  } catch (const std::bad_alloc&) {
    print_error(context + "out of memory");
    return kKernelFailed;
  } catch (const std::exception& error) {
    print_error(context + error.what());
    return kInternalError;
  }
}

}  // namespace lanewise::cli
