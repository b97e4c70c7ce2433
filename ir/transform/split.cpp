// split j by 8
//
//   for j < n { f(j) }    =>    for j_block < (n + 7) // 8, j < min(n - 8 * j_block, 8) { f(8 * j_block + j) }

#include <fmt/core.h>

#include <algorithm>

#include "ir/transform/blocked.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& loop, const Location& location) {
    Facts& facts = workspace.facts;
    if (!facts.is_small(facts.polynomial(loop.begin)) || !facts.is_small(facts.polynomial(loop.end)))
      throw IllegalStep(fmt::format("the bounds of {} may be too large to count its blocks", label_of(loop)));
    const Blocked blocked(workspace, loop, step.number("by").value_or(1), location);
    return simplify(workspace, blocked.over_blocks(blocked.over_positions(loop.body)));
  });
}

}  // namespace

const Verb& split_verb() {
  static const auto& verb = *new Verb{
      "split", "split j by 64", {{""}, {"by", Argument::Number, 1, 1, 2, 1 << 30}}, carry_out, OrderRule::Keeps};
  return verb;
}

}  // namespace lanewise::ir
