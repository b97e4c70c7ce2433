#pragma once

#include <map>
#include <string>
#include <vector>

#include "expr.h"

namespace arrays {

struct Tensor {
  Shape shape;
  std::vector<float> elements;  ///< In row-major order.
};

/// An expression, compiled to one kernel. Many threads may run it at once.
class Program {
 public:
  explicit Program(const Expr& result, const lanewise::Options& options = {});

  const lanewise::Kernel& kernel() const { return compiled_.kernel(); }
  Tensor run(const std::map<std::string, Tensor>& inputs) const;

 private:
  Shape shape_;
  lanewise::CompiledKernel compiled_;
};

}  // namespace arrays
