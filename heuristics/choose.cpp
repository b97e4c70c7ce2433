#include "heuristics/choose.h"

#include <array>

namespace lanewise::heuristics {

// Each is defined in a file of its own.
ir::Block chain_contractions(Scheduler& scheduler, const ir::Block& body);
ir::Block row_blocks(Scheduler& scheduler, const ir::Block& body);
ir::Block fuse_neighbours(Scheduler& scheduler, const ir::Block& body);
ir::Block keep_rows(Scheduler& scheduler, const ir::Block& body);
ir::Block inline_locals(Scheduler& scheduler, const ir::Block& body);
ir::Block choose_layouts(Scheduler& scheduler, const ir::Block& body);
ir::Block choose_windows(Scheduler& scheduler, const ir::Block& body);
ir::Block tabulate_diagonals(Scheduler& scheduler, const ir::Block& body);
ir::Block tabulate_rows(Scheduler& scheduler, const ir::Block& body);
ir::Block tile_transposes(Scheduler& scheduler, const ir::Block& body);
ir::Block tabulate_invariants(Scheduler& scheduler, const ir::Block& body);
ir::Block reuse_values(Scheduler& scheduler, const ir::Block& body);
ir::Block collapse(Scheduler& scheduler, const ir::Block& body);
ir::Block register_tiles(Scheduler& scheduler, const ir::Block& body);
ir::Block interchange(Scheduler& scheduler, const ir::Block& body);
ir::Block unroll_short_loops(Scheduler& scheduler, const ir::Block& body);
ir::Block partition(Scheduler& scheduler, const ir::Block& body);
ir::Block split_quotients(Scheduler& scheduler, const ir::Block& body);
ir::Block partition_runs(Scheduler& scheduler, const ir::Block& body);
ir::Block distribute_short_rows(Scheduler& scheduler, const ir::Block& body);
ir::Block sum_in_memory_order(Scheduler& scheduler, const ir::Block& body);
ir::Block carry_values(Scheduler& scheduler, const ir::Block& body);
ir::Block run_in_lockstep(Scheduler& scheduler, const ir::Block& body);
ir::Block tile_recurrences(Scheduler& scheduler, const ir::Block& body);
ir::Block split_for_threads(Scheduler& scheduler, const ir::Block& body);

namespace {

/// Takes a step over the whole kernel, if it changes anything.
ir::Block everywhere(Scheduler& scheduler, const ir::Block& body, const char* verb) {
  auto trial = scheduler.attempt(body, {ir::Step{verb}});
  return trial && trial->result != body ? scheduler.accept(std::move(*trial), {}, "") : body;
}

constexpr auto kHeuristics = std::to_array<NamedHeuristic>({
    {"chain", chain_contractions},
    {"fuse", fuse_neighbours},
    {"forward_stores", [](Scheduler& s, const ir::Block& body) { return everywhere(s, body, "forward_stores"); }},
    {"rows", keep_rows},
    {"inline", inline_locals},
    {"layout", choose_layouts},
    {"window", choose_windows},
    {"hoist", [](Scheduler& s, const ir::Block& body) { return everywhere(s, body, "hoist"); }},
    {"row_blocks", row_blocks},
    {"collapse", collapse},
    {"register_tiles", register_tiles},
    {"interchange", interchange},
    {"unroll", unroll_short_loops},
    {"tabulate_diagonals", tabulate_diagonals},
    {"tabulate_rows", tabulate_rows},
    {"tile", tile_transposes},
    {"partition", partition},
    {"split_quotients", split_quotients},
    {"partition_runs", partition_runs},
    {"tabulate", tabulate_invariants},
    {"reuse", reuse_values},
    {"stagger", distribute_short_rows},
    {"memory_order", sum_in_memory_order},
    {"carry", carry_values},
    {"lockstep", run_in_lockstep},
    {"tile_recurrences", tile_recurrences},
    {"split_for_threads", split_for_threads},
});

}  // namespace

std::span<const NamedHeuristic> all_heuristics() { return kHeuristics; }

}  // namespace lanewise::heuristics
