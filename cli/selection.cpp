#include "cli/selection.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/kernel.h"
#include "api/scalar.h"
#include "cli/files.h"
#include "cli/npy.h"
#include "cli/plans.h"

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

bool has_parameter(const Kernel& kernel, const std::string& name) {
  return std::ranges::count(kernel.parameters(), name, &Parameter::name) > 0;
}

void keep_only(const std::string& name, std::vector<bench::Source>& sources) {
  const std::string all_names = kernel_names(sources);
  for (bench::Source& source : sources) {
    std::erase_if(source.kernels, [&](const Kernel& kernel) { return kernel.name() != name; });
  }
  std::erase_if(sources, [](const bench::Source& source) { return source.kernels.empty(); });
  if (sources.empty()) throw UsageError(fmt::format("there is no kernel '{}'; the choices are: {}", name, all_names));
}

}  // namespace

std::vector<bench::Source> read_sources(const Request& request) {
  std::vector<bench::Source> sources;
  for (const std::string& path : request.files) {
    if (request.takes_folders) {
      for (const auto& file : bench::loop_files(path)) sources.push_back(bench::read_source(file));
    } else {
      sources.push_back(bench::read_source(path));
    }
  }
  if (request.kernel) keep_only(*request.kernel, sources);
  for (const bench::Source& source : sources) {
    for (const Kernel& kernel : source.kernels) {
      for (const std::string& warning : kernel.warnings()) print_warning(source.file_name + ": " + warning);
    }
    note_missing_plans(request, source.kernels);
  }
  return sources;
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

void require_known_arguments(const std::vector<bench::Source>& sources, std::span<const Assignment> arguments) {
  for (const Assignment& argument : arguments) {
    const auto takes_it = [&](const Kernel& kernel) { return has_parameter(kernel, argument.name); };
    if (std::ranges::none_of(sources,
                             [&](const auto& source) { return std::ranges::any_of(source.kernels, takes_it); })) {
      throw UsageError(fmt::format("--arg {}: no kernel has such a parameter", argument.name));
    }
  }
}

bench::Inputs read_matching_arguments(const Kernel& kernel, std::vector<Assignment> arguments) {
  std::erase_if(arguments, [&](const Assignment& argument) { return !has_parameter(kernel, argument.name); });
  return read_arguments(kernel, arguments);
}

}  // namespace lanewise::cli
