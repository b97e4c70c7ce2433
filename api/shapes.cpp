#include "api/shapes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <unordered_set>
#include <utility>

#include "api/kernel.h"
#include "api/scalar.h"
#include "ir/printer.h"

namespace lanewise {
namespace api {

std::int64_t length_of(const Shape& shape) {
  std::int64_t length = 1;
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(length, extent, &length)) length = std::numeric_limits<std::int64_t>::max();
  }
  return length;
}

std::string describe(Type type, const Shape& shape) {
  return fmt::format("{}[{}]", name_of(type), fmt::join(shape, ", "));
}

std::string describe(const ir::Buffer& buffer) {
  std::string extents;
  for (const ir::Expr extent : buffer.extents) extents += (extents.empty() ? "" : ", ") + ir::print(extent);
  return fmt::format("{}[{}]", ir::name_of(buffer.type), extents);
}

Shape as_declared(const Shape& shape, const ir::Buffer& buffer) {
  return buffer.extents.size() == 1 ? Shape{length_of(shape)} : shape;
}

std::vector<ir::Expr> sizes_in(std::span<const ir::Expr> extents) {
  std::vector<ir::Expr> sizes;
  std::vector<ir::Expr> pending(extents.rbegin(), extents.rend());
  std::unordered_set<ir::Expr> seen;
  while (!pending.empty()) {
    const ir::Expr expr = pending.back();
    pending.pop_back();
    if (!seen.insert(expr).second) continue;
    if (expr->role == ir::Role::Size) sizes.push_back(expr);
    pending.insert(pending.end(), expr->operands().rbegin(), expr->operands().rend());
  }
  return sizes;
}

ir::SizeValues size_values(const Kernel& kernel, const Sizes& sizes) {
  ir::SizeValues values;
  for (const ir::Param& param : kernel.state().ir.params) {
    const auto found = sizes.find(param.name());
    if (found == sizes.end() || param.buffer != nullptr || param.variable->role != ir::Role::Size) continue;
    if (found->second < 0 || found->second > ir::kMaxSize) {
      throw RunError(fmt::format("kernel '{}', line {}: size '{}' is {}, but must be from 0 to 2^48", kernel.name(),
                                 kernel.state().ir.location.line, param.name(), found->second));
    }
    values[param.variable] = found->second;
  }
  return values;
}

