#include "jit/compiler.h"

#include "jit/backend/backend.h"
#include "jit/embedded.h"
#include "jit/fork_guard.h"

namespace lanewise::jit {

std::string compile(std::string_view source, const CompileOptions& options, Output output, Tuning tuning) {
  const ForkGuard guard;
  const Cpu& host = host_cpu();
  const bool tuned = tuning == Tuning::Host && options.isa == host.best();
  return backend::compile({.source = source,
                           .options = options,
                           .output = output,
                           .prelude = embedded_prelude(options.isa),
                           .tuning = tuned ? host.name : "generic"});
}

}  // namespace lanewise::jit
