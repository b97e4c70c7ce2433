#include "cli/selection.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/kernel.h"
#include "api/scalar.h"
#include "cli/npy.h"

namespace lanewise::cli {
namespace {

void read_argument(const Parameter& parameter, const std::string& value, bench::Inputs& inputs) {
  if (inputs.arrays.contains(parameter.name) || inputs.numbers.contains(parameter.name)) {
    throw UsageError("it is given twice");
  }
  const std::optional<Argument> number = api::parse_number(value);
  if (parameter.is_buffer()) {
    if (number) throw UsageError(fmt::format("it is a buffer, and needs a .npy file, not the number {}", value));
    inputs.arrays.emplace(parameter.name, read_npy(value, parameter.type));
  } else {
    if (!number)
      throw UsageError(fmt::format("it needs a number of type {}, not '{}'", name_of(parameter.type), value));
    inputs.numbers.emplace(parameter.name, *number);
  }
}

}  // namespace

std::vector<bench::Source> read_sources(const Request& request) {
  std::vector<bench::Source> sources;
  for (const std::string& place : request.files) {
    if (request.takes_folders) {
      for (const auto& file : bench::loop_files(place)) sources.push_back(bench::read_source(file));
    } else {
      sources.push_back(bench::read_source(place));
    }
  }
  if (!request.kernel) return sources;

  const std::string all_names = kernel_names(sources);
  for (bench::Source& source : sources) {
    std::erase_if(source.kernels, [&](const Kernel& kernel) { return kernel.name() != *request.kernel; });
  }
  std::erase_if(sources, [](const bench::Source& source) { return source.kernels.empty(); });
  if (!sources.empty()) return sources;
  throw UsageError(fmt::format("there is no kernel '{}'; the choices are: {}", *request.kernel, all_names));
}

std::string kernel_names(const std::vector<bench::Source>& sources) {
  std::string names;
  for (const bench::Source& source : sources) {
    for (const Kernel& kernel : source.kernels) names += (names.empty() ? "" : ", ") + kernel.name();
  }
  return names;
}

bench::Inputs read_arguments(const Kernel& kernel, std::span<const Assignment> arguments) {
  bench::Inputs inputs;
  for (const auto& [name, value] : arguments) {
    const Parameter& parameter = kernel.parameters()[api::position_of(kernel, name)];
    try {
      read_argument(parameter, value, inputs);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("--arg {}: {}", name, error.what()));
    }
  }
  return inputs;
}

}  // namespace lanewise::cli
