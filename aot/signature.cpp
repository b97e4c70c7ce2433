#include "aot/signature.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>

namespace lanewise::aot {
namespace {

bool is_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }
bool fits_identifier(char byte) { return is_letter(byte) || (byte >= '0' && byte <= '9') || byte == '_'; }

void validate(std::string_view prefix) {
  if (prefix.empty() || !is_letter(prefix.front()) || prefix.back() != '_' ||
      !std::ranges::all_of(prefix, fits_identifier)) {
    throw UsageError(fmt::format(
        "the prefix must be a C identifier that starts with a letter and ends in '_', such as my_, not '{}'", prefix));
  }
  for (const std::string_view own : {"lw_", "LW_", "lanewise_", "LANEWISE_"}) {
    if (prefix.starts_with(own)) throw UsageError(fmt::format("names that start with '{}' are lanewise's own", own));
  }
}

std::vector<std::size_t> written_first(const std::vector<Parameter>& parameters) {
  std::vector<std::size_t> order;
  for (const bool written : {true, false}) {
    for (std::size_t position = 0; position < parameters.size(); ++position) {
      if (parameters[position].is_written() == written) order.push_back(position);
    }
  }
  return order;
}

}  // namespace

std::vector<std::string> function_names(std::span<const Kernel> kernels, std::string_view prefix) {
  std::vector<std::string> names;
  std::unordered_set<std::string> taken;
  // The first kernel of each name keeps it, whatever the others are called.
  for (const Kernel& kernel : kernels) {
    const std::string name = std::string(prefix) + kernel.name();
    names.push_back(taken.insert(name).second ? name : "");
  }
  for (std::size_t at = 0; at < kernels.size(); ++at) {
    for (int number = 2; names[at].empty(); ++number) {
      const std::string name = fmt::format("{}{}_{}", prefix, kernels[at].name(), number);
      if (taken.insert(name).second) names[at] = name;
    }
  }
  return names;
}

std::vector<Signature> signatures(std::span<const Kernel> kernels, std::string_view prefix) {
  validate(prefix);
  const std::vector<std::string> names = function_names(kernels, prefix);
  std::vector<Signature> all;
  all.reserve(kernels.size());
  for (std::size_t at = 0; at < kernels.size(); ++at) {
    all.push_back({kernels[at], names[at], written_first(kernels[at].parameters())});
  }
  return all;
}

std::string c_type(const Parameter& parameter) {
  // In the order of `Type`. A buffer of bool is bytes, since any that is not 0 counts as true.
  constexpr std::array kElements = {"uint8_t",  "int8_t",   "int16_t",  "int32_t",  "int64_t",
                                    "uint8_t",  "uint16_t", "uint32_t", "uint64_t", "uint16_t",
                                    "uint16_t", "float",    "double",   "uint8_t",  "uint8_t"};
  const char* element = kElements.at(static_cast<std::size_t>(parameter.type));
  if (parameter.is_buffer()) return fmt::format("{}{}*", parameter.is_written() ? "" : "const ", element);
  return parameter.type == Type::Bool ? "bool" : element;
}

}  // namespace lanewise::aot
