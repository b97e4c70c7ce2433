// stage b before i over k, j
//
//                                                local b_copy: f32[p, 16]
//                                                for k < p, j < 16 { b_copy[k, j] = b[first + j, k] }
//   for i < n, k < p, j < 16 {             =>    for i < n, k < p, j < 16 {
//     ... b[first + j, k]                          ... b_copy[k, j]
//   }                                            }
//
// With `at i`, the copy is made at the start of each iteration of i.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/analysis/trips.h"
#include "ir/transform/locals.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/speculation.h"
#include "ir/transform/stage.h"

namespace lanewise::ir {
namespace {

/// What lies between the place of the copy and a statement.
struct Path {
  std::vector<const For*> loops;
  bool is_certain = true;  ///< No `if` or check.
};

/// Works under the facts at the place of the copy.
class Copier {
 public:
  Copier(Workspace& workspace, const Step& step, std::vector<std::string> over, const Block& readers,
         const Location& location)
      : workspace_(workspace),
        facts_(workspace.facts),
        algebra_(workspace.algebra),
        step_(step),
        over_(std::move(over)),
        location_(location),
        written_(buffers_changed(readers)) {}

  /// Gives the copies, and then the readers.
  Block run(const Block& readers) {
    readers_ = readers;
    visit(readers_, {});
    for (const std::string& name : step_.subjects) {
      if (std::ranges::count(copied_, name) > 0) continue;
      throw IllegalStep(
          fmt::format("found no load of {} that depends on {} and on no other inner loop, and that may be read early",
                      name, fmt::join(over_, ", ")));
    }
    append(copies_, std::move(readers_));
    return std::move(copies_);
  }

 private:
  void visit(Block& block, Path path) {
    for (Stmt& stmt : block) {
      const bool is_guard = guards_accesses(stmt);
      Path inside = path;
      inside.is_certain = path.is_certain && stmt.as<If>() == nullptr;
      auto* loop = stmt.as<For>();
      if (loop != nullptr) inside.loops.push_back(loop);
      if (const auto dimensions = dimensions_among(inside.loops); !dimensions.empty()) {
        loop->body = from_copies(loop->body, dimensions, inside);
      } else {
        for (Block* inner : blocks_of(stmt)) visit(*inner, inside);
      }
      path.is_certain = path.is_certain && !is_guard;
    }
  }

  /// The loops of `over`, or none unless all are there.
  std::vector<const For*> dimensions_among(const std::vector<const For*>& loops) const {
    std::vector<const For*> dimensions;
    for (const std::string& label : over_) {
      const auto found = std::ranges::find_if(loops, [&](const For* loop) { return names(label, label_of(*loop)); });
      if (found == loops.end()) return {};
      if (std::ranges::count(dimensions, *found) > 0) throw IllegalStep(fmt::format("it names {} twice", label));
      dimensions.push_back(*found);
    }
    return dimensions;
  }

  /// On what the readers bind, other than these loops.
  Dependence on_all_but(std::span<const For* const> loops) const {
    Dependence others;
    others.add_bound_in(readers_);
    for (const For* loop : loops) others.remove(loop->variable);
    return others;
  }

  Block from_copies(const Block& body, const std::vector<const For*>& dimensions, const Path& path) {
    Context& context = workspace_.context;
    Expr runs = condition_to_reach(path, dimensions);
    const Facts::Scope scope(facts_);
    std::vector<Expr> extents;
    Polynomial position;
    for (std::size_t level = 0; level < dimensions.size(); ++level) {
      const For& loop = *dimensions[level];
      const Dependence others = on_all_but(std::span(dimensions).first(level));
      if (others(loop.begin) || others(loop.end) || ((loop.begin->sources | loop.end->sources) & kFromLoads) != 0)
        throw IllegalStep(fmt::format("the bounds of {} are not known where the copy is made", label_of(loop)));
      extents.push_back(
          extent_for(workspace_, loop, level + 1 == dimensions.size() ? step_.number("align").value_or(1) : 1));
      position = algebra_.multiply(position, algebra_.polynomial(extents.back())) + Polynomial::of_atom(loop.variable) -
                 algebra_.polynomial(loop.begin);
      facts_.enter(loop);
    }

    Block result;
    Substitution from_copy(context);
    for (Expr load : loads_to_copy(body, dimensions, runs != nullptr)) {
      const std::string name = schedule_name((load->op == Op::If ? load->operand(1) : load)->buffer->name);
      require_small(workspace_, extents, "the copy of " + name);
      const Buffer* copy = context.buffer({.name = name + "_copy",
                                           .type = load->type,
                                           .kind = BufferKind::Local,
                                           .extents = extents,
                                           .is_small = true});
      Expr element = context.variable("element", load->type, Role::Value);
      Block fill = nested_in(
          dimensions, {{Let{element, load}, location_}, {Store{copy, algebra_.expr(position), element}, location_}},
          location_);
      fill = Substitution(context)(fill);
      for_each_stmt(fill, [&](const Stmt& stmt) {
        if (const auto* loop = stmt.as<For>())
          loop->variable->label = workspace_.labels.derive(context, loop->variable, name)->label;
      });
      copies_.push_back({Local{copy}, location_});
      copies_.push_back({If{runs != nullptr ? runs : context.boolean(true), std::move(fill)}, location_});
      copied_.push_back(name);
      Expr value = context.variable(load->name, load->type, Role::Value);
      result.push_back({Let{value, inherit(context.load(copy, algebra_.expr(position)), load)}, location_});
      from_copy.replace(load, value);
    }
    append(result, from_copy(body));
    return result;
  }

