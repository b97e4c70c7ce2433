// stage t over i, j
//
//   for i < n, j < m { t[j * n + i] = ... }    =>    for i < n, j < m { t[i * m + j] = ... }
//
// Every other access to t moves with it.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "ir/transform/locals.h"
#include "ir/transform/stage.h"

namespace lanewise::ir {
namespace {

struct Layout {
  std::vector<Axis> axes;           ///< As they are.
  std::vector<Polynomial> strides;  ///< As they will be.
};

/// If an access runs through the local in just the loops of `labels`.
std::optional<Layout> layout_over(Facts& facts, Element element, const std::vector<std::string>& labels) {
  const auto axes = axes_of(facts, element, facts.loops());
  if (!axes || axes->size() != labels.size()) return std::nullopt;
  std::vector<Polynomial> strides(axes->size());
  Polynomial stride = 1;
  for (const std::string& label : labels | std::views::reverse) {
    const auto axis = std::ranges::find_if(*axes, [&](const Axis& each) { return names(label, each.variable->label); });
    if (axis == axes->end() || !strides[axis - axes->begin()].is_zero()) return std::nullopt;
    strides[axis - axes->begin()] = stride;
    stride = stride * axis->extent;
  }
  // Axes that stay neighbours count as one, since another access may run through both in one loop.
  Layout layout;
  for (std::size_t level = 0; level < axes->size(); ++level) {
    Axis axis = (*axes)[level];
    if (level > 0 && strides[level - 1] == strides[level] * axis.extent) {
      axis.extent = axis.extent * layout.axes.back().extent;
      layout.axes.pop_back();
      layout.strides.pop_back();
    }
    layout.axes.push_back(std::move(axis));
    layout.strides.push_back(strides[level]);
  }
  return layout;
}

}  // namespace

void stage_local_over(Workspace& workspace, Block& region, const Step& step) {
  Facts& facts = workspace.facts;
  Algebra& algebra = workspace.algebra;
  const Buffer* local = local_named(region, step.subjects[0]);
  const std::vector<std::string>& labels = step.values("over");
  for (const std::string& label : labels) require_loops(workspace, region, label);
  std::optional<Layout> layout;
  for_each_access(facts, region, local, [&](Stmt& /*stmt*/, Element element) {
    if (!layout) layout = layout_over(facts, element, labels);
  });
  if (!layout)
    throw IllegalStep(
        fmt::format("no access visits each element of {} once as {} run", local->name, fmt::join(labels, ", ")));
  for_each_access(facts, region, local, [&](Stmt& stmt, Element element) {
    const auto subscripts = subscripts_of(facts, element.offset, layout->axes);
    if (!subscripts)
      throw IllegalStep(fmt::format("line {} may cross the rows of {}", stmt.location.line, local->name));
    Polynomial offset;
    for (std::size_t axis = 0; axis < subscripts->size(); ++axis)
      offset = offset + algebra.multiply(algebra.polynomial((*subscripts)[axis]), layout->strides[axis]);
    redirect(workspace.context, stmt, {local, algebra.expr(offset)});
  });
  region = simplify(workspace, region);
}

}  // namespace lanewise::ir
