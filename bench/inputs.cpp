#include "bench/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "api/kernel.h"
#include "api/scalar.h"
#include "api/shapes.h"
#include "bench/demands.h"
#include "ir/parser.h"

namespace lanewise::bench {
namespace {

/// A size that is not given is chosen so that each buffer has about this many elements.
constexpr std::int64_t kDefaultLength = 1 << 20;

/// An integer's two's complement bits.
std::uint64_t bits_of(const Argument& number) {
  std::uint64_t bits = 0;
  return api::store_number(Type::I64, number, &bits) || api::store_number(Type::U64, number, &bits) ? bits : 0;
}

bool is_valid(const Range& range, Type type) {
  std::uint64_t unused = 0;
  if (!api::store_number(type, range.low, &unused) || !api::store_number(type, range.high, &unused)) return false;
  const double low = api::to_double(range.low);
  const double high = api::to_double(range.high);
  if (api::is_floating(type)) return low <= high && std::isfinite(low) && std::isfinite(high);
  return low < high || (low == high && static_cast<std::int64_t>(bits_of(range.high) - bits_of(range.low)) >= 0);
}

std::optional<Range> hinted_range(const Source& source, std::span<const ir::InputHint> hints,
                                  const Parameter& parameter) {
  const auto hint = std::ranges::find(hints, parameter.name, &ir::InputHint::name);
  if (hint == hints.end()) return std::nullopt;
  const bool is_one_value = !hint->value.empty();
  const auto low = api::parse_number(is_one_value ? hint->value : hint->low);
  const auto high = api::parse_number(is_one_value ? hint->value : hint->high);
  if (low && high && ((is_one_value && api::is_floating(parameter.type)) || is_valid({*low, *high}, parameter.type))) {
    return Range{*low, *high};
  }
  const std::string written = is_one_value ? hint->value : hint->low + " " + hint->high;
  throw SourceError(
      fmt::format("{}:{}:1: error: in the input comment for '{}', '{}' is not a {} of {}", source.file_name, hint->line,
                  parameter.name, written, is_one_value ? "value" : "range", name_of(parameter.type)),
      hint->line, 1);
}

Range default_range(Type type, const Demand& demand) {
  if (type == Type::Bool) return {false, true};
  const std::int64_t least = std::max<std::int64_t>(demand.least.value_or(0), 0);
  if (api::is_floating(type) && !demand.largest && least == 0) {
    return demand.positive ? Range{0.5, 2.0} : Range{-1.0, 1.0};
  }
  const int value_bits = std::min(8 * size_of(type) - 1, 62);
  const std::int64_t high =
      std::min(demand.largest.value_or(std::max(kUsualLargest, 2 * least)), (std::int64_t{1} << value_bits) - 1);
  // Where the guesses contradict each other, the upper limit is the surer one.
  return {std::min(std::max<std::int64_t>(demand.positive ? 1 : 0, least <= high ? least : 0), high), high};
}

void fill(const Tensor& tensor, const Range& range, std::mt19937_64 random) {
  const double low = api::to_double(range.low);
  const double high = api::to_double(range.high);
  const std::uint64_t first = bits_of(range.low);
  const auto choices = static_cast<__uint128_t>(bits_of(range.high) - first) + 1;
  for (std::int64_t i = 0; i < tensor.length(); ++i) {
    if (api::is_floating(tensor.type())) {
      const double value = low < high ? std::lerp(low, high, (random() >> 11) * 0x1p-53) : low;
      std::ignore = api::store_number(tensor.type(), value, tensor.element(i));
    } else {
      const std::uint64_t bits = first + static_cast<std::uint64_t>(random() * choices >> 64);
      std::memcpy(tensor.element(i), &bits, size_of(tensor.type()));
    }
  }
}

Tensor draw(const Parameter& parameter, std::size_t position, Shape shape, const Range& range, std::uint64_t seed) {
  Tensor tensor(parameter.type, std::move(shape));
  fill(tensor, range, std::mt19937_64(seed * 0x9E3779B97F4A7C15 + position));
  return tensor;
}

/// `sizes`, with one value for all those that are missing.
Sizes with_default_sizes(const Kernel& kernel, const Sizes& sizes) {
  const auto filled_with = [&](std::int64_t value) {
    Sizes all = sizes;
    for (const Parameter& parameter : kernel.parameters()) {
      if (parameter.kind == ParameterKind::Size) all.try_emplace(parameter.name, value);
    }
    return all;
  };
  const ir::SizeValues known = api::size_values(kernel, sizes);
  for (std::int64_t value = 4096; value > 2; value /= 2) {
    const ir::SizeValues tried = api::size_values(kernel, filled_with(value));
    const auto is_modest = [&](const ir::Param& param) {
      return param.buffer == nullptr || ir::evaluate_length(*param.buffer, known) ||
             ir::evaluate_length(*param.buffer, tried).value_or(ir::kMaxSize) <= kDefaultLength;
    };
    if (std::ranges::all_of(kernel.state().ir.params, is_modest)) return filled_with(value);
  }
  return filled_with(2);
}

/// A guess at a size would only make an array that was given look wrong.
void refuse_open_sizes(const Kernel& kernel, const Inputs& given, const Sizes& sizes) {
  for (const ir::Param& param : kernel.state().ir.params) {
    const auto array = given.arrays.find(param.name());
    if (param.buffer == nullptr || array == given.arrays.end()) continue;
    for (const ir::Expr size : api::sizes_in(param.buffer->extents)) {
      if (sizes.contains(size->name)) continue;
      throw UsageError(fmt::format("kernel '{}': size '{}' is not given, and does not follow from '{}: {}' being {}",
                                   kernel.name(), size->name, param.name(), api::describe(*param.buffer),
                                   api::describe(array->second.type(), array->second.shape())));
    }
  }
}

Sizes choose_sizes(const Source& source, std::span<const ir::InputHint> hints, const Kernel& kernel,
                   const Inputs& given, std::uint64_t seed) {
  Arguments arguments = given.arguments();
  Sizes sizes = kernel.infer_sizes(arguments);
  for (std::size_t position = 0; position < kernel.parameters().size(); ++position) {
    const Parameter& parameter = kernel.parameters()[position];
    if (parameter.kind != ParameterKind::Size || sizes.contains(parameter.name)) continue;
    if (const auto range = hinted_range(source, hints, parameter)) {
      arguments[parameter.name] = draw(parameter, position, {}, *range, seed).at(0);
      sizes = kernel.infer_sizes(arguments);
    }
  }
  refuse_open_sizes(kernel, given, sizes);
  return with_default_sizes(kernel, sizes);
}

}  // namespace

Arguments Inputs::arguments() const {
  Arguments all = numbers;
  for (const auto& [name, tensor] : arrays) all[name] = tensor.view();
  return all;
}

Inputs Inputs::copy() const {
  Inputs result{.numbers = numbers, .ranges = ranges};
  for (const auto& [name, tensor] : arrays) result.arrays.emplace(name, tensor.copy());
  return result;
}

Sizes choose_sizes(const Source& source, const Kernel& kernel, const Inputs& given) {
  return choose_sizes(source, ir::input_hints(source.text, kernel.name()), kernel, given, 0);
}

Inputs draw_inputs(const Source& source, const Kernel& kernel, Inputs given, std::uint64_t seed) {
  const std::vector<ir::InputHint> hints = ir::input_hints(source.text, kernel.name());
  const Sizes sizes = choose_sizes(source, hints, kernel, given, seed);
  const ir::SizeValues known = api::size_values(kernel, sizes);
  std::map<std::string, Demand> demands = find_demands(kernel, sizes);
  Inputs inputs = std::move(given);
  inputs.numbers.insert(sizes.begin(), sizes.end());
  for (std::size_t position = 0; position < kernel.parameters().size(); ++position) {
    const Parameter& parameter = kernel.parameters()[position];
    if (inputs.numbers.contains(parameter.name) || inputs.arrays.contains(parameter.name)) continue;
    const ir::Buffer* buffer = kernel.state().ir.params[position].buffer;
    const Shape shape = buffer != nullptr ? api::shape_of(kernel, *buffer, known) : Shape();
    if (parameter.kind == ParameterKind::Out) {
      inputs.arrays.emplace(parameter.name, Tensor(parameter.type, shape));
      continue;
    }
    const Range range =
        hinted_range(source, hints, parameter).value_or(default_range(parameter.type, demands[parameter.name]));
    Tensor drawn = draw(parameter, position, shape, range, seed);
    if (parameter.is_buffer()) {
      inputs.arrays.emplace(parameter.name, std::move(drawn));
      inputs.ranges.emplace(parameter.name, range);
    } else {
      inputs.numbers.emplace(parameter.name, drawn.at(0));
    }
  }
  return inputs;
}

std::optional<std::string> first_difference(const Inputs& actual, const Inputs& expected) {
  for (const auto& [name, tensor] : expected.arrays) {
    if (const auto difference = first_difference(actual.arrays.at(name), tensor)) {
      return fmt::format("in '{}', {}", name, *difference);
    }
  }
  return std::nullopt;
}

std::optional<std::string> first_unequal_array(const Inputs& actual, const Inputs& expected) {
  for (const auto& [name, wanted] : expected.arrays) {
    const Tensor& got = actual.arrays.at(name);
    if (got.shape() != wanted.shape() || got.type() != wanted.type()) return name;
    if (std::memcmp(got.data(), wanted.data(), wanted.byte_count()) != 0) return name;
  }
  return std::nullopt;
}

}  // namespace lanewise::bench
