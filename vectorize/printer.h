#pragma once

#include <string>

#include "vectorize/vector_ir.h"

namespace lanewise::vectorize {

/// The vector IR as text for people. Nothing reads it back.
std::string print(const Function& function);

}  // namespace lanewise::vectorize
