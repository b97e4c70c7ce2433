#include "api/arguments.h"

#include <fmt/core.h>

#include <bit>

#include "api/kernel.h"
#include "api/scalar.h"
#include "api/shapes.h"

namespace lanewise::api {
namespace {

struct BoundArray {
  const Parameter* parameter;
  Footprint footprint;
};

[[noreturn]] void refuse(const Kernel& kernel, const Parameter& parameter, std::string_view problem) {
  throw UsageError(fmt::format("kernel '{}': '{}' {}", kernel.name(), parameter.name, problem));
}

const Argument& argument_for(const Kernel& kernel, const Parameter& parameter, const Arguments& arguments) {
  const auto found = arguments.find(parameter.name);
  if (found == arguments.end()) refuse(kernel, parameter, "is not given");
  return found->second;
}

void check_array(const Kernel& kernel, std::size_t position, const Argument& argument, const ir::SizeValues& sizes) {
  const Parameter& parameter = kernel.parameters()[position];
  const ir::Buffer& buffer = *kernel.state().ir.params[position].buffer;
  const Array* array = std::get_if<Array>(&argument);
  if (array == nullptr) refuse(kernel, parameter, fmt::format("must be {}, but is a number", describe(buffer)));

  const Shape shape = shape_of(kernel, buffer, sizes);
  if (array->type != parameter.type || as_declared(array->shape, buffer) != shape) {
    std::string wanted = describe(buffer);
    if (const std::string here = describe(parameter.type, shape); here != wanted) wanted += ", here " + here;
    refuse(kernel, parameter, fmt::format("must be {}, but is {}", wanted, describe(array->type, array->shape)));
  }
  const auto address = reinterpret_cast<std::uintptr_t>(array->data);
  const std::int64_t bytes = length_of(shape) * size_of(parameter.type);
  if (parameter.is_written() && !array->writable) refuse(kernel, parameter, "is written, but its array is read-only");
  if (bytes > 0 && address == 0) refuse(kernel, parameter, "is a null pointer");
  if (bytes > 0 && address % size_of(parameter.type) != 0) refuse(kernel, parameter, "is not aligned for its type");
}

void refuse_overlaps(const Kernel& kernel, const std::vector<BoundArray>& arrays) {
  for (const BoundArray& written : arrays) {
    if (!written.parameter->is_written()) continue;
    if (written.footprint.may_overlap_itself()) {
      refuse(kernel, *written.parameter, "is written, but its strides may make its own elements overlap");
    }
    for (const BoundArray& other : arrays) {
      if (&other == &written || !written.footprint.overlaps(other.footprint)) continue;
      refuse(kernel, *written.parameter, fmt::format("is written, but overlaps '{}'", other.parameter->name));
    }
  }
}

}  // namespace

BoundArguments::BoundArguments(const Kernel& kernel, const Arguments& arguments, const Views& views)
    : numbers_(kernel.parameters().size()), pointers_(kernel.parameters().size()) {
  const std::vector<Parameter>& parameters = kernel.parameters();
  for (const auto& [name, argument] : arguments) position_of(kernel, name);
  for (const Parameter& parameter : parameters) {
    if (parameter.kind != ParameterKind::Size) argument_for(kernel, parameter, arguments);
  }

  const Sizes sizes = kernel.infer_sizes(arguments);
  const ir::SizeValues known = size_values(kernel, sizes);
  std::vector<BoundArray> arrays;
  for (std::size_t position = 0; position < parameters.size(); ++position) {
    const Parameter& parameter = parameters[position];
    pointers_[position] = &numbers_[position];
    if (parameter.kind == ParameterKind::Size) {
      const auto found = sizes.find(parameter.name);
      if (found == sizes.end()) refuse(kernel, parameter, "is not given, and does not follow from the arrays' shapes");
      numbers_[position] = found->second;
      continue;
    }
    const Argument& argument = argument_for(kernel, parameter, arguments);
    if (parameter.is_buffer()) {
      check_array(kernel, position, argument, known);
      const auto view = views.find(parameter.name);
      arrays.push_back({&parameter, {std::get<Array>(argument), view != views.end() ? view->second : Strides()}});
      pointers_[position] = std::bit_cast<void*>(arrays.back().footprint.begin());
    } else if (!store_number(parameter.type, argument, &numbers_[position])) {
      refuse(kernel, parameter, fmt::format("must be {}, but is {}", name_of(parameter.type), to_text(argument)));
    }
  }
  refuse_overlaps(kernel, arrays);
}

}  // namespace lanewise::api
