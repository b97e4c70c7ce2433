#pragma once

#include <string>

#include <lanewise/lanewise.hpp>
#include "ir/extents.h"
#include "ir/limits.h"

namespace lanewise::api {

using ir::kMaxRank;
using ir::kMaxSize;

/// The number of elements, or the largest `i64` if that is less.
std::int64_t length_of(const Shape& shape);

/// Such as "f32[3, 4]".
std::string describe(Type type, const Shape& shape);
/// Such as "f32[rows, cols + 1]".
std::string describe(const ir::Buffer& buffer);

/// `shape` as it is compared with the extents of `buffer`: a flat buffer takes any shape, as its length.
Shape as_declared(const Shape& shape, const ir::Buffer& buffer);

/// The sizes that `extents` use, each once.
std::vector<ir::Expr> sizes_in(std::span<const ir::Expr> extents);

/// `sizes` by their variables. One that is negative or too large is a `RunError`, as it is at a kernel's entry.
ir::SizeValues size_values(const Kernel& kernel, const Sizes& sizes);

/// `Kernel::shape_of`, for a caller that has many buffers and converts the sizes once.
Shape shape_of(const Kernel& kernel, const ir::Buffer& buffer, const ir::SizeValues& sizes);

}  // namespace lanewise::api
