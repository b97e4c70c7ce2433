#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace lanewise::ir {

enum class Type : std::uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 };

/// The name in `.loop` text, which is also the name in `vec/`.
std::string_view name_of(Type type);
std::optional<Type> type_named(std::string_view name);
/// Bytes in memory.
int size_of(Type type);

constexpr bool is_signed(Type type) { return type >= Type::I8 && type <= Type::I64; }
constexpr bool is_unsigned(Type type) { return type >= Type::U8 && type <= Type::U64; }
constexpr bool is_integer(Type type) { return is_signed(type) || is_unsigned(type); }
/// `f16` and `bf16`, which have no arithmetic.
constexpr bool is_half(Type type) { return type == Type::F16 || type == Type::BF16; }
/// `f32` and `f64`.
constexpr bool is_float(Type type) { return type == Type::F32 || type == Type::F64; }

/// A value of any type. Signed integers are sign-extended; everything else, floats too, is its bits zero-extended.
using Bits = std::uint64_t;

/// `value` wrapped to the width of the integer `type`.
Bits wrap_to(Type type, std::uint64_t value);

}  // namespace lanewise::ir
