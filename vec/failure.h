#pragma once

// How a kernel reports a failed check.

#include "runtime.h"
#include "types.h"

namespace lanewise::vec {

LANEWISE_INLINE Status fail(Runtime* runtime, const Failure& failure, i64 value, i64 limit) {
  runtime->fail(runtime, &failure, value, limit);
  return kFailed;
}

}  // namespace lanewise::vec
