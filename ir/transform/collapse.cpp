#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

/// An inner loop this short wastes lanes, and its pattern repeats within a few vectors.
constexpr std::int64_t kMaxShortTrips = 28;

/// A quick test before the real one: in every offset, a step of `outer` is a whole run of `inner`.
bool offsets_run_on(Facts& facts, const For& outer, const For& inner, bool stores_only) {
  bool run_on = true;
  const auto examine = [&](Expr offset) {
    const Polynomial& sum = facts.polynomial(offset);
    run_on = run_on && sum.split(outer.variable).first == sum.split(inner.variable).first * facts.polynomial(inner.end);
  };
  for_each_stmt(inner.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) examine(store->offset);
  });
  if (stores_only) return run_on;
  for_each_node(inner.body, [&](Expr node) {
    if (node->op == Op::Load) examine(node->operand(0));
  });
  return run_on;
}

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

}  // namespace

Block collapse(Workspace& workspace, const Block& body) {
  return rewrite_loops_upward(workspace, body, [&](const For& outer, const Place& place) -> std::optional<Block> {
    const For* inner = sole_loop(outer.body);
    if (inner == nullptr || as_integer(outer.begin) != 0 || as_integer(inner->begin) != 0 ||
        !is_fixed_at_entry(inner->end))
      return std::nullopt;
    if (contains<For>(inner->body) || !offsets_run_on(workspace.facts, outer, *inner, true)) return std::nullopt;
    const bool may_be_exact = offsets_run_on(workspace.facts, outer, *inner, false);
    const std::int64_t trips = as_integer(inner->end).value_or(0);
    const bool is_short = trips > 0 && trips <= kMaxShortTrips && trips % workspace.lanes(*inner) != 0;
    if (!may_be_exact && !is_short) return std::nullopt;
    Collapser collapser(workspace, outer, *inner);
    if (!collapser.is_countable()) return std::nullopt;

    auto exact = may_be_exact ? collapser.exactly() : std::nullopt;
    if (!exact && !is_short) return std::nullopt;
    Block result = simplify(workspace, {{exact ? *exact : collapser.by_division(), place}});
    if (!exact && !is_cheaper(workspace, result, {{outer, place}}, 0.9)) return std::nullopt;
    workspace.remark(place, "the loops over " + outer.variable->name + " and " + inner->variable->name + " became one");
    return result;
  });
}

}  // namespace lanewise::ir
