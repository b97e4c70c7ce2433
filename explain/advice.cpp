#include "explain/advice.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/kernel.h"
#include "explain/lines.h"
#include "ir/analysis/walk.h"
#include "ir/clone.h"
#include "ir/post_order.h"

namespace lanewise::explanation {
namespace {

constexpr double kWorthwhileSpeedup = 1.1;
/// A kernel with more lines of C++ would take too long to compile again and again.
constexpr std::size_t kMostLinesForTrials = 1500;

Kernel with_schedule(const Kernel& kernel, ir::Schedule schedule) {
  auto state = std::make_shared<Kernel::State>(kernel.state());
  state->ir.schedule = std::move(schedule);
  return Kernel(std::move(state));
}

/// Turns each float sum that one product feeds into a `reduce_dot`. Gives the line of one of them, if there is any.
std::optional<int> use_dot_products(ir::Block& body) {
  std::map<ir::Expr, ir::Reduction*> reductions;
  std::map<ir::Expr, std::vector<ir::Stmt*>> feeds;
  for (std::vector<ir::Block*> pending{&body}; !pending.empty();) {
    ir::Block& block = *pending.back();
    pending.pop_back();
    for (ir::Stmt& stmt : block) {
      std::ranges::copy(ir::blocks_of(stmt), std::back_inserter(pending));
      if (const auto* step = stmt.as<ir::Accumulate>()) feeds[step->target].push_back(&stmt);
      if (auto* fold = stmt.as<ir::Fold>()) {
        for (ir::Reduction& reduction : fold->reductions) reductions[reduction.results[0]] = &reduction;
      }
    }
  }
  std::optional<int> line;
  for (const auto& [target, stmts] : feeds) {
    std::vector<ir::Expr>& operands = stmts[0]->as<ir::Accumulate>()->operands;
    const ir::Expr term = operands[0];
    ir::ReduceKind& kind = reductions.at(target)->kind;
    if (stmts.size() > 1 || kind != ir::ReduceKind::Sum || term->op != ir::Op::Mul || !ir::is_float(term->type))
      continue;
    kind = ir::ReduceKind::Dot;
    operands = {term->operand(0), term->operand(1)};
    line = std::max(line.value_or(0), stmts[0]->location.line);
  }
  return line;
}

/// Writes each `a / b` as `a * (1 / b)`, which pays where `b` is the same throughout a loop.
void use_reciprocals(ir::Context& context, ir::Block& block, std::unordered_map<ir::Expr, ir::Expr>& done) {
  const auto rewrite = [&](ir::Expr node) {
    std::vector<ir::Expr> operands;
    for (ir::Expr operand : node->operands()) operands.push_back(done.at(operand));
    if (node->op != ir::Op::Div) return node->arity == 0 ? node : context.rebuild(node, operands);
    return context.make(ir::Op::Mul,
                        {operands[0], context.make(ir::Op::Div, {context.real(1, node->type), operands[1]})});
  };
  for (ir::Stmt& stmt : block) {
    for (ir::Block* inner : ir::blocks_of(stmt)) use_reciprocals(context, *inner, done);
    ir::map_exprs(stmt, [&](ir::Expr root) {
      ir::post_order(
          root, [&](ir::Expr node) { return done.contains(node); }, [&](ir::Expr node) { done[node] = rewrite(node); });
      return done.at(root);
    });
  }
}

class Adviser {
 public:
  Adviser(const Kernel& kernel, const api::Recipe& recipe, const Profile& profile)
      : kernel_(kernel), recipe_(recipe), profile_(profile), report_(profile.generated.report) {}

  std::vector<Advice> advise() {
    if (profile_.hot_loops.empty()) return {};
    if (report_.origins.size() <= kMostLinesForTrials) {
      try_options();
      try_dot_products();
      try_reciprocals();
      try_schedules(profile_.hot_loops.front());
    }
    std::ranges::sort(advice_, std::greater(), &Advice::speedup);
    for (const HotLoop& loop : profile_.hot_loops) inspect(loop);
    return advice_;
  }

 private:
  /// The vectorizer's reports on the parts of a source loop.
  std::vector<const codegen::LoopReport*> reports_on(const HotLoop& loop) const {
    std::vector<const codegen::LoopReport*> reports;
    for (const codegen::LoopReport& each : report_.loops) {
      if (each.line == loop.line && each.variable == loop.frequency.variable) reports.push_back(&each);
    }
    return reports;
  }

