#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include <lanewise/lanewise.hpp>
#include "python/native/borrowed_array.h"

namespace lanewise::python {

/// Python's objects as the arguments of a kernel. The arrays' memory stays in place while this lives.
class BorrowedArguments {
 public:
  BorrowedArguments(const Kernel& kernel, const nanobind::dict& given);

  const Arguments& arguments() const { return arguments_; }

 private:
  Arguments arguments_;
  std::vector<BorrowedArray> arrays_;
};

}  // namespace lanewise::python
