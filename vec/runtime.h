#pragma once

// What an emitted kernel and its host agree on. Plain data, so that any compiler can build either side.

namespace lanewise::vec {

enum Status : int {
  kOk = 0,
  kFailed = 1,        ///< `Runtime::fail` was told why.
  kOutOfMemory = 2,   ///< Scratch memory was refused.
  kUnusualSizes = 3,  ///< Nothing ran: these sizes need the version that is compiled without assumptions.
};

/// A place where a kernel can fail. Its message is `place`, ": " and `cause`. Unless `cause` is the user's own text
/// (`verbatim`), "{value}" and "{limit}" in it stand for the numbers that are given to `Runtime::fail`, and any
/// other brace is doubled.
struct Failure {
  const char* place;
  const char* cause;
  bool verbatim;
};

/// Runs the iterations `begin <= i < end`.
using Task = Status (*)(void* context, long begin, long end);

/// The host's services for one call. Every function may be called from several threads at once.
struct Runtime {
  /// The most threads that `parallel_for` uses; at 1 it is never called.
  long threads;
  /// Covers the range with calls of `task`, of about `grain` iterations or more each. After all have ended, it
  /// returns the status of any that failed, or `kOk`.
  Status (*parallel_for)(Runtime* self, long begin, long end, long grain, Task task, void* context);
  /// Memory aligned to 64 bytes, or null.
  void* (*allocate)(Runtime* self, long bytes);
  void (*release)(Runtime* self, void* memory);
  void (*fail)(Runtime* self, const Failure* failure, long value, long limit);
};

/// The type of `extern "C" lanewise_entry`. There is an argument for each parameter, in order: a buffer's first
/// element, or the address of a size or scalar.
using Entry = Status (*)(void* const* arguments, Runtime* runtime);

}  // namespace lanewise::vec
