// reorder k, i
//
//   for i < a, j < b, k < c { ... }    =>    for k < c, j < b, i < a { ... }

#include <fmt/core.h>

#include <algorithm>

#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

using Nest = std::vector<const For*>;

/// The loops from this one inward, as far as nothing stands between them.
Nest perfect_nest(const For& outermost) {
  Nest nest{&outermost};
  while (const For* inner = sole_loop(nest.back()->body)) nest.push_back(inner);
  return nest;
}

/// `nest` with the named loops in the order of `labels`, or nothing if it lacks one of them.
Nest permuted(const Nest& nest, const std::vector<std::string>& labels) {
  Nest named;
  for (const std::string& label : labels) {
    auto found = std::ranges::find(nest, label, [](const For* loop) { return label_of(*loop); });
    if (found == nest.end())
      found = std::ranges::find_if(nest, [&](const For* loop) { return names(label, label_of(*loop)); });
    if (found == nest.end()) return {};
    if (std::ranges::count(named, *found) > 0) throw IllegalStep(fmt::format("it names {} twice", label));
    named.push_back(*found);
  }
  Nest order = nest;
  auto next = named.begin();
  for (const For*& loop : order) {
    if (std::ranges::count(named, loop) > 0) loop = *next++;
  }
  return order;
}

void require_legal(Workspace& workspace, const Nest& nest, const Nest& order) {
  const Facts::Scope scope(workspace.facts);
  for (auto outer = nest.begin(); outer != nest.end(); ++outer) {
    const Dependence changes((*outer)->variable);
    bool moves_inward = false;
    for (const For* inner : std::span(outer + 1, nest.end())) {
      if (std::ranges::find(order, inner) > std::ranges::find(order, *outer)) continue;
      moves_inward = true;
      if (changes(inner->begin) || changes(inner->end))
        throw IllegalStep(fmt::format("the bounds of {} depend on {}", label_of(*inner), label_of(**outer)));
      if (((inner->begin->sources | inner->end->sources) & kFromLoads) != 0)
        throw IllegalStep(fmt::format("the bounds of {} are read from memory", label_of(*inner)));
    }
    if (moves_inward) require_any_order(workspace, **outer);
    workspace.facts.enter(**outer);
  }
}

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  // A loop of one iteration is gone, and stands anywhere as well.
  std::vector<std::string> labels;
  Nest named;
  for (const std::string& label : step.subjects) {
    if (workspace.labels.has_had(label) && loops_named(region, label).empty()) continue;
    labels.push_back(label);
    std::ranges::copy(require_loops(workspace, region, label), std::back_inserter(named));
  }
  Nest outermost = named;
  std::erase_if(outermost, [&](const For* loop) { return permuted(perfect_nest(*loop), labels).empty(); });
  if (outermost.empty() && !labels.empty()) {
    throw IllegalStep(
        "the loops must be nested with nothing between them; a reduction's loop cannot leave the loops that it has "
        "results for, but 'jam' moves those inside it");
  }
  rewrite_loops(workspace, region, outermost, [&](const For& loop, const Location& location) {
    const Nest nest = perfect_nest(loop);
    const Nest order = permuted(nest, labels);
    require_legal(workspace, nest, order);
    return nested_in(order, nest.back()->body, location);
  });
}

}  // namespace

const Verb& reorder_verb() {
  static const auto& verb =
      *new Verb{"reorder", "reorder j, i", {{"", Argument::Loop, 2, 200}}, carry_out, OrderRule::Keeps};
  return verb;
}

}  // namespace lanewise::ir