  void add(Advice advice) {
    if (std::ranges::count(advice_, advice.text, &Advice::text) == 0) advice_.push_back(std::move(advice));
  }

  /// Keeps `advice` if the changed kernel or recipe takes clearly fewer cycles.
  void try_change(Advice advice, const Kernel& kernel, const api::Recipe& recipe) {
    try {
      const double cycles = profile_of(kernel, recipe).cycles;
      if (cycles == 0 || profile_.cycles < kWorthwhileSpeedup * cycles) return;
      advice.speedup = profile_.cycles / cycles;
      add(std::move(advice));
    } catch (const SourceError&) {  // NOLINT(bugprone-empty-catch): the step is illegal here, so it is no advice
    }
  }

  void try_option(std::string text, const std::function<void(api::Recipe&)>& change) {
    api::Recipe changed = recipe_;
    change(changed);
    try_change({"option", 0, std::move(text)}, kernel_, changed);
  }

  void try_options() {
    const heuristics::Settings& settings = recipe_.settings;
    bool could_fuse = false;
    bool checks_bounds = false;
    for (const HotLoop& loop : profile_.hot_loops) {
      could_fuse = could_fuse || (loop.code.additions > 0 && loop.code.multiplications > 0);
      for (const codegen::LoopReport* report : reports_on(loop)) {
        for (const codegen::CheckReport& check : report->checks)
          checks_bounds = checks_bounds || has(check.what, "bounds");
      }
    }
    if (could_fuse && !settings.contract) {
      try_option("pass --contract, so that a * b + c is one instruction, rounded once",
                 [](api::Recipe& recipe) { recipe.settings.contract = recipe.machine.contract = true; });
    }
    if (checks_bounds && !settings.trust_bounds) {
      try_option("pass --bounds trusted, if every access is sure to be inside its buffer",
                 [](api::Recipe& recipe) { recipe.settings.trust_bounds = true; });
    }
    if (settings.vectorize == heuristics::Vectorize::Never) {
      try_option("drop --vectorize never",
                 [](api::Recipe& recipe) { recipe.settings.vectorize = heuristics::Vectorize::Auto; });
    }
    if (!settings.disabled_passes.empty())
      try_option("drop --disable", [](api::Recipe& recipe) { recipe.settings.disabled_passes.clear(); });
  }

  void try_dot_products() {
    auto state = std::make_shared<Kernel::State>(kernel_.state());
    const std::optional<int> line = use_dot_products(state->ir.body);
    if (!line) return;
    try_change(
        {"source", *line, "write reduce_dot(a, b) for reduce_sum(a * b), if a matrix library's rounding will do"},
        Kernel(std::move(state)), recipe_);
  }

  void try_reciprocals() {
    const auto divides =
        std::ranges::find_if(profile_.hot_loops, [](const HotLoop& loop) { return loop.code.divisions > 0; });
    if (divides == profile_.hot_loops.end()) return;
    auto state = std::make_shared<Kernel::State>(kernel_.state());
    state->ir = ir::clone(state->ir);
    std::unordered_map<ir::Expr, ir::Expr> done;
    use_reciprocals(*state->ir.context, state->ir.body, done);
    try_change({"source", divides->line,
                "multiply by the reciprocal of a divisor that the loop does not change, if one more rounding will do"},
               Kernel(std::move(state)), recipe_);
  }

  void try_schedules(const HotLoop& loop) {
    const ir::Schedule& given = kernel_.state().ir.schedule;
    ir::Schedule hints = {given.steps};
    std::erase_if(hints.steps, [](const ir::Step& step) { return step.verb != "hint"; });
    if (hints != given)
      try_change({"schedule", 0, "remove the schedule, and let the heuristics choose"}, with_schedule(kernel_, hints),
                 recipe_);

    const bool waits = loop.bottleneck() == "latency";
    if (!waits && loop.code.spills == 0) return;
    const codegen::LoopFrequency* outer = loop_around(loop.frequency);
    if (waits && outer != nullptr) try_step(loop, ir::Step{"jam", {outer->label}}.with("by", 4), nullptr);
    for (const ir::Step& step : profile_.generated.schedule.steps) {
      const auto names = [&](const codegen::LoopFrequency* each) {
        return each != nullptr && step.subjects == std::vector{each->label};
      };
      if (step.verb != "vectorize" || (!names(&loop.frequency) && !names(outer))) continue;
      const std::int64_t unroll = step.number("unroll").value_or(1);
      if (!waits && unroll == 1) continue;
      ir::Step changed{step.verb, step.subjects};
      if (const auto lanes = step.number("lanes")) changed.with("lanes", *lanes);
      try_step(loop, changed.with("unroll", waits ? std::max<std::int64_t>(4, 2 * unroll) : unroll / 2), &step);
    }
  }

