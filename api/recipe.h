#pragma once

#include <string>

#include <lanewise/lanewise.hpp>
#include "heuristics/settings.h"
#include "jit/compiler.h"

namespace lanewise::api {

/// What `Options` mean to the stages. The two name an ISA each, so that a test can run any target's plan on the host.
struct Recipe {
  heuristics::Settings settings;
  jit::CompileOptions machine;
  bool cache = true;
  int threads = 0;
  /// Not yet a part of `settings`, since a recipe may serve several kernels: see `for_kernel`.
  TuningRecord plan;
};

/// Throws a `UsageError` for an option that makes no sense.
Recipe resolve(const Options& options);

/// `recipe` with these choices in its settings, and no record.
Recipe overridden(Recipe recipe, const heuristics::Overrides& overrides);
/// The same with the choices, if any, that its record has for `kernel`. `generate` and `compile` do this themselves.
Recipe for_kernel(const Recipe& recipe, const Kernel& kernel);

/// All that affects the machine code, as text, of a recipe from `for_kernel`.
std::string cache_key(const Recipe& recipe);

/// Throws a `UsageError` that lists the `known` names, unless `name` is one. `kind` says what they are.
void require_known(std::string_view kind, std::string_view name, const std::vector<std::string_view>& known);

}  // namespace lanewise::api
