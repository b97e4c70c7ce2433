// The search for a plan, from C.

#include <lanewise/tune.hpp>
#include "api/c/handles.h"
#include "tune/validate.h"

using namespace lanewise;
using namespace lanewise::api::c;

// NOLINTBEGIN(readability-identifier-naming): the names are those of C.
struct lw_tune_options {
  TuneOptions options;
  std::optional<lw_thread_pool> pool;
};

struct lw_tuning {
  TuneResult result;
};
// NOLINTEND(readability-identifier-naming)

namespace {

const TuneResult& result_of(const lw_tuning* tuning) { return required(tuning, "tuning").result; }

}  // namespace

lw_status lw_tune_options_create(lw_tune_options** tune_options) {
  return returning(tune_options, [] { return new lw_tune_options; });
}

void lw_tune_options_free(lw_tune_options* tune_options) { delete tune_options; }

lw_status lw_tune_options_set_budget(lw_tune_options* tune_options, double seconds) {
  return guarded([&] {
    tuning::validate_budget(seconds);
    required(tune_options, "tune_options").options.budget_seconds = seconds;
  });
}

lw_status lw_tune_options_set_pool(lw_tune_options* tune_options, const lw_thread_pool* pool) {
  return guarded([&] {
    const bool is_given = HostPool(pool).get() != nullptr;
    required(tune_options, "tune_options").pool = is_given ? std::optional(*pool) : std::nullopt;
  });
}

lw_status lw_tune_options_set_progress(lw_tune_options* tune_options, const lw_progress* progress) {
  return guarded([&] {
    auto& callback = required(tune_options, "tune_options").options.progress;
    if (progress == nullptr) {
      callback = nullptr;
      return;
    }
    if (progress->report == nullptr) refuse_null("the function that reports");
    callback = [host = *progress](const TuneProgress& now) {
      if (host.report(host.user, now.candidates, now.seconds, now.speedup) == 0) return;
      throw UsageError("the host abandoned the search");
    };
  });
}

lw_status lw_tune(const lw_kernel* kernel, const lw_arguments* arguments, const lw_options* options,
                  const lw_tune_options* tune_options, lw_tuning** tuning) {
  return returning(tuning, [&] {
    lw_tune_options how = tune_options != nullptr ? *tune_options : lw_tune_options();
    HostPool pool(how.pool ? &*how.pool : nullptr);
    how.options.pool = pool.get();
    return new lw_tuning{tune(kernel_of(kernel), arguments_of(arguments), options_of(options), how.options)};
  });
}

void lw_tuning_free(lw_tuning* tuning) { delete tuning; }

lw_status lw_tuning_record(const lw_tuning* tuning, lw_record** record) {
  return returning(record, [&] { return new lw_record{result_of(tuning).record}; });
}

lw_status lw_tuning_choices(const lw_tuning* tuning, const char** choices) {
  return returning(choices, [&] { return result_of(tuning).choices.c_str(); });
}

lw_status lw_tuning_times(const lw_tuning* tuning, double* default_ns, double* tuned_ns) {
  return returning(default_ns, tuned_ns,
                   [&] { return std::pair(result_of(tuning).default_ns, result_of(tuning).tuned_ns); });
}

lw_status lw_tuning_counts(const lw_tuning* tuning, int* candidates, int* rejected) {
  return returning(candidates, rejected,
                   [&] { return std::pair(result_of(tuning).candidates, result_of(tuning).rejected); });
}
