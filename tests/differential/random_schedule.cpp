#include "tests/differential/random_schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <regex>
#include <stdexcept>

#include "codegen/generate.h"
#include "heuristics/choose.h"
#include "ir/analysis/walk.h"
#include "ir/clone.h"
#include "ir/parser.h"
#include "ir/transform/fuse.h"
#include "ir/transform/verb.h"

namespace lanewise::testing {
namespace {

using ir::Argument;
using Names = std::vector<std::string>;

std::string number_for(const ir::ArgumentRule& rule, Choices& choose) {
  const auto number = choose.pick<std::int64_t>({2, 2, 4, 4, 3, 1, 8, 8, 5, 7, 16, 32, 100});
  return std::to_string(std::clamp(choose.chance(2) ? rule.high : number, rule.low, rule.high));
}

ir::Step with_other_numbers(ir::Step step, Choices& choose) {
  for (const ir::ArgumentRule& rule : ir::find_verb(step.verb)->arguments) {
    for (ir::Clause& clause : step.clauses) {
      if (clause.word == rule.word && rule.kind == Argument::Number && choose.chance(60))
        clause.values = {number_for(rule, choose)};
    }
  }
  return step;
}

/// What a step can name, in a kernel as its steps so far have left it.
class Vocabulary {
 public:
  explicit Vocabulary(const ir::Kernel& kernel) {
    for (const ir::Param& param : kernel.params) {
      if (param.buffer == nullptr && param.variable->role == ir::Role::Size) sizes_.push_back(param.name());
    }
    collect(kernel.body, {});
  }

  bool has_loops() const { return !chains_.empty(); }

  /// Its names are mostly from one chain of nested loops, or nearly every step would be refused.
  ir::Step draw(const ir::Verb& verb, Choices& choose) const {
    const Chain chain = choose.pick(chains_);
    const ir::Step example = ir::parse_schedule(verb.example, "example").steps.at(0);
    ir::Step step{.verb = std::string(verb.name)};
    for (const ir::ArgumentRule& rule : verb.arguments) {
      if (rule.least == 0 && choose.chance(40)) continue;
      const int least = std::max(rule.least, 1);
      const auto count = static_cast<std::size_t>(choose.between(least, std::min(rule.most, least + 1)));
      Names values;
      if (rule.kind == Argument::Loop) values = loops(chain, count, choose);
      while (values.size() < count) values.push_back(value(rule, chain, example, choose));
      if (rule.word.empty()) {
        step.subjects = values;
      } else {
        step.with(std::string(rule.word), values);
      }
    }
    return step;
  }

 private:
  /// An innermost loop and those around it, from the outside in.
  struct Chain {
    Names loops;
    Names buffers;
  };

  void collect(const ir::Block& block, const Names& around) {
    const ir::For* previous = nullptr;
    for (const ir::Stmt& stmt : block) {
      if (const ir::For* next = ir::fusible_loop(stmt); previous != nullptr && next != nullptr)
        neighbours_.push_back({label_of(*previous), label_of(*next)});
      previous = stmt.as<ir::For>();
      Names labels = around;
      if (const auto* loop = stmt.as<ir::For>()) {
        labels.push_back(label_of(*loop));
        if (!ir::contains<ir::For>(loop->body)) chains_.push_back({labels, buffers_in(loop->body)});
      }
      for (const ir::Block* inner : blocks_of(stmt)) collect(*inner, labels);
    }
  }

  static Names buffers_in(const ir::Block& block) {
    Names names;
    for_each_node(block, [&](ir::Expr node) {
      if (node->op == ir::Op::Load) names.push_back(node->buffer->name);
    });
    for_each_stmt(block, [&](const ir::Stmt& stmt) {
      if (const auto* store = stmt.as<ir::Store>()) names.push_back(store->buffer->name);
    });
    return names;
  }

  Names loops(const Chain& chain, std::size_t count, Choices& choose) const {
    if (count == 2 && !neighbours_.empty() && choose.chance(35)) return choose.pick(neighbours_);
    const Names& all = chain.loops;
    const std::size_t first = choose.below(all.size() - std::min(count, all.size()) + 1);
    Names labels;
    for (std::size_t next = first; next < std::min(first + count, all.size()); ++next) labels.push_back(all[next]);
    if (choose.chance(50)) {
      for (std::size_t left = labels.size(); left > 1; --left) std::swap(labels[left - 1], labels[choose.below(left)]);
    }
    for (std::string& label : labels) {
      // All the copies of a loop, or a stranger.
      if (choose.chance(10)) label = label.substr(0, label.find('.'));
      if (choose.chance(4)) label = choose.pick(choose.pick(chains_).loops);
    }
    return labels;
  }

