#pragma once

// Finding a kernel's fastest plan by timing it on this machine.

#include <lanewise/lanewise.hpp>

namespace lanewise {

struct TuneProgress {
  int candidates = 0;  ///< How many plans have been tried.
  double seconds = 0;
  /// The best so far over the default, which is yet to be confirmed.
  double speedup = 1;
};

struct TuneOptions {
  /// For the search and the confirmation together. The default plan is compiled and timed however short it is.
  double budget_seconds = 10;
  /// The threads that the kernel will be called with, if not the built-in ones.
  ThreadPool* pool = nullptr;
  /// Called after each candidate. It may throw, to abandon the search.
  std::function<void(const TuneProgress&)> progress;
};

struct TuneResult {
  /// Has one entry, for this kernel and CPU, also if the default stays.
  TuningRecord record;
  /// How the plan differs from the default, for people. Empty if the default stays.
  std::string choices;
  /// One run, in the rounds that confirmed the plan. They are equal if the default stays.
  double default_ns = 0;
  double tuned_ns = 0;
  int candidates = 0;
  /// The candidates that were dropped because they failed, or their outputs were not the default's.
  int rejected = 0;
};

/// Searches on copies of `arguments`, which are those of `CompiledKernel::run` and are never changed. A plan that
/// `options.plan` has for the kernel is the first candidate. `options.deterministic` is a `UsageError`, and a kernel
/// that fails on these arguments is a `RunError`.
TuneResult tune(const Kernel& kernel, const Arguments& arguments, const Options& options = {},
                const TuneOptions& tune_options = {});

}  // namespace lanewise
