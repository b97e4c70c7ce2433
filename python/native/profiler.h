#pragma once

#include <nanobind/nanobind.h>

#include <bit>
#include <cstdint>

namespace lanewise::python {

/// A tensor library's profiler, which is told of each kernel that runs while it is on.
class Profiler {
 public:
  /// It is on while `flags[flag]` is `True`. `start` and `end` are the addresses of C functions, which need no GIL.
  Profiler(nanobind::dict flags, nanobind::str flag, std::uintptr_t start, std::uintptr_t end)
      : flags_(flags.release().ptr()),
        flag_(flag.release().ptr()),
        start_(std::bit_cast<Start>(start)),
        end_(std::bit_cast<End>(end)) {}

  /// Decides whether this thread's next events are recorded. It needs the GIL, which kernels then run without.
  void poll() const { recording_ = PyDict_GetItem(flags_, flag_) == Py_True ? this : nullptr; }

  /// An event that lasts while this lives, if the last poll on this thread found a profiler on.
  class Event {
   public:
    explicit Event(const char* name) : profiler_(recording_) {
      if (profiler_ != nullptr && profiler_->start_(name, nullptr, nullptr, 0, &handle_) != 0) profiler_ = nullptr;
    }
    ~Event() {
      if (profiler_ != nullptr) profiler_->end_(handle_);
    }
    Event(const Event&) = delete;
    Event& operator=(const Event&) = delete;

   private:
    const Profiler* profiler_;
    void* handle_ = nullptr;
  };

 private:
  // They return 0 for success.
  using Start = std::int32_t (*)(const char* name, void* keywords, void* inputs, std::uint64_t count, void** handle);
  using End = std::int32_t (*)(void* handle);

  static inline thread_local const Profiler* recording_ = nullptr;

  // Never released, since copies of this are destroyed without the GIL.
  PyObject* flags_;
  PyObject* flag_;
  Start start_;
  End end_;
};

}  // namespace lanewise::python
