#include "ir/type.h"

#include <algorithm>
#include <limits>

namespace lanewise::ir {

static_assert(kTypes.size() <= std::numeric_limits<TypeSet>::digits);
static_assert(std::ranges::all_of(kTypes, [](const TypeInfo& row) { return &info(row.type) == &row; }),
              "the rows are in the order of the enumeration");

std::optional<Type> type_named(std::string_view name) {
  for (const TypeInfo& row : kTypes) {
    if (row.name == name) return row.type;
  }
  return std::nullopt;
}

Bits wrap_to(Type type, std::uint64_t value) {
  const int spare = 64 - 8 * size_of(type);
  if (is_signed(type)) return static_cast<Bits>(static_cast<std::int64_t>(value << spare) >> spare);
  return value << spare >> spare;
}

}  // namespace lanewise::ir
