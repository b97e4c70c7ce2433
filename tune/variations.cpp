#include "tune/variations.h"

#include <algorithm>
#include <array>
#include <functional>
#include <ranges>

#include "api/compile.h"
#include "api/errors.h"
#include "api/kernel.h"
#include "heuristics/target.h"
#include "ir/analysis/trips.h"
#include "ir/clone.h"
#include "ir/transform/verb.h"

namespace lanewise::tuning {
namespace {

using ir::Argument;
using ir::ArgumentRule;
using ir::Step;

/// Up to here a number may count registers, where one more or less matters.
constexpr std::int64_t kSmallNumber = 8;
constexpr auto kTileSizes = std::to_array<std::int64_t>({64, 512});

const std::vector<std::string>& values_of(const Step& step, const ArgumentRule& rule) {
  return rule.word.empty() ? step.subjects : step.values(rule.word);
}

Step with_values(Step step, std::string_view word, std::vector<std::string> values) {
  if (word.empty()) {
    step.subjects = std::move(values);
  } else if (const auto clause = std::ranges::find(step.clauses, word, &ir::Clause::word);
             clause != step.clauses.end()) {
    clause->values = std::move(values);
  } else {
    step.with(std::string(word), std::move(values));
  }
  return step;
}

std::vector<std::string> loops_named_by(const Step& step) {
  std::vector<std::string> labels;
  for (const ArgumentRule& rule : ir::find_verb(step.verb)->arguments) {
    if (rule.kind == Argument::Loop) std::ranges::copy(values_of(step, rule), std::back_inserter(labels));
  }
  return labels;
}

std::vector<std::int64_t> numbers_near(std::optional<std::int64_t> number) {
  if (!number) return {2, 4, 8};
  std::vector<std::int64_t> near{*number * 2, *number / 2, *number * 4, *number / 4};
  if (*number <= kSmallNumber) near.insert(near.end(), {*number + 1, *number - 1, *number + 2, *number - 2});
  return near;
}

/// The step with its last number doubled or halved, if it has one.
Step rescaled(Step step, bool doubles) {
  if (const auto number = step.clauses.empty() ? std::nullopt : step.number(step.clauses.back().word))
    step.clauses.back().values = {std::to_string(doubles ? *number * 2 : *number / 2)};
  return step;
}

bool is_about_threads(const Step& step) {
  return step.verb == "parallel" || step.verb == "serial" || step.verb == "split_for_threads";
}

bool is_well_formed(const Step& step) {
  try {
    ir::check_syntax(step);
    return true;
  } catch (const ir::IllegalStep&) {
    return false;
  }
}

}  // namespace

/// Collects the variations of one step.
class Variations::Builder {
 public:
  Builder(const Variations& space, std::size_t position)
      : space_(space), position_(position), step_(space.steps_[position]), loop_(space.loop_of(step_)) {}

  std::vector<Variation> build() {
    const std::vector<ArgumentRule>& rules = ir::find_verb(step_.verb)->arguments;
    // The last clause is the finest, and the likeliest to help.
    for (const ArgumentRule& rule : std::views::reverse(rules)) {
      if (rule.kind == Argument::Number) vary_number(rule);
    }
    if (!ir::is_annotation(step_)) {
      rescale_together();
      for (const ArgumentRule& rule : rules) vary_names(rule);
      reshape(without_step(), {});
    } else if (step_.verb == "parallel") {
      replace({"serial", step_.subjects});
    } else if (step_.verb == "prefetch") {
      add(without_step(), {});
    } else if (loop_ != nullptr && step_.verb != "serial") {
      vary_dimension();
      vary_order();
      if (space_.has_threads_) annotate({{"parallel", {loop_->nest->label}}}, is_about_threads);
    }
    return std::move(result_);
  }

 private:
  void vary_number(const ArgumentRule& rule) {
    for (const std::int64_t number : numbers_near(step_.number(rule.word)))
      replace(with_values(step_, rule.word, {std::to_string(number)}));
  }

  /// A tile's width and the vectors that span it must change as one.
  void rescale_together() {
    if (step_.subjects.empty() || rescaled(step_, true) == step_) return;
    for (const bool doubles : {true, false}) {
      Steps steps = space_.steps_;
      Steps changed;
      for (Step& step : steps) {
        if (!step.subjects.empty() && !is_about_threads(step) && ir::names(step_.subjects[0], step.subjects[0]))
          changed.push_back(step = rescaled(step, doubles));
      }
      add(without_annotations(std::move(steps), is_about_threads), std::move(changed));
    }
  }

