#pragma once

// Once the interpreter is finalizing, Python before 3.14 ends a daemon thread that asks for the GIL with
// `pthread_exit`. That unwinds the stack, which aborts the process at a `noexcept` frame and releases Python objects
// without the GIL. So such a thread is parked until the process ends, as Python 3.14 does itself.

#include <nanobind/nanobind.h>

#include <cxxabi.h>
#include <unistd.h>

namespace lanewise::python {

/// Calls a function of Python's C interface that may take the GIL, as any does that runs Python code.
template <class Function, class... Arguments>
auto call_or_park(Function function, Arguments... arguments) noexcept {
  try {
    return function(arguments...);
  } catch (abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// Releases the GIL while it lives.
class GilRelease {
 public:
  GilRelease() : thread_(PyEval_SaveThread()) {}
  ~GilRelease() { call_or_park(PyEval_RestoreThread, thread_); }
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;

  /// Runs Python's signal handlers, and throws what they raise.
  void check_signals() const {
    call_or_park(PyEval_RestoreThread, thread_);
    const ReleaseAgain release;
    if (call_or_park(PyErr_CheckSignals) != 0) throw nanobind::python_error();
  }

 private:
  struct ReleaseAgain {
    ~ReleaseAgain() { PyEval_SaveThread(); }
  };

  PyThreadState* thread_;
};

}  // namespace lanewise::python
