#include "codegen/constants.h"

#include "codegen/lowering.h"
#include "heuristics/pack_constants.h"
#include "ir/clone.h"
#include "ir/transform/hoist_constants.h"
#include "ir/transform/verb.h"
#include "ir/verifier.h"

namespace lanewise::codegen {

std::pair<ir::Kernel, ir::Kernel> split_constants(const ir::Kernel& kernel, std::span<const std::size_t> constants,
                                                  const heuristics::Settings& settings) {
  // The results are sources, whose accesses are checked anew when they are compiled.
  heuristics::Settings unchecked = settings;
  unchecked.trust_bounds = true;
  Lowering lowered(kernel, unchecked, Advice::None, "normalize");
  ir::Kernel& rest = lowered.kernel;
  for (const ir::Step& hint : rest.schedule.steps) ir::apply(lowered.workspace, rest.body, hint);
  ir::BufferSet buffers;
  for (const std::size_t position : constants) buffers.insert(rest.params.at(position).buffer);
  pack_constants(lowered.workspace, lowered.scheduler.target, rest, buffers);
  ir::Kernel prepare = hoist_constants(rest, buffers);
  for (ir::Kernel* half : {&prepare, &rest}) {
    half->body = ir::guard_speculation(lowered.workspace, half->body);
    verify(*half);
  }
  return {clone(prepare), clone(rest)};
}

}  // namespace lanewise::codegen
