#pragma once

#include <map>
#include <string>
#include <vector>

#include <lanewise/program.hpp>
#include "expr.h"

namespace arrays {

struct Tensor {
  Shape shape;
  std::vector<float> elements;  ///< In row-major order.
};

/// An expression, compiled to a program of kernels. Many threads may run it at once.
class Program {
 public:
  explicit Program(const Expr& result, const lanewise::Options& options = {});

  const lanewise::Program& lowered() const { return compiled_.program(); }
  Tensor run(const std::map<std::string, Tensor>& inputs) const;

 private:
  Shape shape_;
  lanewise::CompiledProgram compiled_;
};

}  // namespace arrays
