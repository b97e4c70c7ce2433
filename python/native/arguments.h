#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include <lanewise/lanewise.hpp>
#include "python/native/borrowed_array.h"

namespace lanewise::python {

/// The value of a scalar or size. Throws a `Refusal` if `given` is no number, or an integer type would round it.
Argument number_of(const Parameter& parameter, nanobind::handle given);

/// Python's objects as the arguments of a kernel. The arrays' memory stays in place while this lives.
class BorrowedArguments {
 public:
  /// Without `views`, where their strides would go, arrays that are not dense are refused.
  BorrowedArguments(const Kernel& kernel, const nanobind::dict& given, api::Views* views = nullptr);

  const Arguments& arguments() const { return arguments_; }

 private:
  Arguments arguments_;
  std::vector<BorrowedArray> arrays_;
};

}  // namespace lanewise::python
