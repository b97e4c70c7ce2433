#include "heuristics/choose.h"

#include <array>

namespace lanewise::heuristics {

// Each is defined in a file of its own.
ir::Block collapse(Scheduler& scheduler, const ir::Block& body);
ir::Block register_tiles(Scheduler& scheduler, const ir::Block& body);
ir::Block interchange(Scheduler& scheduler, const ir::Block& body);
ir::Block unroll_short_loops(Scheduler& scheduler, const ir::Block& body);
ir::Block partition(Scheduler& scheduler, const ir::Block& body);
ir::Block split_quotients(Scheduler& scheduler, const ir::Block& body);
ir::Block partition_runs(Scheduler& scheduler, const ir::Block& body);
ir::Block distribute_short_rows(Scheduler& scheduler, const ir::Block& body);
ir::Block sum_in_memory_order(Scheduler& scheduler, const ir::Block& body);
ir::Block split_for_threads(Scheduler& scheduler, const ir::Block& body);

namespace {

/// Takes a step over the whole kernel, if it changes anything.
ir::Block everywhere(Scheduler& scheduler, const ir::Block& body, const char* verb) {
  auto trial = scheduler.attempt(body, {ir::Step{verb}});
  return trial && trial->result != body ? scheduler.accept(std::move(*trial), {}, "") : body;
}

constexpr auto kHeuristics = std::to_array<NamedHeuristic>({
    {"fuse", [](Scheduler& s, const ir::Block& body) { return everywhere(s, body, "fuse"); }},
    {"forward_stores", [](Scheduler& s, const ir::Block& body) { return everywhere(s, body, "forward_stores"); }},
    {"inline", [](Scheduler& s, const ir::Block& body) { return everywhere(s, body, "inline"); }},
    {"hoist", [](Scheduler& s, const ir::Block& body) { return everywhere(s, body, "hoist"); }},
    {"collapse", collapse},
    {"register_tiles", register_tiles},
    {"interchange", interchange},
    {"unroll", unroll_short_loops},
    {"tabulate_diagonals",
     [](Scheduler& s, const ir::Block& body) { return everywhere(s, body, "tabulate_diagonals"); }},
    {"tabulate_rows", [](Scheduler& s, const ir::Block& body) { return everywhere(s, body, "tabulate_rows"); }},
    {"tile", [](Scheduler& s, const ir::Block& body) { return everywhere(s, body, "tile"); }},
    {"partition", partition},
    {"split_quotients", split_quotients},
    {"partition_runs", partition_runs},
    {"tabulate", [](Scheduler& s, const ir::Block& body) { return everywhere(s, body, "tabulate"); }},
    {"reuse", [](Scheduler& s, const ir::Block& body) { return everywhere(s, body, "reuse"); }},
    {"stagger", distribute_short_rows},
    {"memory_order", sum_in_memory_order},
    {"split_for_threads", split_for_threads},
});

}  // namespace

std::span<const NamedHeuristic> all_heuristics() { return kHeuristics; }

}  // namespace lanewise::heuristics
