#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "heuristics/settings.h"
#include "ir/transform/workspace.h"

namespace lanewise::heuristics {

/// Why a loop stays scalar.
enum class Rule : std::uint8_t { None, NonContiguous, ShortDimension, Disabled, Ordered };

/// How the iterations after the last whole vector run.
enum class Tail : std::uint8_t {
  None,
  Masked,
  Overlapped,  ///< The last vector moves back, and repeats some iterations.
};

/// For an innermost loop, or for an outer one that runs as a vector around scalar inner loops.
struct LoopPlan {
  int lanes = 1;   ///< The tiling factor; 1 is scalar.
  int unroll = 1;  ///< The main loop's vectors are this many times as wide.
  int copies = 1;  ///< The main loop holds this many vectors, to span the period of an access.
  Tail tail = Tail::None;
  bool tests_length = false;  ///< The short-dimension rule is applied at run time.
  bool transposes = false;    ///< The loop and the one in it are a transposing copy, done in square tiles.
  Rule rule = Rule::None;
  std::string reason;

  int step() const { return lanes * unroll * copies; }
};

/// For a loop whose iterations are shared among threads.
struct ThreadPlan {
  int depth = 1;          ///< How many perfectly nested loops are taken as one.
  ir::Expr grain;         ///< The fewest iterations, or steps of a vector loop, that are worth a task.
  std::int64_t work = 1;  ///< `grain`, times the lengths of the inner loops that depend on sizes.
};

/// An outermost loop that may have enough work for threads, and gets none.
struct SerialLoop {
  int line = 0;
  std::string text;  ///< Names the loop and the reason.
};

struct Prefetch {
  const ir::Buffer* buffer;
  std::int64_t distance;    ///< In elements, ahead of the buffer's accesses in the loop.
  std::int64_t iterations;  ///< The accesses are those of this many iterations later.
  /// What each iteration of these loops adds to the distance.
  std::vector<std::pair<const ir::For*, std::int64_t>> drift;
};

/// Every decision about one kernel, which it points into.
struct Plan {
  std::unordered_map<const ir::For*, LoopPlan> loops;
  std::unordered_map<const ir::For*, ThreadPlan> threads;
  std::unordered_map<const ir::For*, std::vector<Prefetch>> prefetches;
  std::unordered_set<const ir::Stmt*> functions;  ///< The statements that get a C++ function of their own.
  bool forbids_fusing = false;  ///< The kernel's sums are not contracted, although the settings allow it.
};

/// The annotations of a schedule: `vectorize`, `parallel` and the like, for all the final loops.
struct Annotations {
  std::vector<ir::Step> steps;
  std::vector<SerialLoop> serial_loops;
  std::vector<std::string> unmatched;  ///< What a tuning record asked for in vain.
};

/// Completes the annotations among `steps`. One that a user wrote and that is illegal is a source error; any other
/// such is left out.
Annotations choose_annotations(ir::Workspace& workspace, const ir::Block& body, const std::vector<ir::Step>& steps,
                               const Settings& settings);

/// Follows the annotations among `steps`, with the same errors. What they leave out is scalar, and on one thread.
Plan follow_annotations(ir::Workspace& workspace, const ir::Block& body, const std::vector<ir::Step>& steps,
                        const Settings& settings);

}  // namespace lanewise::heuristics
