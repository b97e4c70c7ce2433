// collapse i, j
//
//   for i < n, j < m { y[i * m + j] = ... }    =>    for i_j < n * m { y[i_j] = ... }
//
// With `using division`, i and j may also be used apart, and become i_j // m and i_j % m.

#include <fmt/core.h>

#include <algorithm>

#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

class Collapser {
 public:
  Collapser(Workspace& workspace, const For& outer, const For& inner)
      : workspace_(workspace),
        context_(workspace.context),
        outer_(outer),
        inner_(inner),
        joint_{context_.variable(outer.variable->name + "_" + inner.variable->name, Type::I64, Role::Loop),
               outer.begin,
               context_.make(Op::Mul, {at_least_zero(outer.end), at_least_zero(inner.end)}),
               {}} {}

  bool is_countable() {
    Facts& facts = workspace_.facts;
    // The polynomial of an expression does not remember that its coefficients wrapped.
    const bool wraps = (facts.polynomial(outer_.end) * facts.polynomial(inner_.end)).overflowed();
    return !wraps && facts.is_small(facts.polynomial(joint_.end));
  }

  /// If the outer variable vanishes once the inner one is `joint - trips * outer`.
  std::optional<For> exactly() {
    Expr rest = context_.make(Op::Sub, {joint_.variable, context_.make(Op::Mul, {inner_.end, outer_.variable})});
    const Facts::Scope outer_scope(workspace_.facts, outer_);
    const Facts::Scope joint_scope(workspace_.facts, joint_);
    For result = joint_;
    result.body = simplify(workspace_, Substitution(context_).replace(inner_.variable, rest)(inner_.body));
    bool vanished = true;
    for_each_node(result.body, [&](Expr node) { vanished = vanished && node != outer_.variable; });
    return vanished ? std::optional(std::move(result)) : std::nullopt;
  }

  For by_division() {
    For result = joint_;
    result.body =
        Substitution(context_)
            .replace(outer_.variable, context_.make(Op::FloorDiv, {joint_.variable, inner_.end}))
            .replace(inner_.variable, context_.make(Op::FloorMod, {joint_.variable, inner_.end}))(inner_.body);
    return result;
  }

 private:
  Expr at_least_zero(Expr end) {
    return workspace_.facts.range(end).low >= 0 ? end : context_.make(Op::Max, {end, context_.integer(0)});
  }

  Workspace& workspace_;
  Context& context_;
  const For& outer_;
  const For& inner_;
  For joint_;
};

Block collapsed(Workspace& workspace, const For& outer, const Location& location, const Step& step) {
  const For* inner = sole_loop(outer.body);
  if (inner == nullptr || !names(step.subjects[1], label_of(*inner)))
    throw IllegalStep(fmt::format("{} is not all that {} holds", step.subjects[1], label_of(outer)));
  if (as_integer(outer.begin) != 0 || as_integer(inner->begin) != 0 || !is_fixed_at_entry(inner->end))
    throw IllegalStep("both loops must start at 0, and the length of the inner one must depend on sizes alone");
  Collapser collapser(workspace, outer, *inner);
  if (!collapser.is_countable()) throw IllegalStep("the product of their lengths may overflow");
  const std::optional<For> joint = step.name("using") ? collapser.by_division() : collapser.exactly();
  if (!joint) throw IllegalStep("their variables are also used apart; add 'using division'");
  return simplify(workspace, {{*joint, location}});
}

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  if (step.name("using").value_or("division") != "division") throw IllegalStep("only 'division' can follow 'using'");
  require_loops(workspace, region, step.subjects[1]);
  rewrite_loop(workspace, region, step.subjects[0],
               [&](const For& outer, const Location& location) { return collapsed(workspace, outer, location, step); });
}

}  // namespace

const Verb& collapse_verb() {
  static const auto& verb = *new Verb{"collapse",
                                      "collapse i, j",
                                      {{"", Argument::Loop, 2, 2}, {"using", Argument::Word, 0}},
                                      carry_out,
                                      OrderRule::Carries};
  return verb;
}

}  // namespace lanewise::ir
