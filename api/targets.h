#pragma once

// What a public `Target` means to each stage.

#include <lanewise/lanewise.hpp>

#include "heuristics/settings.h"
#include "jit/cpu.h"

namespace lanewise::api {

/// This CPU lacks the target's instructions, for which the C interface has a status of its own.
class CpuError : public UsageError {
 public:
  using UsageError::UsageError;
};

jit::Isa isa_of(Target target);
heuristics::Isa planned_isa(jit::Isa isa);
/// Throws a `CpuError` unless this CPU can run code for `isa`.
void require_runnable(jit::Isa isa);

}  // namespace lanewise::api
