#include "ir/type.h"

#include <array>

namespace lanewise::ir {
namespace {

struct TypeRow {
  std::string_view name;
  int size;
};

constexpr std::array<TypeRow, 13> kTypes{{{"bool", 1},
                                          {"i8", 1},
                                          {"i16", 2},
                                          {"i32", 4},
                                          {"i64", 8},
                                          {"u8", 1},
                                          {"u16", 2},
                                          {"u32", 4},
                                          {"u64", 8},
                                          {"f16", 2},
                                          {"bf16", 2},
                                          {"f32", 4},
                                          {"f64", 8}}};

}  // namespace

std::string_view name_of(Type type) { return kTypes[static_cast<std::size_t>(type)].name; }

std::optional<Type> type_named(std::string_view name) {
  for (std::size_t row = 0; row < kTypes.size(); ++row) {
    if (kTypes[row].name == name) return static_cast<Type>(row);
  }
  return std::nullopt;
}

int size_of(Type type) { return kTypes[static_cast<std::size_t>(type)].size; }

Bits wrap_to(Type type, std::uint64_t value) {
  const int spare = 64 - 8 * size_of(type);
  if (is_signed(type)) return static_cast<Bits>(static_cast<std::int64_t>(value << spare) >> spare);
  return value << spare >> spare;
}

}  // namespace lanewise::ir
