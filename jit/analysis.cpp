#include "jit/analysis.h"

#include "jit/backend/backend.h"
#include "jit/fork_guard.h"

namespace lanewise::jit {

std::optional<LoopAnalysis> analyze_loop(std::string_view body, Isa isa) {
  if (!can_compile(isa)) return std::nullopt;
  const ForkGuard guard;
  return backend::analyze_loop(body, isa, isa == host_cpu().best() ? host_cpu().name : "");
}

}  // namespace lanewise::jit
