// Turns a schedule's annotations into a plan. It checks that each is legal, and chooses nothing.

#include "heuristics/follow.h"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "heuristics/functions.h"
#include "heuristics/target.h"
#include "heuristics/threads.h"
#include "heuristics/vector_loops.h"
#include "ir/analysis/control_dependence.h"
#include "ir/suggest.h"
#include "ir/transform/verb.h"

namespace lanewise::heuristics {
namespace {

using ir::Facts;
using ir::For;
using ir::IllegalStep;
using ir::Step;

/// In the order of `Rule`.
constexpr auto kRuleNames =
    std::to_array<std::string_view>({"", "non_contiguous", "short_dimension", "disabled", "ordered"});

std::string reason_of(const Step& step) { return step.reason.empty() ? "the schedule asks for it" : step.reason; }

class Follower {
 public:
  Follower(ir::Workspace& workspace, const Settings& settings)
      : workspace_(workspace), facts_(workspace.facts), settings_(settings) {}

  Followed run(const ir::Block& body, const std::vector<Step>& steps) {
    steps_ = steps;
    for_each_stmt(body, [&](const ir::Stmt& stmt) {
      if (const auto* loop = stmt.as<For>()) by_label_.emplace(label_of(*loop), loop);
    });
    for (const Step& step : steps) {
      if (is_annotation(step)) is_legal(step, [&] { assign(body, step); });
    }
    visit(body, {});
    return std::move(result_);
  }

 private:
  /// What the loops around a statement do.
  struct Surroundings {
    const For* vector = nullptr;
    const For* shared = nullptr;
    bool is_perfect = true;  ///< Each holds the next and nothing else, or else is a step.
    bool is_step = false;    ///< The innermost is ordered or short, so threads meet after each of its statements.
  };

  template <class Action>
  bool is_legal(const Step& step, const Action& action) {
    try {
      action();
      return true;
    } catch (const IllegalStep& cause) {
      if (step.origin.line > 0) throw refusal(step, cause);
      if (step.reason.empty()) result_.unmatched.emplace_back(refusal(step, cause).cause());
      return false;
    }
  }

  std::vector<const For*> named(const ir::Block& body, const std::string& label) const {
    const auto exact = by_label_.find(label);
    return exact != by_label_.end() ? std::vector{exact->second} : require_loops(workspace_, body, label);
  }

  /// The iterations of `i` would still be shared through a loop that a step derived from it, such as `i.block`.
  void add_derived(const std::string& label, std::vector<const For*>& loops) const {
    for (const auto& [other, loop] : by_label_) {
      if (other.starts_with(label + ".") && std::ranges::count(loops, loop) == 0 && !has_own_step(other))
        loops.push_back(loop);
    }
  }

  bool has_own_step(std::string_view label) const {
    return std::ranges::any_of(steps_, [&](const Step& step) {
      const bool is_about_threads = step.verb == "parallel" || step.verb == "serial";
      return is_about_threads &&
             std::ranges::any_of(step.subjects, [&](const std::string& name) { return ir::names(name, label); });
    });
  }

  void assign(const ir::Block& body, const Step& step) {
    if (step.verb == "prefetch") return prefetch(body, step);
    const bool is_about_threads = step.verb == "parallel" || step.verb == "serial";
    for (const std::string& label : step.subjects) {
      std::vector<const For*> loops = named(body, label);
      if (step.verb == "serial") add_derived(label, loops);
      for (const For* loop : loops) {
        LoopSteps& own = result_.loop_steps[loop];
        const Step*& earlier = is_about_threads ? own.threads : own.vectors;
        if (earlier != nullptr && step.origin.line > 0)
          throw IllegalStep(fmt::format("'{}' already says how {} runs", print(*earlier), label_of(*loop)));
        if (earlier == nullptr) earlier = &step;
      }
    }
  }

  /// The loops from `outer` down to `inner`. None unless one holds the other.
  static std::vector<const For*> path(const For& outer, const For& inner) {
    std::vector<const For*> loops;
    const auto is_inner = [&](const ir::Stmt& stmt) { return stmt.as<For>() == &inner; };
    if (!any_stmt(outer.body, is_inner)) return loops;
    loops.push_back(&outer);
    for_each_stmt(outer.body, [&](const ir::Stmt& stmt) {
      const auto* loop = stmt.as<For>();
      if (loop != nullptr && (loop == &inner || any_stmt(loop->body, is_inner))) loops.push_back(loop);
    });
    return loops;
  }

