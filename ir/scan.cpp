#include "ir/scan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "ir/error.h"
#include "ir/post_order.h"
#include "ir/reducer.h"
#include "ir/suggest.h"
#include "ir/typing.h"

namespace lanewise::ir {
namespace {

/// In the order of `ReduceKind`.
constexpr auto kNames = std::to_array<std::string_view>({"scan_sum", "scan_prod", "scan_min", "scan_max"});
constexpr auto kOperations = std::to_array<Op>({Op::Add, Op::Mul, Op::Min, Op::Max});

void check_closed(const Combination& combination) {
  std::unordered_set<Expr> known(combination.earlier.begin(), combination.earlier.end());
  known.insert(combination.later.begin(), combination.later.end());
  for (const Let& step : combination.steps) {
    check_in_combination(step.value, known);
    known.insert(step.variable);
  }
  for (Expr result : combination.results) check_in_combination(result, known);
}

}  // namespace

void check_in_combination(Expr value, std::unordered_set<Expr>& known) {
  const auto check = [&](Expr node) {
    if (node->op == Op::Variable)
      throw Error("a scan's combination may use only its own operands, not " + quoted(node->name));
    if (node->op == Op::If) throw Error("a scan's combination cannot hold an 'if'; write select(c, a, b)");
    if (can_fail(node)) throw Error("a scan's combination cannot read memory, or do anything that can fail");
    check_node(node);
    known.insert(node);
  };
  post_order(value, [&](Expr node) { return known.contains(node); }, check);
}

std::optional<ReduceKind> scan_named(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<ReduceKind>(found - kNames.begin());
}

std::string_view scan_name(ReduceKind kind) { return kNames.at(static_cast<std::size_t>(kind)); }

Scan named_scan(Context& context, ReduceKind kind, Expr value) {
  const Type type = value->type;
  const Op op = kOperations.at(static_cast<std::size_t>(kind));
  if ((info(op).accepts & type_set(type)) == 0) {
    throw Error(fmt::format("'{}' does not take {}; cast with {}(...)", scan_name(kind), name_of(type),
                            is_half(type) ? "f32" : "i64"));
  }
  // Adding +0 would turn a first -0 into +0.
  Expr identity = kind == ReduceKind::Sum && is_float(type) ? context.real(-0.0, type)
                                                            : context.constant(type, Reducer(kind, type).results()[0]);
  Expr earlier = context.variable("earlier", type, Role::Value);
  Expr later = context.variable("later", type, Role::Value);
  return {.values = {value},
          .identities = {identity},
          .combination = {.earlier = {earlier}, .later = {later}, .results = {context.make(op, {earlier, later})}},
          .kind = kind};
}

void check_scan(const Scan& scan) {
  const Combination& combination = scan.combination;
  const std::size_t count = scan.values.size();
  if (count == 0) throw Error("a scan needs a value");
  for (const auto& [list, what] :
       {std::pair(&scan.identities, "identities"), std::pair(&combination.earlier, "earlier operands"),
        std::pair(&combination.later, "later operands"), std::pair(&combination.results, "combined values")}) {
    if (list->size() != count) throw Error(fmt::format("the scan has {} values, but {} {}", count, list->size(), what));
    for (std::size_t position = 0; position < count; ++position)
      check_type((*list)[position], scan.values[position]->type,
                 fmt::format("number {} of the {}", position + 1, what));
  }
  if (!std::ranges::all_of(scan.identities, [](Expr identity) { return identity->op == Op::Constant; }))
    throw Error("a scan's identities must be literals");
  check_closed(combination);
}

}  // namespace lanewise::ir
