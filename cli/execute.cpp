#include <cstdio>
#include <new>

#include "cli/commands.h"
#include "cli/files.h"

namespace lanewise::cli {
namespace {

ExitStatus carry_out(const Request& request) {
  switch (request.command) {
    case Command::Run: return run_command(request);
    case Command::Emit: return emit_command(request);
    case Command::Explain: return explain_command(request);
    case Command::Bench: break;
  }
  return bench_command(request);
}

}  // namespace

ExitStatus execute(int argc, const char* const* argv) {
  try {
    const auto parsed = parse_command_line(argc, argv);
    const Request* request = std::get_if<Request>(&parsed);
    return request != nullptr ? carry_out(*request) : std::get<ExitStatus>(parsed);
  } catch (const SourceError& error) {
    // It starts with the place, where editors look for it.
    std::fprintf(stderr, "%s\n", error.what());
    return kBadUsage;
  } catch (const UsageError& error) {
    print_error(error.what());
    return kBadUsage;
  } catch (const RunError& error) {
    print_error(error.what());
    return kKernelFailed;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
    return kKernelFailed;
  } catch (const std::exception& error) {
    print_error(error.what());
    return kInternalError;
  }
}

}  // namespace lanewise::cli