Shape shape_of(const Kernel& kernel, const ir::Buffer& buffer, const ir::SizeValues& sizes) {
  if (ir::evaluate_length(buffer, sizes)) return *ir::evaluate_extents(buffer, sizes);
  for (const ir::Expr size : sizes_in(buffer.extents)) {
    if (sizes.contains(size)) continue;
    throw UsageError(
        fmt::format("kernel '{}': the shape of '{}' needs size '{}'", kernel.name(), buffer.name, size->name));
  }
  throw RunError(fmt::format("kernel '{}', line {}: with these sizes, the length of '{}: {}' is over 2^48 or undefined",
                             kernel.name(), kernel.state().ir.location.line, buffer.name, describe(buffer)));
}

}  // namespace api
namespace {

/// An extent, and its value in an array that was given.
struct Equation {
  ir::Expr extent;
  std::int64_t value;
};

bool is_positive(ir::Expr expr, const ir::SizeValues& known) {
  return ir::evaluate_extent(expr, known).value_or(0) > 0;
}

bool is_never_negative(ir::Expr expr, const ir::SizeValues& known) {
  if (expr->role == ir::Role::Size || is_positive(expr, known)) return true;
  return (expr->op == ir::Op::Add || expr->op == ir::Op::Mul) && is_never_negative(expr->operand(0), known) &&
         is_never_negative(expr->operand(1), known);
}

/// Whether `expr` never falls as its only unknown size grows.
bool is_monotonic(ir::Expr expr, const ir::SizeValues& known) {
  const auto is_fixed = [&](ir::Expr part) { return ir::evaluate_extent(part, known).has_value(); };
  if (is_fixed(expr) || is_never_negative(expr, known)) return true;
  const ir::Expr left = expr->operand(0);
  const ir::Expr right = expr->operand(1);
  switch (expr->op) {
    case ir::Op::Add:
    case ir::Op::Min:
    case ir::Op::Max: return is_monotonic(left, known) && is_monotonic(right, known);
    case ir::Op::Sub: return is_fixed(right) && is_monotonic(left, known);
    case ir::Op::FloorDiv:
    case ir::Op::TruncDiv: return is_positive(right, known) && is_monotonic(left, known);
    case ir::Op::Mul:
      return is_positive(left, known) ? is_monotonic(right, known)
                                      : is_positive(right, known) && is_monotonic(left, known);
    default: return false;
  }
}

/// The one value of `size` that satisfies an equation in which it is the only unknown, if there is exactly one.
std::optional<std::int64_t> solve(const Equation& equation, ir::Expr size, const ir::SizeValues& known) {
  if (equation.extent == size) return equation.value;
  if (!is_monotonic(equation.extent, known)) return std::nullopt;
  ir::SizeValues tried = known;
  const auto extent_at = [&](std::int64_t candidate) {
    tried[size] = candidate;
    return ir::evaluate_extent(equation.extent, tried).value_or(std::numeric_limits<std::int64_t>::max());
  };
  std::int64_t low = 0;
  for (std::int64_t high = ir::kMaxSize; low < high;) {
    const std::int64_t middle = low + (high - low) / 2;
    if (extent_at(middle) < equation.value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const bool is_only_solution = extent_at(low) == equation.value && extent_at(low + 1) != equation.value;
  return is_only_solution ? std::optional(low) : std::nullopt;
}

/// Extents that are a bare size come first, which gives the clearest message when arrays disagree.
std::vector<Equation> equations_of(const Kernel& kernel, const Arguments& arguments) {
  std::vector<Equation> equations;
  std::vector<Equation> compound;
  for (const ir::Param& param : kernel.state().ir.params) {
    const auto found = arguments.find(param.name());
    const Array* array = found != arguments.end() ? std::get_if<Array>(&found->second) : nullptr;
    if (param.buffer == nullptr || array == nullptr) continue;
    if (array->type > Type::F8E5M2) {
      throw UsageError(fmt::format("kernel '{}': '{}' must be {}, but its type is the unknown number {}", kernel.name(),
                                   param.name(), api::describe(*param.buffer), static_cast<int>(array->type)));
    }
    const Shape shape = api::as_declared(array->shape, *param.buffer);
    const bool is_negative = std::ranges::any_of(array->shape, [](std::int64_t extent) { return extent < 0; });
    if (is_negative || shape.size() != param.buffer->extents.size()) {
      throw UsageError(fmt::format("kernel '{}': '{}' must be {}, but is {}", kernel.name(), param.name(),
                                   api::describe(*param.buffer), api::describe(array->type, array->shape)));
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const ir::Expr extent = param.buffer->extents[axis];
      (extent->role == ir::Role::Size ? equations : compound).push_back({extent, shape[axis]});
    }
  }
  equations.insert(equations.end(), compound.begin(), compound.end());
  return equations;
}

Sizes given_sizes(const Kernel& kernel, const Arguments& arguments) {
  Sizes sizes;
  for (const Parameter& parameter : kernel.parameters()) {
    const auto found = arguments.find(parameter.name);
    if (parameter.kind != ParameterKind::Size || found == arguments.end()) continue;
    if (!api::store_number(Type::I64, found->second, &sizes[parameter.name])) {
      throw UsageError(fmt::format("kernel '{}': size '{}' must be an i64, but is {}", kernel.name(), parameter.name,
                                   api::to_text(found->second)));
    }
  }
  return sizes;
}

}  // namespace

Sizes Kernel::infer_sizes(const Arguments& arguments) const {
  Sizes sizes = given_sizes(*this, arguments);
  ir::SizeValues known = api::size_values(*this, sizes);
  const std::vector<Equation> equations = equations_of(*this, arguments);
  for (bool progress = true; std::exchange(progress, false);) {
    for (const Equation& equation : equations) {
      std::vector<ir::Expr> unknowns = api::sizes_in({&equation.extent, 1});
      std::erase_if(unknowns, [&](ir::Expr size) { return known.contains(size); });
      if (unknowns.size() != 1) continue;
      if (const auto value = solve(equation, unknowns[0], known)) {
        sizes[unknowns[0]->name] = known[unknowns[0]] = *value;
        progress = true;
      }
    }
  }
  return sizes;
}

Shape Kernel::shape_of(std::string_view buffer, const Sizes& sizes) const {
  const ir::Buffer* declared = state_->ir.params[api::position_of(*this, buffer)].buffer;
  if (declared == nullptr) throw UsageError(fmt::format("kernel '{}': '{}' is not a buffer", name(), buffer));
  return api::shape_of(*this, *declared, api::size_values(*this, sizes));
}

}  // namespace lanewise
