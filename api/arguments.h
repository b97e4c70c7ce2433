#pragma once

#include <lanewise/lanewise.hpp>

namespace lanewise::api {

/// Arguments by name, checked against a kernel's parameters and laid out for a raw call. It owns the numbers only.
class BoundArguments {
 public:
  /// Throws a `UsageError` that names the argument at fault.
  BoundArguments(const Kernel& kernel, const Arguments& arguments);
  BoundArguments(const BoundArguments&) = delete;
  BoundArguments& operator=(const BoundArguments&) = delete;

  const std::vector<void*>& pointers() const { return pointers_; }

 private:
  std::vector<std::int64_t> numbers_;
  std::vector<void*> pointers_;
};

}  // namespace lanewise::api
