// Computes a large local's elements where they are read, if that is cheaper than storing them.

#include "heuristics/choose.h"
#include "heuristics/contraction.h"
#include "heuristics/locals.h"

namespace lanewise::heuristics {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

constexpr std::size_t kMaxNodes = 500;
/// Writing a byte beyond the cache, and reading it back.
constexpr double kCostPerByte = 0.5;

/// Whether a product takes the local as vectors that many rows share. The cost estimate knows nothing of tiles.
bool is_a_panel(Facts& facts, const Block& body, const Buffer* local) {
  constexpr double kManyRows = 8;
  return std::ranges::any_of(body, [&](const Stmt& stmt) {
    const auto nest = stmt.as<For>() != nullptr ? as_contraction(facts, *stmt.as<For>()) : std::nullopt;
    if (!nest || !nest->is_long() || !nest->rereads_across(nest->first_sum - 1)) return false;
    return std::ranges::any_of(nest->values, [&](const Contraction::Value& load) {
      if (load.buffer != local || load.strides[nest->first_sum - 1].elements != 1) return false;
      return nest->rows_sharing(load) >= kManyRows && (load.loops & nest->sum_loops()) != 0;
    });
  });
}

/// Continues a trial with what these heuristics would choose next.
Trial look_ahead(const Scheduler& scheduler, Trial trial, std::initializer_list<std::string_view> names) {
  Workspace& workspace = scheduler.workspace;
  Scheduler sandbox = scheduler;
  const std::size_t labels = workspace.labels.mark();
  workspace.labels.take_again(trial.labels);
  std::swap(workspace.notes, trial.notes);
  for (const std::string_view name : names) {
    const Facts::Scope scope(workspace.facts);
    if (is_enabled(scheduler.settings, name))
      trial.result = std::ranges::find(all_heuristics(), name, &NamedHeuristic::name)->run(sandbox, trial.result);
  }
  std::swap(workspace.notes, trial.notes);
  trial.labels = workspace.labels.give_back(labels);
  trial.steps.insert(trial.steps.end(), sandbox.steps().begin() + std::ssize(scheduler.steps()), sandbox.steps().end());
  return trial;
}

}  // namespace

Block inline_locals(Scheduler& scheduler, const Block& original) {
  Block body = original;
  for (const Buffer* local : locals_of(original, kMaxNodes)) {
    if (!is_large(scheduler, *local) || node_count(body) > kMaxNodes || is_a_panel(scheduler.facts, body, local))
      continue;
    auto trial = scheduler.attempt(body, {Step{"stage", {schedule_name(local->name)}}.with("per", {"read"})});
    if (!trial) continue;
    const double cost_if_stored = scheduler.cost(look_ahead(scheduler, {.result = body}, {"hoist"}).result) +
                                  (kCostPerByte * typical_length(scheduler.facts, *local) * size_of(local->type));
    // Recomputing often pays only once tables hold the costly part.
    trial = look_ahead(scheduler, std::move(*trial), {"hoist", "split_quotients", "tabulate_diagonals"});
    if (scheduler.cost(trial->result) > cost_if_stored) continue;
    body = scheduler.accept(std::move(*trial), location_of_store(body, local),
                            local->name + " is computed where it is read, and not stored");
  }
  return body;
}

}  // namespace lanewise::heuristics
