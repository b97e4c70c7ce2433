#include "ir/transform/verb.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "ir/limits.h"
#include "ir/suggest.h"

namespace lanewise::ir {
namespace {

void check_values(const Verb& verb, const ArgumentRule& rule, const std::vector<std::string>& values) {
  if (std::ssize(values) < rule.least || std::ssize(values) > rule.most)
    throw IllegalStep(fmt::format("write this step as in '{}'", verb.example));
  for (const std::string& value : values) {
    const std::optional<std::int64_t> number = as_number(value);
    if (rule.kind == Argument::Number && (!number || *number < rule.low || *number > rule.high))
      throw IllegalStep(fmt::format("'{}' takes a whole number from {} to {}, not {}", rule.word, rule.low, rule.high,
                                    quoted(value)));
    if (rule.kind != Argument::Number && rule.kind != Argument::Word && number)
      throw IllegalStep(fmt::format("expected a name in place of {}, as in '{}'", value, verb.example));
  }
}

/// Leads to the statements that hold some loops, and past all others.
class LoopFinder {
 public:
  LoopFinder(Workspace& workspace, const Block& region, const std::vector<const For*>& loops)
      : facts_(workspace.facts), loops_(loops.begin(), loops.end()) {
    mark(region);
  }

  void rewrite(Block& block, const StepRewrite& replacement) {
    const Facts::Scope scope(facts_);
    std::vector<std::pair<std::size_t, Block>> replaced;
    for (std::size_t position = 0; position < block.size() && !on_path_.empty(); ++position) {
      Stmt& stmt = block[position];
      if (on_path_.erase(&stmt) > 0) {
        for (Block* inner : blocks_of(stmt)) {
          std::optional<Facts::Scope> inside;
          if (const auto* loop = stmt.as<For>()) inside.emplace(facts_, *loop);
          if (const auto* branch = stmt.as<If>())
            inside.emplace(facts_, branch->condition, inner == &branch->then_body);
          if (!on_path_.empty()) rewrite(*inner, replacement);
        }
        if (loops_.contains(stmt.as<For>()))
          replaced.emplace_back(position, replacement(*stmt.as<For>(), stmt.location));
      }
      facts_.learn(stmt);
    }
    for (; !replaced.empty(); replaced.pop_back()) {
      auto& [position, statements] = replaced.back();
      const auto gap = block.erase(block.begin() + static_cast<std::ptrdiff_t>(position));
      block.insert(gap, std::make_move_iterator(statements.begin()), std::make_move_iterator(statements.end()));
    }
  }

 private:
  bool mark(const Block& block) {
    bool any = false;
    for (const Stmt& stmt : block) {
      bool holds = loops_.contains(stmt.as<For>());
      for (const Block* inner : blocks_of(stmt)) holds = mark(*inner) || holds;
      if (holds) on_path_.insert(&stmt);
      any = any || holds;
    }
    return any;
  }

