#include "heuristics/scheduler.h"

#include <algorithm>
#include <array>

#include "ir/transform/verb.h"

namespace lanewise::heuristics {
namespace {

using ir::Block;
using ir::Step;

/// After one of these, a loop no longer runs as another step on it would have it.
constexpr auto kReshapingVerbs =
    std::to_array<std::string_view>({"reorder", "collapse", "unroll", "distribute", "block_sums"});

std::vector<std::string> loops_of(const Step& step) {
  std::vector<std::string> labels;
  for (const ir::ArgumentRule& rule : ir::find_verb(step.verb)->arguments) {
    if (rule.kind == ir::Argument::Loop)
      std::ranges::copy(rule.word.empty() ? step.subjects : step.values(rule.word), std::back_inserter(labels));
  }
  return labels;
}

/// Whether `label` is the loop that `origin` names, a copy of it, or a loop derived from it.
bool comes_from(const std::string& label, const std::string& origin) {
  return label == origin || label.starts_with(origin + ".");
}

}  // namespace

Scheduler::Scheduler(ir::Workspace& shared, const Settings& options)
    : workspace(shared), facts(shared.facts), settings(options), target(describe_target(options)) {}

void Scheduler::follow(Block& body, const std::vector<Step>& steps, bool is_required) {
  for (Step step : steps) {
    const std::optional<Block> before = is_required ? std::nullopt : std::optional(body);
    const std::size_t labels = workspace.labels.mark();
    const std::size_t notes = workspace.notes.size();
    try {
      ir::apply(workspace, body, step);
    } catch (const ir::IllegalStep& cause) {
      if (!before) throw ir::refusal(step, cause);
      body = *before;
      workspace.labels.give_back(labels);
      workspace.notes.resize(notes);
      unmatched_.emplace_back(ir::refusal(step, cause).cause());
      continue;
    }
    if (!is_required) step.origin = {};
    steps_.push_back(step);
    binding_steps_.push_back(std::move(step));
  }
}

std::optional<Trial> Scheduler::attempt(Block region, std::vector<Step> steps) {
  return attempt(Trial{.result = std::move(region)}, std::move(steps));
}

std::optional<Trial> Scheduler::attempt(Trial earlier, std::vector<Step> steps) {
  if (std::ranges::any_of(steps, [&](const Step& step) { return contradicts_a_binding_step(step); }))
    return std::nullopt;
  Block& region = earlier.result;
  const auto is_present = [&](const std::string& label) { return !ir::loops_named(region, label).empty(); };
  std::vector<std::string> to_keep;
  for (const Step& binding : binding_steps_)
    std::ranges::copy_if(loops_of(binding), std::back_inserter(to_keep), is_present);

  const std::size_t labels = workspace.labels.mark();
  workspace.labels.take_again(earlier.labels);
  std::swap(workspace.notes, earlier.notes);
  bool is_legal = true;
  try {
    for (const Step& step : steps) ir::apply(workspace, region, step);
  } catch (const ir::IllegalStep&) {
    is_legal = false;
  }
  std::swap(workspace.notes, earlier.notes);
  earlier.labels = workspace.labels.give_back(labels);
  if (!is_legal || !std::ranges::all_of(to_keep, is_present)) return std::nullopt;
  std::ranges::move(steps, std::back_inserter(earlier.steps));
  return earlier;
}

Block Scheduler::accept(Trial trial, const ir::Location& location, std::string reason) {
  workspace.labels.take_again(trial.labels);
  std::ranges::move(trial.notes, std::back_inserter(workspace.notes));
  if (!trial.steps.empty() && trial.steps.front().reason.empty()) trial.steps.front().reason = reason;
  if (!reason.empty()) workspace.remark(location, std::move(reason));
  std::ranges::copy_if(trial.steps, std::back_inserter(binding_steps_), ir::is_annotation);
  std::ranges::move(trial.steps, std::back_inserter(steps_));
  return std::move(trial.result);
}

std::optional<Block> Scheduler::accept_if_cheaper(const ir::Stmt& stmt, Step step, double share, std::string reason) {
  const Block original{stmt};
  auto trial = attempt(original, {std::move(step)});
  if (!trial || cost(trial->result) > share * cost(original)) return std::nullopt;
  return accept(std::move(*trial), stmt.location, std::move(reason));
}

double Scheduler::cost(const Block& block) { return estimate_block(facts, block, target.prices); }

int Scheduler::lanes(const ir::For& loop) const { return natural_lanes(loop, target.prices.rules.register_bytes); }

const Step* Scheduler::given(std::string_view verb, const ir::For& loop) const {
  const auto found = std::ranges::find_if(binding_steps_, [&](const Step& step) {
    return step.verb == verb && std::ranges::any_of(loops_of(step), [&](const std::string& name) {
             return ir::names(name, label_of(loop));
           });
  });
  return found != binding_steps_.end() ? &*found : nullptr;
}

bool Scheduler::contradicts_a_binding_step(const Step& step) const {
  if (binding_steps_.empty()) return false;
  const bool reshapes = std::ranges::count(kReshapingVerbs, step.verb) > 0;
  const std::vector<std::string> labels = loops_of(step);
  return std::ranges::any_of(binding_steps_, [&](const Step& binding) {
    // The planner settles between annotations, where the first one holds.
    if (!reshapes && (binding.verb != step.verb || ir::is_annotation(step))) return false;
    const std::vector<std::string> origins = loops_of(binding);
    return std::ranges::find_first_of(labels, origins, comes_from) != labels.end();
  });
}

}  // namespace lanewise::heuristics
