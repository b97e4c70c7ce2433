#pragma once

// Parts of a kernel that run as functions of their own, such as loops on the host's threads.

#include "runtime.h"
#include "types.h"

namespace lanewise::vec {
namespace detail {

/// Never inlined, so that a body is compiled once although two paths reach it.
template <class Body>
[[gnu::noinline]] Status run_task(void* context, i64 begin, i64 end) {
  // A copy's captures stay in registers. The original's would be read again after every store, which might alias them.
  const Body body = *static_cast<const Body*>(context);
  return body(begin, end);
}

}  // namespace detail

/// Covers the range with calls of `body(begin, end)`, which returns a `Status`. A range of less than two grains stays
/// on the calling thread.
template <class Body>
LANEWISE_INLINE Status parallel_for(Runtime* runtime, i64 begin, i64 end, i64 grain, const Body& body) {
  void* context = const_cast<Body*>(&body);
  if (runtime->threads <= 1 || (end - begin) / 2 < grain) return detail::run_task<Body>(context, begin, end);
  return runtime->parallel_for(runtime, begin, end, grain, &detail::run_task<Body>, context);
}

/// Calls `body()`, which returns a `Status`, in a function of its own. A long kernel compiles faster in parts.
template <class Body>
[[gnu::noinline]] Status run_apart(Body body) {
  return body();
}

}  // namespace lanewise::vec
