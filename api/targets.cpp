#include "api/targets.h"

#include <fmt/core.h>

#include "api/enumerations.h"

namespace lanewise {
namespace api {

jit::Isa isa_of(Target target) {
  switch (valid(target, Target::Neon, "target")) {
    case Target::Sse42: return jit::Isa::Sse42;
    case Target::Avx2: return jit::Isa::Avx2;
    case Target::Avx512: return jit::Isa::Avx512;
    case Target::Neon: return jit::Isa::Neon;
    case Target::Native: break;
  }
  return jit::host_cpu().best();
}

heuristics::Isa planned_isa(jit::Isa isa) {
  switch (isa) {
    case jit::Isa::Sse42: return heuristics::Isa::Sse42;
    case jit::Isa::Avx2: return heuristics::Isa::Avx2;
    case jit::Isa::Neon: return heuristics::Isa::Neon;
    case jit::Isa::Avx512: break;
  }
  return heuristics::Isa::Avx512;
}

void require_runnable(jit::Isa isa) {
  if (!jit::host_cpu().runs(isa)) {
    throw CpuError(fmt::format("this CPU ({}) cannot run code for the target {}; it can only be emitted or explained",
                               jit::host_cpu().name, jit::name(isa)));
  }
}

}  // namespace api

bool can_run(Target target) { return jit::host_cpu().runs(api::isa_of(target)); }

}  // namespace lanewise
