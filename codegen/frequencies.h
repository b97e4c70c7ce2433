#pragma once

#include "codegen/generate.h"
#include "vectorize/vector_ir.h"

namespace lanewise::codegen {

/// For each `for` of `generated.cpp`, which is `function` as printed. A size is at its hint, or else at 1,000.
std::vector<LoopFrequency> estimate_frequencies(const vectorize::Function& function, const Generated& generated);

}  // namespace lanewise::codegen
