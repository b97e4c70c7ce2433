#include "cli/commands.h"
#include "cli/files.h"
#include "cli/selection.h"

namespace lanewise::cli {

ExitStatus emit_command(const Request& request) {
  if (request.after && request.format.value_or(Format::Ir) != Format::Ir) {
    throw UsageError("--after prints the IR, so it goes only with --format ir");
  }
  const std::vector<Kernel> kernels = read_sources(request).front().kernels;
  const std::string text = request.after ? emit_ir_after(kernels, *request.after, request.options)
                                         : emit(kernels, request.format.value_or(Format::Cpp), request.options);
  if (request.output && request.output != "-") {
    write_whole(*request.output, {text});
  } else {
    print(text);
  }
  return kSuccess;
}

ExitStatus explain_command(const Request& request) {
  const std::vector<Kernel> kernels = read_sources(request).front().kernels;
  print(request.json ? explain_json(kernels, request.options) : explain(kernels, request.options));
  return kSuccess;
}

}  // namespace lanewise::cli
