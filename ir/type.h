#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace lanewise::ir {

/// Numbered as the public `Type` is, so a new one goes at the end.
enum class Type : std::uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, F8E4M3, F8E5M2 };

/// A `StorageFloat` has no arithmetic: it is loaded, stored and cast.
enum class TypeClass : std::uint8_t { Bool, Signed, Unsigned, StorageFloat, Float };

/// One row of the table of types. A new storage type is a row here, and its conversions in `scalar.cpp` and `vec/`.
struct TypeInfo {
  Type type;
  std::string_view name;  ///< In `.loop` text, and in `vec/`.
  int size;               ///< Bytes in memory.
  TypeClass type_class;
  Type unsigned_twin;  ///< The unsigned integer of the same size.
};

inline constexpr auto kTypes = std::to_array<TypeInfo>({
    {Type::Bool, "bool", 1, TypeClass::Bool, Type::U8},
    {Type::I8, "i8", 1, TypeClass::Signed, Type::U8},
    {Type::I16, "i16", 2, TypeClass::Signed, Type::U16},
    {Type::I32, "i32", 4, TypeClass::Signed, Type::U32},
    {Type::I64, "i64", 8, TypeClass::Signed, Type::U64},
    {Type::U8, "u8", 1, TypeClass::Unsigned, Type::U8},
    {Type::U16, "u16", 2, TypeClass::Unsigned, Type::U16},
    {Type::U32, "u32", 4, TypeClass::Unsigned, Type::U32},
    {Type::U64, "u64", 8, TypeClass::Unsigned, Type::U64},
    {Type::F16, "f16", 2, TypeClass::StorageFloat, Type::U16},
    {Type::BF16, "bf16", 2, TypeClass::StorageFloat, Type::U16},
    {Type::F32, "f32", 4, TypeClass::Float, Type::U32},
    {Type::F64, "f64", 8, TypeClass::Float, Type::U64},
    {Type::F8E4M3, "f8e4m3", 1, TypeClass::StorageFloat, Type::U8},
    {Type::F8E5M2, "f8e5m2", 1, TypeClass::StorageFloat, Type::U8},
});

constexpr const TypeInfo& info(Type type) { return kTypes[static_cast<std::size_t>(type)]; }

constexpr std::string_view name_of(Type type) { return info(type).name; }
constexpr int size_of(Type type) { return info(type).size; }
constexpr Type unsigned_twin(Type type) { return info(type).unsigned_twin; }
std::optional<Type> type_named(std::string_view name);

constexpr bool is_signed(Type type) { return info(type).type_class == TypeClass::Signed; }
constexpr bool is_unsigned(Type type) { return info(type).type_class == TypeClass::Unsigned; }
constexpr bool is_integer(Type type) { return is_signed(type) || is_unsigned(type); }
/// A float for storage only, such as `f16` and `bf16`.
constexpr bool is_half(Type type) { return info(type).type_class == TypeClass::StorageFloat; }
/// A float with arithmetic: `f32` and `f64`.
constexpr bool is_float(Type type) { return info(type).type_class == TypeClass::Float; }
/// A float of either class.
constexpr bool is_real(Type type) { return is_float(type) || is_half(type); }

/// A set of types, a bit for each.
using TypeSet = std::uint64_t;
constexpr TypeSet type_set(Type type) { return TypeSet{1} << static_cast<unsigned>(type); }
constexpr TypeSet type_set(TypeClass type_class) {
  TypeSet set = 0;
  for (const TypeInfo& row : kTypes) set |= row.type_class == type_class ? type_set(row.type) : 0;
  return set;
}

/// A value of any type. Signed integers are sign-extended; everything else, floats too, is its bits zero-extended.
using Bits = std::uint64_t;

/// `value` wrapped to the width of the integer `type`.
Bits wrap_to(Type type, std::uint64_t value);

}  // namespace lanewise::ir