  /// A condition under which the path is taken for every iteration of the dimensions, or null if none is known.
  Expr condition_to_reach(const Path& path, const std::vector<const For*>& dimensions) {
    if (!path.is_certain) return nullptr;
    const Dependence changes = on_all_but({});
    const Facts::Scope scope(facts_);
    Expr runs = workspace_.context.boolean(true);
    for (const For* loop : path.loops) {
      if (std::ranges::count(dimensions, loop) == 0 && !facts_.proves_at_most(loop->begin, loop->end, 1)) {
        Expr has_iterations = workspace_.context.make(Op::Lt, {loop->begin, loop->end});
        if (changes(has_iterations) || (has_iterations->sources & kFromLoads) != 0) return nullptr;
        runs = algebra_.both(runs, has_iterations);
      }
      facts_.enter(*loop);
    }
    return runs;
  }

  /// The facts are those inside the dimensions.
  std::vector<Expr> loads_to_copy(const Block& body, const std::vector<const For*>& dimensions, bool is_reached) {
    const Dependence others = on_all_but(dimensions);
    std::vector<Expr> loads;
    std::unordered_set<Expr> seen;
    const std::function<void(Expr, bool)> look_at = [&](Expr node, bool is_certain) {
      if ((node->sources & kFromLoads) == 0 || !seen.insert(node).second) return;
      if (!others(node) && is_wanted(node, dimensions) && (is_certain || is_safe(node))) return loads.push_back(node);
      // A load under a guard may be the same node as one without, and would lose its guard.
      if (node->op == Op::If) return;
      for (Expr operand : node->operands()) look_at(operand, is_certain);
    };
    const std::function<void(const Block&, bool)> search = [&](const Block& block, bool is_certain) {
      for (const Stmt& stmt : block) {
        for (Expr expr : exprs_of(stmt)) look_at(expr, is_certain && stmt.as<Check>() == nullptr);
        for (const Block* inner : blocks_of(stmt)) {
          const auto* loop = stmt.as<For>();
          search(*inner, is_certain && (stmt.as<Fold>() != nullptr ||
                                        (loop != nullptr && facts_.proves_at_most(loop->begin, loop->end, 1))));
        }
        is_certain = is_certain && !guards_accesses(stmt);
      }
    };
    search(body, is_reached);
    return loads;
  }

  bool is_safe(Expr node) {
    if (node->op != Op::If) return Speculation(facts_).is_safe(node);
    if (!Speculation(facts_).is_safe(node->operand(0))) return false;
    const Facts::Scope scope(facts_, node->operand(0), true);
    return is_safe(node->operand(1));
  }

  bool is_wanted(Expr node, const std::vector<const For*>& dimensions) {
    Expr load = node->op == Op::If ? node->operand(1) : node;
    if (load->op != Op::Load || std::ranges::count(step_.subjects, schedule_name(load->buffer->name)) == 0)
      return false;
    if (written_.contains(load->buffer))
      throw IllegalStep(fmt::format("{} is written after the copy would be made", load->buffer->name));
    if (!std::ranges::all_of(dimensions, [&](const For* loop) { return Dependence(loop->variable)(node); }))
      return false;
    const auto is_contiguous = [&](const For* loop) {
      return algebra_.polynomial(load->operand(0)).split(loop->variable).first == Polynomial(1);
    };
    return !step_.name("only") ||
           (node == load && !is_contiguous(dimensions.back()) && std::ranges::any_of(dimensions, is_contiguous));
  }

  Workspace& workspace_;
  Facts& facts_;
  Algebra& algebra_;
  const Step& step_;
  std::vector<std::string> over_;
  const Location& location_;
  BufferSet written_;
  Block readers_;
  Block copies_;
  std::vector<std::string> copied_;
};

}  // namespace

void stage_copy(Workspace& workspace, Block& region, const Step& step) {
  if (step.name("only").value_or("transposed") != "transposed") throw IllegalStep("'only' takes the word 'transposed'");
  // A loop of one iteration is gone, and needs no dimension.
  std::vector<std::string> over;
  for (const std::string& label : step.values("over")) {
    if (workspace.labels.has_had(label) && loops_named(region, label).empty()) continue;
    require_loops(workspace, region, label);
    over.push_back(label);
  }
  const auto at = step.name("at");
  rewrite_loop(workspace, region, at ? *at : step.values("before")[0], [&](For loop, const Location& location) {
    if (at) {
      const Facts::Scope scope(workspace.facts, loop);
      loop.body = Copier(workspace, step, over, loop.body, location).run(loop.body);
    }
    const Block result{{std::move(loop), location}};
    return simplify(workspace, at ? result : Copier(workspace, step, over, result, location).run(result));
  });
}

}  // namespace lanewise::ir
