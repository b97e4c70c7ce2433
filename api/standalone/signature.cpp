#include "api/standalone/signature.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>

namespace lanewise::api {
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

std::vector<Signature> signatures(std::span<const Kernel> kernels, std::string_view prefix) {
  validate(prefix);
  std::vector<Signature> all;
  std::unordered_set<std::string> taken;
  // A name that C can spell is kept, whatever the other kernels are called.
  for (const Kernel& kernel : kernels) {
    const std::string name = std::string(prefix) + kernel.name();
    const bool is_kept = std::ranges::all_of(name, fits_identifier) && taken.insert(name).second;
    all.push_back({kernel, is_kept ? name : "", written_first(kernel.parameters())});
  }
  for (Signature& signature : all) {
    if (!signature.function.empty()) continue;
    std::string stem = std::string(prefix) + signature.kernel.name();
    std::ranges::replace_if(stem, std::not_fn(fits_identifier), '_');
    signature.function = stem;
    for (int number = 2; !taken.insert(signature.function).second; ++number) {
      signature.function = fmt::format("{}_{}", stem, number);
    }
  }
  return all;
}

std::string c_type(const Parameter& parameter) {
  // In the order of `Type`. A buffer of bool is bytes, since any that is not 0 counts as true.
  constexpr std::array kElements = {"uint8_t",  "int8_t",   "int16_t",  "int32_t",  "int64_t", "uint8_t", "uint16_t",
                                    "uint32_t", "uint64_t", "uint16_t", "uint16_t", "float",   "double"};
  const char* element = kElements.at(static_cast<std::size_t>(parameter.type));
  if (parameter.is_buffer()) return fmt::format("{}{}*", parameter.is_written() ? "" : "const ", element);
  return parameter.type == Type::Bool ? "bool" : element;
}

}  // namespace lanewise::api