  /// Slows the prefetches down, so that they cover their distance just once in several passes over the same elements.
  void spread(Prefetch& request, ir::Expr load, const std::vector<const For*>& loops, std::int64_t passes) {
    for (const For* loop : loops) {
      const ir::Polynomial stride = facts_.polynomial(load->operand(0)).split(loop->variable).first;
      const std::int64_t step = stride.is_constant() ? std::max<std::int64_t>(stride.constant(), 0) : 0;
      request.drift.emplace_back(loop, loop == loops[0] ? request.distance / passes : (step / passes) - step);
    }
  }

  void prefetch(const ir::Block& body, const Step& step) {
    if (!step.number("ahead") && !step.number("iterations"))
      throw IllegalStep("it needs a distance, as in 'ahead 256' or 'iterations 8'");
    const auto during = step.name("during");
    const std::vector<const For*> repeating = during ? named(body, std::string(*during)) : std::vector<const For*>{};
    bool is_read = false;
    for (const For* loop : named(body, step.values("at").front())) {
      ir::Expr found = nullptr;
      for_each_node(loop->body, [&](ir::Expr node) {
        if (node->op == ir::Op::Load && ir::schedule_name(node->buffer->name) == step.subjects[0]) found = node;
      });
      if (found == nullptr) continue;
      Prefetch request{found->buffer, step.number("ahead").value_or(0), step.number("iterations").value_or(0), {}};
      for (const For* outer : repeating) spread(request, found, path(*outer, *loop), step.number("passes").value_or(1));
      if (during && request.drift.empty()) continue;
      result_.plan.prefetches[loop].push_back(std::move(request));
      is_read = true;
    }
    if (!is_read && during)
      throw IllegalStep(fmt::format("no such loop inside {} reads {}", *during, ir::quoted(step.subjects[0])));
    if (!is_read) throw IllegalStep("the loop reads no buffer " + ir::quoted(step.subjects[0]));
    result_.prefetches.push_back(&step);
  }

  void visit(const ir::Block& block, Surroundings around) {
    const Facts::Scope scope(facts_);
    const bool is_outermost = facts_.loops().empty();
    around.is_perfect = around.is_perfect && (is_outermost || around.is_step || block.size() == 1);
    for (const ir::Stmt& stmt : block) {
      if (const auto* loop = stmt.as<For>()) {
        visit_loop(*loop, around);
        continue;
      }
      if (is_outermost) facts_.learn(stmt);
      const auto* branch = is_outermost ? stmt.as<ir::If>() : nullptr;
      for (const ir::Block* inner : blocks_of(stmt)) {
        // A test of the sizes may be what makes a loop's iterations independent.
        std::optional<Facts::Scope> side;
        if (branch != nullptr) side.emplace(facts_, branch->condition, inner == &branch->then_body);
        visit(*inner,
              {around.vector, around.shared, is_outermost || (around.is_step && around.is_perfect), around.is_step});
      }
    }
  }

  void visit_loop(const For& loop, Surroundings around) {
    const Surroundings outside = around;
    auto& [vectors, threads] = result_.loop_steps[&loop];
    const bool is_innermost = !ir::contains<For>(loop.body);
    if (vectors != nullptr &&
        (is_overruled(*vectors, is_innermost) || !is_legal(*vectors, [&] { plan_vectors(loop, *vectors, outside); })))
      vectors = nullptr;
    if (vectors != nullptr && vectors->verb != "scalar") around.vector = &loop;
    if (is_innermost && around.vector == nullptr) {
      result_.plan.loops.try_emplace(
          &loop, LoopPlan{.rule = Rule::Disabled,
                          .reason = settings_.vectorize == Vectorize::Never ? "vectorization is switched off"
                                                                            : "the schedule leaves it scalar"});
    }

    const bool is_shared = threads != nullptr && threads->verb == "parallel";
    if (is_shared) around.shared = &loop;
    around.is_step =
        loop.variable->is_ordered || (!runs_in_order(loop) && typical_trips(facts_, loop) < kFewIterations);
    if (!is_innermost) {
      const Facts::Scope scope(facts_, loop);
      visit(loop.body, around);
    }
    if (is_shared && !is_legal(*threads, [&] { plan_sharing(loop, *threads, outside); })) threads = nullptr;
  }

  /// The options outrank a schedule.
  bool is_overruled(const Step& step, bool is_innermost) const {
    if (step.verb == "scalar") return settings_.vectorize == Vectorize::Always && !step.name("rule");
    return settings_.vectorize == Vectorize::Never ||
           (step.verb == "vectorize" && !is_innermost && !is_enabled(settings_, technique::kOuterDimensions));
  }