  /// Tries the chosen schedule with `step` in place of `replaced`, or at its end.
  void try_step(const HotLoop& loop, const ir::Step& step, const ir::Step* replaced) {
    ir::Schedule schedule = profile_.generated.schedule;
    if (replaced != nullptr) std::erase(schedule.steps, *replaced);
    schedule.steps.push_back(step);
    const std::string change = replaced != nullptr
                                   ? fmt::format("change '{}' to '{}' in", ir::print(*replaced), ir::print(step))
                                   : fmt::format("add '{}' to", ir::print(step));
    try_change({"schedule", loop.line, change + " the schedule that 'emit --format schedule' prints"},
               with_schedule(kernel_, schedule), recipe_);
  }

  /// The nearest `for` above that is indented less.
  const codegen::LoopFrequency* loop_around(const codegen::LoopFrequency& loop) const {
    const std::vector<std::string_view> lines = split_lines(profile_.generated.cpp);
    std::size_t indent = lines.at(loop.cpp_line - 1).find_first_not_of(' ');
    for (int line = loop.cpp_line - 1; line > 0; --line) {
      if (lines[line - 1].find_first_not_of(' ') >= indent) continue;
      indent = lines[line - 1].find_first_not_of(' ');
      const auto found = std::ranges::find(report_.frequencies, line, &codegen::LoopFrequency::cpp_line);
      if (found != report_.frequencies.end()) return &*found;
    }
    return nullptr;
  }

  /// What only the kernel's author can change, and so cannot be tried.
  void inspect(const HotLoop& loop) {
    for (const codegen::LoopReport* report : reports_on(loop)) {
      for (const codegen::AccessReport& access : report->accesses) {
        inspect(*report, access);
        if (access.kind != "shuffled" || loop.bottleneck() != "port" ||
            loop.code.shuffles < loop.analysis.port_cycles / 2)
          continue;
        add({"layout", loop.line,
             fmt::format("shuffles keep a port busy: store {} so that its elements are consecutive along {}",
                         access.buffer, report->vector_variable)});
      }
      if (report->rule == "ordered" && loop.bottleneck() == "latency") {
        add({"source", loop.line,
             fmt::format("each iteration over {} waits for the one before: pass several independent sequences in one "
                         "call, or write it as a scan",
                         report->variable)});
      }
      if (report->rule == "non_contiguous") {
        add({"layout", loop.line,
             fmt::format("too many accesses jump with {0} for vectors to pay: make {0} their last subscript",
                         report->variable)});
      }
      if (report->rule == "short_dimension") {
        add({"layout", loop.line,
             fmt::format("the loop over {} is too short to fill a vector: store a longer dimension last",
                         report->variable)});
      }
    }
  }

  void inspect(const codegen::LoopReport& loop, const codegen::AccessReport& access) {
    if ((access.kind != "gather" && access.kind != "scatter") ||
        !(has(access.reason, "stride") || has(access.reason, "gaps")))
      return;
    const std::string otherwise = has(access.reason, "run time") ? ", or give a short stride a 'hint' step" : "";
    add({"layout", access.line > 0 ? access.line : loop.line,
         fmt::format("{} is accessed lane by lane: store it so that its elements are consecutive along {}{}",
                     access.buffer, loop.vector_variable, otherwise)});
  }

  const Kernel& kernel_;
  const api::Recipe& recipe_;
  const Profile& profile_;
  const codegen::Report& report_;
  std::vector<Advice> advice_;
};

}  // namespace

Profile profile_with_advice(const Kernel& kernel, const api::Recipe& recipe) {
  Profile profile = profile_of(kernel, recipe);
  profile.advice = Adviser(kernel, recipe, profile).advise();
  return profile;
}

}  // namespace lanewise::explanation
