#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/files.h"
#include "cli/selection.h"

namespace lanewise::cli {
namespace {

class Emit : public Command {
 public:
  void declare(Flags& flags) override {
    flags.choice<Format>("--format", format_,
                         {{"cpp", Format::Cpp}, {"ir", Format::Ir}, {"llvm", Format::Llvm}, {"asm", Format::Assembly}},
                         "The stage to print (default: cpp)");
    flags.value({"--after", "PASS", fmt::format("Print the IR after a pass: {}", fmt::join(pass_names(), ", "))},
                after_);
    flags.value({"-o,--output", "OUT", "Write to a file"}, output_);
  }

  ExitStatus carry_out(const Request& request) const override {
    if (after_ && format_.value_or(Format::Ir) != Format::Ir) {
      throw UsageError("--after prints the IR, so it goes only with --format ir");
    }
    const std::vector<Kernel> kernels = read_sources(request).front().kernels;
    write_output(output_, after_ ? emit_ir_after(kernels, *after_, request.options)
                                 : emit(kernels, format_.value_or(Format::Cpp), request.options));
    return kSuccess;
  }

 private:
  std::optional<Format> format_;
  std::optional<std::string> after_;
  std::optional<std::string> output_;
};

}  // namespace

std::unique_ptr<Command> emit_command() { return std::make_unique<Emit>(); }

}  // namespace lanewise::cli
