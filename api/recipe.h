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
};

/// Throws a `UsageError` for an option that makes no sense.
Recipe resolve(const Options& options);

/// All of `recipe` that affects the machine code, as a line of text.
std::string cache_key(const Recipe& recipe);

/// Throws a `UsageError` that lists the `known` names, unless `name` is one. `kind` says what they are.
void require_known(std::string_view kind, std::string_view name, const std::vector<std::string_view>& known);

}  // namespace lanewise::api
