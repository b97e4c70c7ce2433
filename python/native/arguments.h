#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <vector>

#include <lanewise/lanewise.hpp>

namespace lanewise::python {

/// Python's objects as the arguments of a kernel. The arrays' memory stays in place while this lives.
class BorrowedArguments {
 public:
  BorrowedArguments(const Kernel& kernel, const nanobind::dict& given);

  const Arguments& arguments() const { return arguments_; }

 private:
  Array borrow(const Parameter& parameter, nanobind::handle object);

  const Kernel& kernel_;
  Arguments arguments_;
  std::vector<nanobind::ndarray<nanobind::ro>> arrays_;
};

}  // namespace lanewise::python
