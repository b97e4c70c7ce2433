#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/check.h"
#include "api/kernel.h"
#include "api/scalar.h"
#include "api/shapes.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/files.h"
#include "cli/npy.h"
#include "cli/saved_program.h"
#include "cli/selection.h"

namespace lanewise::cli {
namespace {

constexpr std::int64_t kElementsShown = 8;

/// The least, the greatest and the mean, with NaNs counted apart.
std::string statistics(const bench::Tensor& tensor) {
  const auto value_at = [&](std::int64_t offset) { return api::to_double(tensor.at(offset)); };
  std::int64_t least = 0;
  std::int64_t greatest = 0;
  std::int64_t count = 0;
  double sum = 0;
  for (std::int64_t i = 0; i < tensor.length(); ++i) {
    const double value = value_at(i);
    if (std::isnan(value)) continue;
    if (count == 0 || value < value_at(least)) least = i;
    if (count == 0 || value > value_at(greatest)) greatest = i;
    sum += value;
    ++count;
  }
  if (count == 0) return "all NaN";
  const std::string nans = count < tensor.length() ? fmt::format(", {} NaN", tensor.length() - count) : "";
  return fmt::format("min {}, max {}, mean {:.6g}{}", api::to_text(tensor.at(least), tensor.type()),
                     api::to_text(tensor.at(greatest), tensor.type()), sum / count, nans);
}

std::string summary(std::string_view name, const bench::Tensor& tensor) {
  std::string text = fmt::format("{}: {} = [", name, api::describe(tensor.type(), tensor.shape()));
  for (std::int64_t i = 0; i < std::min(tensor.length(), kElementsShown); ++i) {
    text += (i > 0 ? ", " : "") + api::to_text(tensor.at(i), tensor.type());
  }
  return text + (tensor.length() > kElementsShown ? fmt::format(", ...]\n  {}\n", statistics(tensor)) : "]\n");
}

/// Before the run, so that one bad `--save` does not leave the others half done.
void check_saves(const Kernel& kernel, const std::vector<Assignment>& saves, const Request& request) {
  for (const Assignment& save : saves) {
    if (!kernel.parameters()[api::position_of(kernel, save.name)].is_buffer()) {
      throw UsageError(fmt::format("--save {}: it is not a buffer", save.name));
    }
    const auto shares_file = [&](const Assignment& other) { return same_destination(save.value, other.value); };
    if (std::ranges::count_if(saves, shares_file) > 1) {
      throw UsageError(fmt::format("--save {}: {} is named twice", save.name, save.value));
    }
    require_not_a_source(save.value, request);
    require_writable(save.value);
  }
}

class Run : public Command {
 public:
  void declare(Flags& flags) override {
    declare_arguments(flags, arguments_);
    flags.assignments({"--save", "NAME=FILE.npy", "Write a buffer to a file, and print no summary"}, saves_);
    flags.toggle("--check", checks_, "Interpret the kernel, and fail at a race or a read of uninitialised scratch");
  }

  ExitStatus carry_out(const Request& request) const override {
    const bool is_program = names_a_program(request);
    if (is_program && checks_) throw UsageError("--check takes a kernel, not a saved program");
    const std::vector<bench::Source> sources =
        is_program ? std::vector{program_source(request)} : read_sources(request);
    const bench::Source& source = sources.front();
    if (source.kernels.size() > 1) {
      throw UsageError(
          fmt::format("{} has several kernels; choose one with --kernel: {}", source.file_name, kernel_names(sources)));
    }
    const Kernel& kernel = source.kernels.front();
    check_saves(kernel, saves_, request);
    const bench::Inputs inputs = bench::draw_inputs(source, kernel, read_arguments(kernel, arguments_));

    std::string times;
    if (is_program) {
      times = run_program(request, inputs.arguments());
    } else if (checks_) {
      api::run_checked(kernel, inputs.arguments());
    } else {
      compile(kernel, request.options).run(inputs.arguments());
    }

    for (const auto& [name, file] : saves_) write_npy(file, inputs.arrays.at(name));
    for (const Parameter& parameter : kernel.parameters()) {
      if (saves_.empty() && parameter.is_written()) print(summary(parameter.name, inputs.arrays.at(parameter.name)));
    }
    if (saves_.empty()) print(times);
    return kSuccess;
  }

 private:
  std::vector<Assignment> arguments_;
  std::vector<Assignment> saves_;
  bool checks_ = false;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<Run>(); }

}  // namespace lanewise::cli
