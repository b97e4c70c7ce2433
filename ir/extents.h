#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/kernel.h"

namespace lanewise::ir {

/// The value of each size variable (`Param::variable`) that is known.
using SizeValues = std::unordered_map<Expr, std::int64_t>;

/// The sizes among a call's arguments, which are as for `interpret`.
SizeValues size_values(const Kernel& kernel, std::span<void* const> arguments);

/// The value of an extent, where a negative one counts as 0.
/// Nothing if it needs a size that is not given, overflows `i64` on the way, or divides by zero.
std::optional<std::int64_t> evaluate_extent(Expr extent, const SizeValues& sizes);

/// Every extent of a buffer, or nothing if one has no value.
std::optional<std::vector<std::int64_t>> evaluate_extents(const Buffer& buffer, const SizeValues& sizes);

/// The number of elements. Nothing if an extent has no value, or the number is over `kMaxSize`.
std::optional<std::int64_t> evaluate_length(const Buffer& buffer, const SizeValues& sizes);

}  // namespace lanewise::ir
