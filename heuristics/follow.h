#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "heuristics/plan.h"

namespace lanewise::heuristics {

/// The legal annotations of one loop, of those that the options allow.
struct LoopSteps {
  const ir::Step* vectors = nullptr;  ///< `vectorize`, `scalar` or `transpose`.
  const ir::Step* threads = nullptr;  ///< `parallel` or `serial`.
};

struct Followed {
  std::unordered_map<const ir::For*, LoopSteps> loop_steps;
  std::vector<const ir::Step*> prefetches;
  std::vector<std::string> unmatched;
  Plan plan;
};

/// It points into `body` and `steps`.
Followed follow(ir::Workspace& workspace, const ir::Block& body, const std::vector<ir::Step>& steps,
                const Settings& settings);

/// The annotations that `follow` turns into this plan.
std::vector<ir::Step> annotations_of(const Plan& plan, const ir::Block& body);

}  // namespace lanewise::heuristics
