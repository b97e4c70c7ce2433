#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "vectorize/vector_ir.h"

namespace lanewise::codegen {

/// A C++ file that defines `function` under the name `entry`. For each of its lines, it appends to `origins` the line
/// of the source that it came from, or 0.
std::string print_cpp(const vectorize::Function& function, std::string_view entry, std::vector<int>& origins);

}  // namespace lanewise::codegen