  std::string value(const ir::ArgumentRule& rule, const Chain& chain, const ir::Step& example, Choices& choose) const {
    const auto one_of = [&](const Names& names) { return names.empty() ? "unknown" : choose.pick(names); };
    switch (rule.kind) {
      case Argument::Loop: return one_of(chain.loops);
      case Argument::Buffer: return one_of(chain.buffers);
      case Argument::Size: return one_of(sizes_);
      case Argument::Word: return one_of(rule.word.empty() ? example.subjects : example.values(rule.word));
      case Argument::Number: break;
    }
    return number_for(rule, choose);
  }

  std::vector<Chain> chains_;
  std::vector<Names> neighbours_;
  Names sizes_;
};

}  // namespace

RandomKernel with_random_schedule(RandomKernel kernel, api::Recipe recipe, std::uint64_t seed) {
  constexpr int kMostDraws = 16;
  Choices choose(seed);
  heuristics::Settings& settings = recipe.settings;
  settings.deterministic |= kernel.needs_deterministic;
  // Without this, a step that does not apply would be left out, not refused.
  settings.assume_usual_sizes = true;
  const ir::Kernel plain = ir::parse(kernel.source, "random.loop")[0];
  ir::Schedule schedule{.is_exact = true};
  const auto scheduled = [&] {
    ir::Kernel copy = ir::clone(plain);
    copy.schedule = ir::parse_schedule(print(schedule, plain.name), "steps");
    return copy;
  };
  // With an exact schedule, any stage after the steps will do.
  const auto names_now = [&] {
    return Vocabulary(codegen::optimize_through(scheduled(), settings, heuristics::all_heuristics().front().name));
  };

  // Some verbs wait for a shape that chance seldom hits, so the heuristics' own steps are drawn too.
  std::deque<ir::Step> chosen;
  if (choose.chance(50)) {
    for (const ir::Step& step : codegen::generate(ir::clone(plain), settings).schedule.steps) {
      if (chosen.size() < kMostDraws && (!ir::is_annotation(step) || choose.chance(20))) chosen.push_back(step);
    }
  }

  Vocabulary names = names_now();
  const std::int64_t wanted = std::ssize(chosen) + choose.between(1, 4);
  for (int draw = 0; draw < kMostDraws && names.has_loops() && std::ssize(schedule.steps) < wanted; ++draw) {
    if (!chosen.empty() && choose.chance(80)) {
      schedule.steps.push_back(with_other_numbers(chosen.front(), choose));
      chosen.pop_front();
    } else {
      const ir::Verb& verb = *choose.pick(ir::all_verbs());
      // These always apply, and would crowd out the rest.
      if (verb.arguments.empty() && choose.chance(75)) continue;
      schedule.steps.push_back(names.draw(verb, choose));
    }
    try {
      // Only planning finds the annotations that are illegal, or that this step has made so.
      if (std::ranges::any_of(schedule.steps, ir::is_annotation)) codegen::generate(scheduled(), settings);
      names = names_now();
    } catch (const ir::SourceError& error) {
      if (error.file() != "steps" || error.line() < 2)
        throw std::logic_error(
            fmt::format("'{}' is refused elsewhere: {}", print(schedule.steps.back()), error.what()));
      schedule.steps.pop_back();
    } catch (const std::exception& error) {
      throw std::logic_error(fmt::format("{}\n{}", error.what(), print(schedule, "")));
    }
  }
  schedule.is_exact = choose.chance(40);
  kernel.source += "\n" + print(schedule, plain.name);
  return kernel;
}

RandomKernel with_hints(RandomKernel kernel, std::uint64_t seed) {
  Choices choose(seed);
  std::string steps;
  const ir::Kernel parsed = ir::parse(kernel.source, "random.loop")[0];
  for (const ir::Param& param : parsed.params) {
    std::smatch value;
    if (param.buffer != nullptr || param.variable->role != ir::Role::Size ||
        !std::regex_search(kernel.source, value, std::regex("# input " + param.name() + " = ([1-9][0-9]{0,8})\n")))
      continue;
    steps += fmt::format("  hint {} near {}\n", param.name(),
                         choose.chance(90) ? std::stoll(value[1]) : choose.between(1, 40));
  }
  kernel.source += "\nschedule {\n" + steps + "}\n";
  return kernel;
}

}  // namespace lanewise::testing
