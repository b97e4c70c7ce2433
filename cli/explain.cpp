#include "cli/commands.h"
#include "cli/files.h"
#include "cli/selection.h"

namespace lanewise::cli {
namespace {

class Explain : public Command {
 public:
  void declare(Flags& flags) override {
    flags.toggle("--json", json_, "Print JSON");
    flags.toggle("--html", html_, "Print a web page with the source, C++ and assembly side by side");
    flags.value({"-o,--output", "OUT", "Write to a file"}, output_);
  }

  ExitStatus carry_out(const Request& request) const override {
    if (json_ && html_) throw UsageError("give --json or --html, not both");
    require_not_a_source(output_, request);
    const std::vector<Kernel> kernels = read_sources(request).front().kernels;
    write_output(output_, html_   ? explain_html(kernels, request.options)
                          : json_ ? explain_json(kernels, request.options)
                                  : explain(kernels, request.options));
    return kSuccess;
  }

 private:
  bool json_ = false;
  bool html_ = false;
  std::optional<std::string> output_;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<Explain>(); }

}  // namespace lanewise::cli