  void plan_vectors(const For& loop, const Step& step, const Surroundings& around) {
    if (step.verb == "scalar") {
      const auto* name = std::ranges::find(kRuleNames, step.name("rule").value_or("disabled"));
      if (name == kRuleNames.end())
        throw IllegalStep("the rules are non_contiguous, short_dimension, ordered and disabled");
      if (around.vector == nullptr && !ir::contains<For>(loop.body))
        result_.plan.loops[&loop] = {.rule = static_cast<Rule>(name - kRuleNames.begin()), .reason = reason_of(step)};
      return;
    }
    if (around.vector != nullptr)
      throw IllegalStep(fmt::format("it is inside the vector loop {}", label_of(*around.vector)));
    if (step.verb == "transpose") {
      const auto plan = transposing_loop(facts_, loop, settings_);
      if (!plan) throw IllegalStep("it and the loop inside must do nothing but copy columns into rows");
      result_.plan.loops[&loop] = *plan;
      return;
    }
    if (const std::string obstacle = obstacle_to_vectors(workspace_, loop); !obstacle.empty())
      throw IllegalStep(obstacle);
    const auto lanes = static_cast<unsigned>(
        step.number("lanes").value_or(natural_lanes(loop, describe_target(settings_).prices.rules.register_bytes)));
    const auto unroll = static_cast<unsigned>(step.number("unroll").value_or(1));
    if (!std::has_single_bit(lanes) || !std::has_single_bit(unroll) || lanes * unroll > kMaxLanes)
      throw IllegalStep(
          fmt::format("the lanes and the unrolling must be powers of two, with a product of at most {}", kMaxLanes));
    LoopPlan& plan = result_.plan.loops[&loop] =
        vector_loop(facts_, loop, static_cast<int>(lanes), static_cast<int>(unroll), settings_);
    plan.reason = reason_of(step);
  }

  void plan_sharing(const For& loop, const Step& step, const Surroundings& around) {
    if (around.vector != nullptr)
      throw IllegalStep(fmt::format("it is inside the vector loop {}", label_of(*around.vector)));
    if (around.shared != nullptr)
      throw IllegalStep(fmt::format("it is inside the parallel loop {}", label_of(*around.shared)));
    if (!around.is_perfect)
      throw IllegalStep("the loops around it must hold nothing else, or be short, or run in order");
    const int depth = static_cast<int>(step.number("depth").value_or(1));
    if (const std::string obstacle = obstacle_to_threads(facts_, loop, depth, result_.plan, settings_);
        !obstacle.empty())
      throw IllegalStep(obstacle);
    result_.plan.threads[&loop] = shared_loop(facts_, loop, depth, step.number("grain").value_or(1));
  }

  ir::Workspace& workspace_;
  Facts& facts_;
  const Settings& settings_;
  std::unordered_map<std::string_view, const For*> by_label_;
  std::span<const Step> steps_;
  Followed result_;
};

Step annotation_of(const For& loop, const LoopPlan& plan) {
  Step step{.verb = "vectorize", .subjects = {label_of(loop)}, .reason = plan.reason};
  if (plan.transposes) {
    step.verb = "transpose";
  } else if (plan.lanes == 1) {
    step.verb = "scalar";
    if (plan.rule != Rule::Disabled)
      step.with("rule", {std::string(kRuleNames.at(static_cast<std::size_t>(plan.rule)))});
  } else {
    step.with("lanes", plan.lanes);
    if (plan.unroll > 1) step.with("unroll", plan.unroll);
  }
  return step;
}

}  // namespace

Followed follow(ir::Workspace& workspace, const ir::Block& body, const std::vector<Step>& steps,
                const Settings& settings) {
  return Follower(workspace, settings).run(body, steps);
}

std::vector<Step> annotations_of(const Plan& plan, const ir::Block& body) {
  std::vector<Step> steps;
  for_each_stmt(body, [&](const ir::Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (const auto own = plan.threads.find(loop); own != plan.threads.end()) {
      Step& step = steps.emplace_back(Step{"parallel", {label_of(*loop)}});
      if (own->second.depth > 1) step.with("depth", own->second.depth);
      step.with("grain", own->second.work);
    }
    if (const auto own = plan.loops.find(loop); own != plan.loops.end())
      steps.push_back(annotation_of(*loop, own->second));
  });
  return steps;
}

Plan follow_annotations(ir::Workspace& workspace, const ir::Block& body, const std::vector<Step>& steps,
                        const Settings& settings) {
  Plan plan = follow(workspace, body, steps, settings).plan;
  plan.functions = choose_functions(body, settings);
  plan.forbids_fusing = settings.contract && ir::control_depends_on_a_float_sum(body);
  return plan;
}

}  // namespace lanewise::heuristics
