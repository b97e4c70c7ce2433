#pragma once

#include <lanewise/lanewise.hpp>
#include "ir/kernel.h"

namespace lanewise {

/// Threads share this, so nothing may add to the `Context` of `ir`: the passes work on a `clone`.
struct Kernel::State {
  ir::Kernel ir;
  std::vector<Parameter> parameters;
};

namespace api {

/// The public face of a verified kernel, whose `Context` nothing else may use afterwards.
Kernel publish(ir::Kernel kernel);

/// Throws a `UsageError` if there is no such parameter.
std::size_t position_of(const Kernel& kernel, std::string_view parameter);

}  // namespace api
}  // namespace lanewise
