#pragma once

#include "heuristics/settings.h"
#include "ir/kernel.h"

namespace lanewise::codegen {

/// A kernel and its settings, with the steps that hold for the version that the settings ask for.
struct Version {
  Version(ir::Kernel source, heuristics::Settings options);

  ir::Kernel kernel;
  heuristics::Settings settings;
  bool trusts_hints = false;  ///< It has hints or fixed sizes, and may decline a call whose sizes contradict them.
};

}  // namespace lanewise::codegen
