#include "codegen/constants.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/errors.h"
#include "api/kernel.h"
#include "api/recipe.h"

namespace lanewise {

ConstantSplit split_constants(const Kernel& kernel, const std::vector<std::string>& constants, const Options& options) {
  std::vector<std::size_t> positions;
  for (const std::string& name : constants) {
    if (kernel.parameters()[positions.emplace_back(api::position_of(kernel, name))].kind != ParameterKind::In)
      throw UsageError(
          fmt::format("kernel '{}': '{}' cannot be constant, since it is no 'in' buffer", kernel.name(), name));
  }
  const ir::Schedule& schedule = kernel.state().ir.schedule;
  if (schedule.is_exact ||
      std::ranges::any_of(schedule.steps, [](const ir::Step& step) { return step.verb != "hint"; })) {
    throw UsageError(fmt::format(
        "kernel '{}' has a schedule, whose loops would change; take out its constants first, and schedule what is left",
        kernel.name()));
  }
  const api::Recipe recipe = api::resolve(options);
  auto [prepare, run] =
      api::with_public_errors([&] { return codegen::split_constants(kernel.state().ir, positions, recipe.settings); });
  return {api::publish(std::move(prepare)), api::publish(std::move(run))};
}

}  // namespace lanewise
