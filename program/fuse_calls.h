#pragma once

#include <map>

#include "ir/expr.h"
#include "program/program.h"

namespace lanewise::program {

struct Calls {
  std::vector<Kernel> kernels;
  std::vector<Step> steps;
};

/// Makes one kernel of neighbouring calls that pass a local along. `numbers` has the value of each such operand, and
/// `names` the name of each buffer.
Calls fuse_calls(const Calls& calls, std::span<const ir::Expr> numbers,
                 const std::map<Operand, std::string_view>& names);

}  // namespace lanewise::program
