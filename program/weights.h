#pragma once

// A program's constants as a safetensors file: the length of a JSON header, that header, and the tensors' bytes.

#include <istream>

#include "program/compiled.h"

namespace lanewise::program {

/// The file that lanewise writes for a program.
struct WeightsLayout {
  /// With its length in front, and padded to `kAlignment`.
  std::string header;
  /// The positions of the constants, in the file's order.
  std::vector<std::size_t> order;
  /// Of each constant, from the start of the file.
  std::vector<std::int64_t> offsets;
  std::int64_t bytes;
};

WeightsLayout layout_of(const Program& program);

/// Reads any layout. Throws a `UsageError` for a file that is damaged, or that belongs to another program.
Weights read_weights(std::istream& stream, std::string_view file_name, const Program& program);

}  // namespace lanewise::program