  /// Swaps neighbours in a list, as of an order or a layout, and moves a level such as `at j` out or in.
  void vary_names(const ArgumentRule& rule) {
    if (rule.kind != Argument::Loop) return;
    const std::vector<std::string>& labels = values_of(step_, rule);
    const auto use = [&](std::vector<std::string> others) {
      Steps steps = space_.steps_;
      const Step changed = steps[position_] = with_values(step_, rule.word, std::move(others));
      reshape(std::move(steps), {changed});
    };
    for (std::size_t second = 1; second < labels.size(); ++second) {
      std::vector<std::string> swapped = labels;
      std::swap(swapped[second - 1], swapped[second]);
      use(std::move(swapped));
    }
    const Loop* level = labels.size() == 1 && !rule.word.empty() ? space_.find_loop(labels[0]) : nullptr;
    if (level == nullptr) return;
    for (const Loop& loop : space_.loops_) {
      if (&loop == level->parent || loop.parent == level) use({loop.label});
    }
  }

  /// Puts the lanes along another loop, or nowhere.
  void vary_dimension() {
    const auto is_replaced_by = [&](const Loop* vector) {
      return [this, vector](const Step& step) {
        const Loop* loop = space_.loop_of(step);
        while (loop != nullptr && loop != vector) loop = loop->parent;
        return loop != nullptr || step.verb == "parallel";
      };
    };
    Steps inner;
    for (const Loop& loop : space_.loops_) {
      if (loop.parent == loop_) inner.push_back({"vectorize", {loop.label}});
    }
    if (!inner.empty()) annotate(inner, is_replaced_by(loop_));
    const Loop* outer = loop_->parent;
    for (int level = 0; level < 2 && outer != nullptr; ++level, outer = outer->parent)
      annotate({{"vectorize", {outer->label}}}, is_replaced_by(outer));
    if (step_.verb == "scalar") return annotate({{"vectorize", {loop_->label}}}, is_replaced_by(loop_));
    Steps scalars;
    for (const Loop* loop = loop_; loop != nullptr; loop = loop->parent) scalars.push_back({"scalar", {loop->label}});
    annotate(scalars, is_replaced_by(loop_));
  }

  /// Steps that the heuristics did not take: another order, a register tile, or a tile for the cache.
  void vary_order() {
    if (loop_->parent == nullptr) return;
    const std::string& inner = loop_->label;
    const std::string& outer = loop_->parent->label;
    append({{"reorder", {inner, outer}}});
    if (const Loop* above = loop_->parent->parent) append({{"reorder", {outer, above->label}}});
    for (const std::int64_t rows : {2, 4}) append({Step{"jam", {outer}}.with("by", rows)});
    for (const std::int64_t size : kTileSizes)
      append({Step{"split", {inner}}.with("by", size), {"reorder", {inner + ".block", outer}}});
  }

  Steps without_step() const {
    Steps steps = space_.steps_;
    steps.erase(steps.begin() + static_cast<std::ptrdiff_t>(position_));
    return steps;
  }

  /// The planner then decides afresh in this step's nest.
  Steps without_annotations(Steps steps, const std::function<bool(const Step&)>& lapses) const {
    std::erase_if(steps, [&](const Step& step) {
      if (!ir::is_annotation(step) || !lapses(step)) return false;
      const Loop* loop = space_.loop_of(step);
      return loop_ == nullptr || (loop != nullptr && loop->nest == loop_->nest);
    });
    return steps;
  }

  void replace(const Step& changed) {
    Steps steps = space_.steps_;
    steps[position_] = changed;
    // A grain counts iterations, whose work another tile size changes.
    add(ir::is_annotation(changed) ? std::move(steps) : without_annotations(std::move(steps), is_about_threads),
        {changed});
  }

  void annotate(const Steps& annotations, const std::function<bool(const Step&)>& lapses) {
    Steps steps = without_annotations(space_.steps_, lapses);
    steps.insert(steps.end(), annotations.begin(), annotations.end());
    add(std::move(steps), annotations);
  }

  void append(const Steps& more) {
    if (!std::ranges::all_of(more, is_well_formed)) return;
    Steps steps = space_.steps_;
    steps.insert(std::ranges::find_if(steps, ir::is_annotation), more.begin(), more.end());
    reshape(std::move(steps), more);
  }

  /// The old lanes may or may not suit the new shape.
  void reshape(Steps steps, const Steps& changed) {
    add(without_annotations(steps, [](const Step& /*step*/) { return true; }), changed);
    add(without_annotations(std::move(steps), is_about_threads), changed);
  }

