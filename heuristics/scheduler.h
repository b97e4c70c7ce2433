#pragma once

#include <optional>
#include <string>
#include <vector>

#include "heuristics/settings.h"
#include "heuristics/target.h"
#include "ir/schedule.h"
#include "ir/transform/workspace.h"

namespace lanewise::heuristics {

/// Steps that were carried out on a copy of a region, and may yet be dropped.
struct Trial {
  ir::Block result;
  std::vector<ir::Step> steps;
  std::vector<std::string> labels;  ///< Those that its steps took.
  std::vector<ir::Workspace::Note> notes;
};

/// What a heuristic works with. It changes a kernel only through steps, so the schedule is all that it leaves behind.
class Scheduler {
 public:
  Scheduler(ir::Workspace& shared, const Settings& options);

  /// Carries out steps that were not chosen here; the heuristics then keep to them. One that is illegal is a source
  /// error if `is_required`, and is otherwise left out.
  void follow(ir::Block& body, const std::vector<ir::Step>& steps, bool is_required);

  /// Carries out the steps on `region`, under the present facts. Nothing if one is illegal, or if they would undo
  /// what the given schedule asks for.
  std::optional<Trial> attempt(ir::Block region, std::vector<ir::Step> steps);
  /// The same after an earlier trial, whose new loops the steps may name.
  std::optional<Trial> attempt(Trial earlier, std::vector<ir::Step> steps);

  /// Adds the steps to the schedule, and gives what stands for the region. `reason` is what `explain` says.
  ir::Block accept(Trial trial, const ir::Location& location, std::string reason);
  /// Accepts the step if it brings the statement's estimated cost down to `share` of what it was.
  std::optional<ir::Block> accept_if_cheaper(const ir::Stmt& stmt, ir::Step step, double share, std::string reason);

  /// The estimated cost of a block under the present facts.
  double cost(const ir::Block& block);
  /// The lanes that fill a register in this loop.
  int lanes(const ir::For& loop) const;
  /// The given schedule's step of this verb on this loop, if it has one.
  const ir::Step* given(std::string_view verb, const ir::For& loop) const;

  /// All that were followed or accepted, in order.
  const std::vector<ir::Step>& steps() const { return steps_; }
  /// The steps that `follow` left out, each with the cause.
  const std::vector<std::string>& unmatched() const { return unmatched_; }

  ir::Workspace& workspace;
  ir::Facts& facts;
  const Settings& settings;
  const Target target;

 private:
  bool contradicts_a_binding_step(const ir::Step& step) const;

  std::vector<ir::Step> steps_;
  std::vector<ir::Step> binding_steps_;  ///< The given steps, and the accepted ones that annotate a loop.
  std::vector<std::string> unmatched_;
};

/// Looks over a kernel's body, and gives it as it stands after the steps that it accepted.
using Heuristic = ir::Block (*)(Scheduler& scheduler, const ir::Block& body);

}  // namespace lanewise::heuristics