  Facts& facts_;
  std::unordered_set<const For*> loops_;
  std::unordered_set<const Stmt*> on_path_;
};

/// The loops nearest around those of `inner`.
void find_parents(const Block& block, const For* parent, const std::vector<const For*>& inner,
                  std::vector<const For*>& parents) {
  for (const Stmt& stmt : block) {
    const For* loop = stmt.as<For>();
    if (parent != nullptr && std::ranges::count(inner, loop) > 0) parents.push_back(parent);
    for (const Block* each : blocks_of(stmt)) find_parents(*each, loop != nullptr ? loop : parent, inner, parents);
  }
}

void check_order(const Verb& verb, const For& loop) {
  if (is_indivisible(loop))
    throw IllegalStep(label_of(loop) + (has_break(loop) ? " may end early" : " holds a scan") + ", so it stays whole");
  if (loop.variable->is_ordered && verb.order != OrderRule::Keeps) throw IllegalStep(label_of(loop) + " runs in order");
  if (verb.order == OrderRule::Avoids && involves_order(loop.body))
    throw IllegalStep(label_of(loop) + " holds a 'var', or a loop that runs in order");
}

void check_order(const Verb& verb, const Block& region, const Step& step) {
  if (verb.order == OrderRule::Decides || !involves_order(region)) return;
  for (const ArgumentRule& rule : verb.arguments) {
    if (rule.kind != Argument::Loop) continue;
    for (const std::string& label : rule.word.empty() ? step.subjects : step.values(rule.word)) {
      for (const For* loop : loops_named(region, label)) check_order(verb, *loop);
    }
  }
}

}  // namespace

const Verb* find_verb(std::string_view name) {
  const auto found = std::ranges::find(all_verbs(), name, &Verb::name);
  return found != all_verbs().end() ? *found : nullptr;
}

SourceError refusal(const Step& step, const IllegalStep& cause) {
  const StepOrigin& origin = step.origin;
  return {origin.file, origin.line, origin.column, origin.line_text,
          fmt::format("cannot {}: {}", print(step), cause.what())};
}

bool is_annotation(const Step& step) { return find_verb(step.verb)->apply == nullptr; }

void check_syntax(const Step& step) {
  const Verb* verb = find_verb(step.verb);
  if (verb == nullptr) {
    std::vector<std::string_view> known(all_verbs().size());
    std::ranges::transform(all_verbs(), known.begin(), &Verb::name);
    throw IllegalStep("there is no step " + quoted(step.verb) + suggest(step.verb, known));
  }
  const auto takes = [&](std::string_view word) {
    return std::ranges::count(verb->arguments, word, &ArgumentRule::word) > 0;
  };
  const auto is_known = [&](const Clause& clause) {
    return takes(clause.word) && &clause.values == &step.values(clause.word);
  };
  if ((!step.subjects.empty() && !takes("")) || !std::ranges::all_of(step.clauses, is_known))
    throw IllegalStep(fmt::format("write this step as in '{}'", verb->example));
  for (const ArgumentRule& rule : verb->arguments)
    check_values(*verb, rule, rule.word.empty() ? step.subjects : step.values(rule.word));
}

void apply(Workspace& workspace, Block& region, const Step& step) {
  check_syntax(step);
  const auto carry_out = find_verb(step.verb)->apply;
  if (carry_out == nullptr) return;
  check_order(*find_verb(step.verb), region, step);
  {
    // What holds after a check must not reach a later step, which would prove that check by it.
    const Facts::Scope scope(workspace.facts);
    carry_out(workspace, region, step);
  }
  std::size_t statements = 0;
  for_each_stmt(region, [&](const Stmt& /*stmt*/) { ++statements; });
  if (statements > 4 * kMaxOperations) throw IllegalStep("the kernel would grow too large");
  workspace.labels.settle(workspace.context, region);
}

std::vector<const For*> require_loops(const Workspace& workspace, const Block& region, std::string_view label) {
  std::vector<const For*> loops = loops_named(region, label);
  if (!loops.empty()) return loops;
  if (workspace.labels.has_had(std::string(label)))
    throw IllegalStep("the loop " + quoted(label) +
                      " is gone: it has at most one iteration or no effect, or an earlier step removed it");
  std::vector<std::string_view> known;
  for_each_stmt(region, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) known.emplace_back(label_of(*loop));
  });
  constexpr std::size_t kMostListed = 12;
  std::string advice = suggest(label, known);
  if (advice.empty() && !known.empty() && known.size() <= kMostListed) {
    for (const std::string_view each : known) advice.append(advice.empty() ? "; the loops are " : ", ").append(each);
  }
  throw IllegalStep("there is no loop " + quoted(label) + advice);
}

void rewrite_loop(Workspace& workspace, Block& region, std::string_view label, const StepRewrite& rewrite) {
  rewrite_loops(workspace, region, require_loops(workspace, region, label), rewrite);
}

void rewrite_loops(Workspace& workspace, Block& region, const std::vector<const For*>& loops,
                   const StepRewrite& rewrite) {
  LoopFinder(workspace, region, loops).rewrite(region, rewrite);
}

void require_any_order(Workspace& workspace, const For& loop) {
  if (runs_in_order(loop)) throw IllegalStep(label_of(loop) + " runs in order");
  if (const Buffer* window = carried_window(workspace.facts, loop))
    throw IllegalStep(fmt::format("{} runs in order, since it slides a window over {}", label_of(loop), window->name));
  if (workspace.must_keep_order(loop)) {
    throw IllegalStep(fmt::format(
        "two iterations of {} may store to one element, and in deterministic mode the last must win", label_of(loop)));
  }
}

void require_copies_keep_order(Workspace& workspace, Block& region, std::string_view label) {
  if (!workspace.options.deterministic) return;
  std::vector<const For*> parents;
  find_parents(region, nullptr, loops_named(region, label), parents);
  rewrite_loops(workspace, region, parents, [&](const For& parent, const Location& location) {
    if (!parent.variable->is_ordered) require_any_order(workspace, parent);
    return Block{{parent, location}};
  });
}

Expr size_named(const Workspace& workspace, std::string_view name) {
  std::vector<std::string_view> known;
  for (const Param& param : workspace.params) {
    if (param.buffer != nullptr || param.variable->role != Role::Size) continue;
    if (schedule_name(param.name()) == name) return param.variable;
    known.emplace_back(param.name());
  }
  throw IllegalStep("there is no size " + quoted(name) + suggest(name, known));
}

}  // namespace lanewise::ir
