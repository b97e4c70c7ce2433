#pragma once

// What the build puts into the library, by way of embedded.S.

#include <string_view>

#include "jit/backend/backend.h"

namespace lanewise::jit {

/// Empty for an ISA that the build left out.
backend::Prelude embedded_prelude(Isa isa);

/// Differs between any two builds that could compile a kernel differently.
std::string_view build_identity();

}  // namespace lanewise::jit
