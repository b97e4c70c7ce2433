#include "jit/compiler.h"

#include "jit/backend/backend.h"
#include "jit/embedded.h"
#include "jit/error.h"
#include "jit/fork_guard.h"
#include "jit/job.h"

namespace lanewise::jit {

bool can_compile(Isa isa) { return !embedded_prelude(isa).headers.empty(); }

backend::Job make_job(std::string_view source, const CompileOptions& options, Output output, Tuning tuning) {
  if (!can_compile(options.isa)) {
    throw Error("this build of lanewise makes no machine code for the target " + std::string(name(options.isa)) +
                "; to add it, build with the C++ headers of that processor installed");
  }
  const Cpu& host = host_cpu();
  const bool tuned = tuning == Tuning::Host && options.isa == host.best();
  return {.source = source,
          .options = options,
          .output = output,
          .prelude = embedded_prelude(options.isa),
          .tuning = tuned ? host.name : "generic"};
}

std::string compile(std::string_view source, const CompileOptions& options, Output output, Tuning tuning) {
  const ForkGuard guard;
  return backend::compile(make_job(source, options, output, tuning));
}

}  // namespace lanewise::jit
