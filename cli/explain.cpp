#include "cli/commands.h"
#include "cli/files.h"
#include "cli/selection.h"

namespace lanewise::cli {
namespace {

class Explain : public Command {
 public:
  void declare(Flags& flags) override { flags.toggle("--json", json_, "Print JSON"); }

  ExitStatus carry_out(const Request& request) const override {
    const std::vector<Kernel> kernels = read_sources(request).front().kernels;
    print(json_ ? explain_json(kernels, request.options) : explain(kernels, request.options));
    return kSuccess;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<Explain>(); }

}  // namespace lanewise::cli
