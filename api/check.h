#pragma once

#include <lanewise/lanewise.hpp>

namespace lanewise::api {

/// Runs `kernel` in the interpreter. A race, a read of scratch that nothing has written, or a failure is a `RunError`.
void run_checked(const Kernel& kernel, const Arguments& arguments);

}  // namespace lanewise::api
