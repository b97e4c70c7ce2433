#pragma once

#include "jit/backend/backend.h"

namespace lanewise::jit {

/// What `compile` asks of the backend. It needs a `ForkGuard`.
backend::Job make_job(std::string_view source, const CompileOptions& options, Output output, Tuning tuning);

}  // namespace lanewise::jit
