#pragma once

// NumPy's .npy files. NumPy has no `bf16` or 8-bit floats, so a file holds their bits.

#include <filesystem>
#include <istream>

#include "bench/tensor.h"

namespace lanewise::cli {

/// Reads formats 1 to 3, in either byte order and either order of axes, which must hold elements of `type`.
/// Throws a `UsageError` with the cause.
bench::Tensor read_npy(std::istream& stream, Type type);
/// The same; the message also names the file.
bench::Tensor read_npy(const std::filesystem::path& path, Type type);

void write_npy(const std::filesystem::path& path, const bench::Tensor& tensor);

}  // namespace lanewise::cli
