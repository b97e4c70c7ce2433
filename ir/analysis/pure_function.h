#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/expr.h"

namespace lanewise::ir {

/// An expression of one loop variable and exact operations alone, so that it can be computed while compiling.
class PureFunction {
 public:
  static std::optional<PureFunction> of(Expr expr);

  Expr variable() const { return variable_; }
  Bits operator()(std::int64_t argument) const;

 private:
  struct Step {
    Expr node;
    std::array<std::size_t, 4> operands;
  };

  Expr variable_ = nullptr;
  std::vector<Step> steps_;
};

}  // namespace lanewise::ir
