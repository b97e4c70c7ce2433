#pragma once

// What a `TuningRecord` holds, and which of its entries is for a kernel.

#include <lanewise/lanewise.hpp>
#include "api/recipe.h"
#include "heuristics/overrides.h"

namespace lanewise {
namespace api {

/// What a plan was tuned for. A record has one entry for each key.
struct RecordKey {
  std::string kernel;  ///< A digest of its content.
  std::string cpu;
  std::string target;
  int threads = 1;
  std::string options;  ///< Those that are not at their default, as flags.

  bool operator==(const RecordKey&) const = default;
};

struct RecordEntry {
  RecordKey key;
  heuristics::Overrides plan;
  std::string json;  ///< All of it, so that what this release does not read is still written back.
};

/// What an entry tells its reader, beside the key and the plan.
struct RecordNotes {
  std::string kernel_name;
  Sizes sizes;
  double default_ns = 0;
  double tuned_ns = 0;
};

/// For this CPU.
RecordKey record_key(const Kernel& kernel, const Recipe& recipe);
TuningRecord record_of(const RecordKey& key, const heuristics::Overrides& plan, const RecordNotes& notes);

/// The plan in `recipe.plan` for this kernel, CPU and target, or null. Of several, one with the same options is
/// preferred, then the nearest number of threads. One with steps must have the same options, but for bounds and
/// contraction. There is none in deterministic mode.
const heuristics::Overrides* find_plan(const Kernel& kernel, const Recipe& recipe);

}  // namespace api

struct TuningRecord::State {
  std::vector<api::RecordEntry> entries;
  std::string other_keys = "{}";  ///< The rest of the document.
};

}  // namespace lanewise
