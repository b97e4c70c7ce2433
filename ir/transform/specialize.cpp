#include "ir/transform/specialize.h"

#include "ir/clone.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {
namespace {

/// The size is a constant by now, so all that is left is to refuse a step that had no effect.
void carry_out(Workspace& workspace, Block& /*region*/, const Step& step) {
  Context& context = workspace.context;
  Expr guard =
      context.make(Op::Eq, {size_named(workspace, step.subjects[0]), context.integer(step.number("at").value_or(0))});
  if (std::ranges::count(workspace.assumptions.guards(), guard) == 0)
    throw IllegalStep("an earlier step fixed it at another value");
}

}  // namespace

Kernel specialized(const Kernel& kernel, const std::vector<Step>& steps) {
  std::unordered_map<Expr, std::int64_t> values;
  for (const Step& step : steps) {
    const std::int64_t value = step.number("at").value_or(0);
    if (step.verb != "specialize" || step.subjects.size() != 1 || value < 1 || value > kMaxFixedSize) continue;
    for (const Param& param : kernel.params) {
      if (param.buffer != nullptr || param.variable->role != Role::Size ||
          schedule_name(param.name()) != step.subjects[0])
        continue;
      values.emplace(param.variable, value);
      break;
    }
  }
  Kernel copy = clone(kernel, values);
  copy.assumptions.clear();
  for (std::size_t position = 0; position < kernel.params.size(); ++position) {
    if (const auto fixed = values.find(kernel.params[position].variable); fixed != values.end())
      copy.assumptions.push_back(
          copy.context->make(Op::Eq, {copy.params[position].variable, copy.context->integer(fixed->second)}));
  }
  return copy;
}

const Verb& specialize_verb() {
  static const auto& verb = *new Verb{"specialize",
                                      "specialize d at 3",
                                      {{"", Argument::Size}, {"at", Argument::Number, 1, 1, 1, kMaxFixedSize}},
                                      carry_out};
  return verb;
}

}  // namespace lanewise::ir
