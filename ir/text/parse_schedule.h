#pragma once

#include <vector>

#include "ir/kernel.h"
#include "ir/text/tokens.h"

namespace lanewise::ir::text {

/// Reads steps up to a closing brace or the end of the text.
std::vector<Step> parse_steps(Tokens& tokens);

/// Reads `schedule [NAME] [exactly] { ... }` into the kernel of that name, or else the last one.
void parse_schedule_block(Tokens& tokens, std::vector<Kernel>& kernels);

}  // namespace lanewise::ir::text
