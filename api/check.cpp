#include "api/check.h"

#include "api/arguments.h"
#include "api/errors.h"
#include "api/kernel.h"
#include "ir/interpreter.h"

namespace lanewise::api {

void run_checked(const Kernel& kernel, const Arguments& arguments) {
  const BoundArguments bound(kernel, arguments);
  const Kernel::State& state = kernel.state();
  const auto failure =
      with_public_errors([&] { return ir::interpret_checked(state.ir, bound.pointers(), state.unmarked_loops); });
  if (failure) throw RunError(failure->message);
}

}  // namespace lanewise::api
