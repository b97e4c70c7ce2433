#pragma once

// The C++ objects behind the handles of the C interface.

#include "api/c/boundary.h"

// NOLINTBEGIN(readability-identifier-naming): the names are those of C.
struct lw_text {
  std::string bytes;
};

struct lw_kernel {
  lanewise::Kernel kernel;
};

struct lw_options {
  lanewise::Options options;
};

struct lw_arguments {
  lanewise::Arguments arguments;
};

struct lw_record {
  lanewise::TuningRecord record;
};
// NOLINTEND(readability-identifier-naming)

namespace lanewise::api::c {

inline const Kernel& kernel_of(const lw_kernel* kernel) { return required(kernel, "kernel").kernel; }

inline std::vector<Kernel> kernels_of(lw_kernel* const* kernels, std::size_t count) {
  std::vector<Kernel> result;
  for (const lw_kernel* kernel : array_of(kernels, count, "kernels")) result.push_back(kernel_of(kernel));
  return result;
}

inline const char* file_name_of(const char* name) { return name != nullptr ? name : "<text>"; }

inline Options options_of(const lw_options* options) { return options != nullptr ? options->options : Options{}; }

inline const Arguments& arguments_of(const lw_arguments* arguments) {
  return required(arguments, "arguments").arguments;
}

/// A C host's threads.
class HostPool final : public ThreadPool {
 public:
  explicit HostPool(const lw_thread_pool* pool) : pool_(pool) {
    if (pool == nullptr) return;
    if (pool->threads < 1) throw BadCall("a pool has at least 1 thread, not " + std::to_string(pool->threads));
    if (pool->threads > 1 && pool->parallel_for == nullptr) refuse_null("the pool's parallel_for");
  }

  /// Null if the host gave no pool.
  ThreadPool* get() { return pool_ != nullptr ? this : nullptr; }

  int threads() const override { return pool_->threads; }

  void parallel_for(std::int64_t begin, std::int64_t end, std::int64_t grain, Function function,
                    void* context) override {
    pool_->parallel_for(pool_->user, begin, end, grain, function, context);
  }

 private:
  const lw_thread_pool* pool_;
};

}  // namespace lanewise::api::c
