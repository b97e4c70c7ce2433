#pragma once

#include <lanewise/lanewise.hpp>
#include "api/footprint.h"

namespace lanewise::api {

/// Arguments by name, checked against a kernel's parameters and laid out for a raw call. It owns the numbers only.
class BoundArguments {
 public:
  /// Throws a `UsageError` that names the argument at fault. A view's pointer is its lowest address.
  BoundArguments(const Kernel& kernel, const Arguments& arguments, const Views& views = {});
  BoundArguments(const BoundArguments&) = delete;
  BoundArguments& operator=(const BoundArguments&) = delete;

  const std::vector<void*>& pointers() const { return pointers_; }

 private:
  std::vector<std::int64_t> numbers_;
  std::vector<void*> pointers_;
};

}  // namespace lanewise::api