  void add(Steps steps, Steps changed) {
    const auto is_allowed = [&](const Step& step) { return is_well_formed(step) && !touches_own_loop(step); };
    if (std::ranges::all_of(changed, is_allowed)) result_.push_back({std::move(steps), std::move(changed)});
  }

  /// Among annotations the kernel's own come first, and hold anyway.
  bool touches_own_loop(const Step& step) const {
    if (ir::is_annotation(step)) return false;
    const std::vector<std::string> labels = loops_named_by(step);
    return std::ranges::any_of(space_.own_, [&](const Step& own) {
      const std::vector<std::string> references = loops_named_by(own);
      return std::ranges::find_first_of(references, labels, ir::names) != references.end();
    });
  }

  const Variations& space_;
  std::size_t position_;
  const Step& step_;
  const Loop* loop_;
  std::vector<Variation> result_;
};

bool leaves_out(const codegen::Generated& generated, const Step& step) {
  const std::string start = "cannot " + ir::print(step) + ":";
  return std::ranges::any_of(generated.unmatched, [&](const std::string& why) { return why.starts_with(start); });
}

Steps added_steps(const codegen::Generated& generated, const Steps& recorded) {
  Steps steps;
  for (const Step& step : generated.schedule.steps) {
    if (step.origin.line == 0) steps.push_back({step.verb, step.subjects, step.clauses});
  }
  // An exact schedule says these by its silence, but the planner would fill that in.
  for (const Step& step : recorded) {
    const auto is_same = [&](const Step& other) { return other.verb == step.verb && other.subjects == step.subjects; };
    if ((step.verb == "serial" || step.verb == "scalar") && !leaves_out(generated, step) &&
        std::ranges::none_of(steps, is_same))
      steps.push_back(step);
  }
  return steps;
}

Variations::Variations(const Kernel& kernel, const api::Recipe& recipe, int threads)
    : own_(kernel.state().ir.schedule.steps), has_threads_(threads > 1) {
  if (kernel.state().ir.schedule.is_exact) return;
  steps_ = added_steps(api::generate(kernel, recipe), recipe.settings.steps);
  const ir::Kernel optimized = api::with_public_errors(
      [&] { return codegen::optimize_through(ir::clone(kernel.state().ir), recipe.settings, pass_names().back()); });
  const heuristics::Prices prices = describe_target(recipe.settings).prices;
  ir::Workspace workspace(*optimized.context, {});
  const std::function<void(const ir::Block&, const Loop*, double)> collect = [&](const ir::Block& block,
                                                                                 const Loop* parent, double runs) {
    for (const ir::Stmt& stmt : block) {
      if (const auto* loop = stmt.as<ir::For>()) {
        const double cost = runs * estimate_block(workspace.facts, {stmt}, prices);
        Loop& added = loops_.emplace_back(Loop{label_of(*loop), parent, nullptr, cost});
        added.nest = parent != nullptr ? parent->nest : &added;
        const double trips = typical_trips(workspace.facts, *loop);
        const ir::Facts::Scope scope(workspace.facts, *loop);
        collect(loop->body, &added, runs * trips);
      } else {
        for (const ir::Block* inner : blocks_of(stmt)) collect(*inner, parent, runs);
      }
    }
  };
  collect(optimized.body, nullptr, 1);

  std::vector<double> costs;
  for (const Step& step : steps_) {
    if (has_threads_ || !is_about_threads(step)) by_cost_.push_back(costs.size());
    const Loop* loop = loop_of(step);
    costs.push_back(loop != nullptr ? loop->cost : 0);
  }
  std::ranges::sort(by_cost_, {}, [&](std::size_t position) { return std::pair(-costs[position], position); });
}

std::vector<Variation> Variations::of_step(std::size_t rank) const {
  return rank < by_cost_.size() ? Builder(*this, by_cost_[rank]).build() : std::vector<Variation>{};
}

const Variations::Loop* Variations::find_loop(const std::string& reference) const {
  const Loop* costliest = nullptr;
  for (const Loop& loop : loops_) {
    if (loop.label == reference) return &loop;
    const bool is_related = ir::names(reference, loop.label) || loop.label.starts_with(reference + ".");
    if (is_related && (costliest == nullptr || loop.cost > costliest->cost)) costliest = &loop;
  }
  return costliest;
}

const Variations::Loop* Variations::loop_of(const Step& step) const {
  const Loop* costliest = nullptr;
  for (const std::string& reference : loops_named_by(step)) {
    const Loop* loop = find_loop(reference);
    if (loop != nullptr && (costliest == nullptr || loop->cost > costliest->cost)) costliest = loop;
  }
  return costliest;
}

}  // namespace lanewise::tuning
