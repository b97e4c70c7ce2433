// The bodies are only put one after another. The heuristics then fuse their loops, and shrink or lay out the locals.
//
//   local t: f32[n]                 kernel scale_shift(size n, in x: f32[n], out y: f32[n]) {
//   scale(n, x, t)          =>        local t: f32[n]
//   shift(n, t, y)                    for i < n { t[i] = ... }; for i < n { y[i] = ... }
//                                   }

#include "program/fuse_calls.h"

#include <algorithm>
#include <set>

#include "api/kernel.h"
#include "ir/analysis/walk.h"
#include "ir/clone.h"
#include "ir/extents.h"
#include "ir/printer.h"

namespace lanewise::program {
namespace {

// These bound the time to compile.
constexpr std::size_t kMostCalls = 16;
constexpr std::size_t kMostNodes = 1000;
constexpr std::size_t kLongestName = 60;

bool has_dot(const ir::Block& body) {
  return any_stmt(body, [](const ir::Stmt& stmt) {
    const auto* fold = stmt.as<ir::Fold>();
    return fold != nullptr && std::ranges::count(fold->reductions, ir::ReduceKind::Dot, &ir::Reduction::kind) > 0;
  });
}

std::string unique_among(std::set<std::string>& taken, std::string name) {
  while (!taken.insert(name).second) name += '_';
  return name;
}

/// The first and the last step that name each local.
using Spans = std::map<Operand, std::pair<std::size_t, std::size_t>>;

/// Builds one kernel from the steps `first` to `last`.
class Joiner {
 public:
  Joiner(const Calls& calls, std::span<const ir::Expr> numbers, const std::map<Operand, std::string_view>& names,
         const Spans& spans)
      : calls_(calls), numbers_(numbers), names_(names), spans_(spans) {}

  /// Nothing unless all give each buffer the same length, so that its bounds stay what they were.
  std::optional<std::pair<ir::Kernel, std::vector<Operand>>> join(std::size_t first, std::size_t last) && {
    for (std::size_t at = first; at <= last; ++at) note_kinds(calls_.steps[at], first, last);
    for (std::size_t at = first; at <= last; ++at) {
      if (!add(calls_.steps[at])) return std::nullopt;
    }
    kernel_.name.resize(std::min(kernel_.name.size(), kLongestName));
    return std::pair(std::move(kernel_), std::move(arguments_));
  }

 private:
  const ir::Kernel& callee_of(const Step& step) const { return calls_.kernels[step.callee].state().ir; }

  void note_kinds(const Step& step, std::size_t first, std::size_t last) {
    for (std::size_t at = 0; at < step.arguments.size(); ++at) {
      const Operand& operand = step.arguments[at];
      const ir::Buffer* declared = callee_of(step).params[at].buffer;
      if (declared == nullptr) continue;
      taken_.emplace(names_.at(operand));
      ir::BufferKind& kind = kinds_.emplace(operand, declared->kind).first->second;
      if (kind != declared->kind) kind = ir::BufferKind::InOut;
      const auto span = spans_.find(operand);
      if (span != spans_.end() && span->second.first >= first && span->second.second <= last)
        kind = ir::BufferKind::Local;
    }
  }

  bool add(const Step& step) {
    const ir::Kernel& callee = callee_of(step);
    if (kernel_.name.empty()) kernel_.location = callee.location;
    kernel_.name += (kernel_.name.empty() ? "" : "_") + callee.name;
    std::vector<ir::Param> arguments(callee.params.size());
    std::unordered_map<ir::Expr, ir::Expr> sizes;
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      if (ir::Expr variable = callee.params[at].variable)
        arguments[at].variable = sizes[variable] = number(variable, step.arguments[at]);
    }
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      if (callee.params[at].buffer == nullptr) continue;
      ir::Buffer declared = *callee.params[at].buffer;
      for (ir::Expr& extent : declared.extents) extent = ir::with_sizes(*kernel_.context, extent, sizes);
      const ir::Buffer* shared = arguments[at].buffer = buffer(declared, step.arguments[at], callee.location);
      const auto length = ir::evaluate_length(declared, {});
      if (shared->extents != declared.extents && (!length || length != ir::evaluate_length(*shared, {}))) return false;
    }
    for (ir::Stmt& stmt : ir::inlined(*kernel_.context, callee, arguments)) kernel_.body.push_back(std::move(stmt));
    return true;
  }

  ir::Expr number(ir::Expr declared, const Operand& operand) {
    const auto fixed = declared->role == ir::Role::Size ? ir::as_integer(numbers_[operand.position]) : std::nullopt;
    if (fixed && *fixed >= 0 && *fixed <= ir::kMaxSize) return kernel_.context->integer(*fixed);
    ir::Expr& variable = variables_[{operand, declared->role}];
    if (variable == nullptr) {
      variable = kernel_.context->variable(unique_among(taken_, declared->name), declared->type, declared->role);
      kernel_.params.push_back({.variable = variable});
      arguments_.push_back(operand);
    }
    return variable;
  }

  const ir::Buffer* buffer(ir::Buffer declared, const Operand& operand, const ir::Location& location) {
    const ir::Buffer*& shared = buffers_[operand];
    if (shared != nullptr) return shared;
    declared.name = names_.at(operand);
    declared.kind = kinds_.at(operand);
    shared = kernel_.context->buffer(std::move(declared));
    if (shared->kind == ir::BufferKind::Local) {
      kernel_.body.push_back({ir::Local{shared}, location});
    } else {
      kernel_.params.push_back({.buffer = shared});
      arguments_.push_back(operand);
    }
    return shared;
  }

  const Calls& calls_;
  std::span<const ir::Expr> numbers_;
  const std::map<Operand, std::string_view>& names_;
  const Spans& spans_;
  ir::Kernel kernel_{.context = std::make_shared<ir::Context>()};
  std::vector<Operand> arguments_;
  std::set<std::string> taken_;
  std::map<Operand, ir::BufferKind> kinds_;
  std::map<Operand, const ir::Buffer*> buffers_;
  std::map<std::pair<Operand, ir::Role>, ir::Expr> variables_;
};

Spans spans_of(const std::vector<Step>& steps) {
  Spans spans;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    for (const Operand& operand : steps[at].arguments) {
      if (operand.kind == Operand::Kind::Local) spans.emplace(operand, std::pair(at, at)).first->second.second = at;
    }
  }
  return spans;
}

/// Past the last call that may join the one at `first`. A product starts a kernel, so that like layers share theirs.
std::size_t end_of_run(const Calls& calls, std::size_t first) {
  std::set<Operand> locals;
  std::size_t nodes = 0;
  std::size_t next = first;
  for (; next < calls.steps.size() && next - first < kMostCalls && !calls.steps[next].is_outside; ++next) {
    const Step& step = calls.steps[next];
    const ir::Kernel& kernel = calls.kernels[step.callee].state().ir;
    const bool takes_a_local =
        std::ranges::any_of(step.arguments, [&](const Operand& operand) { return locals.contains(operand); });
    for (const Operand& operand : step.arguments) {
      if (operand.kind == Operand::Kind::Local) locals.insert(operand);
    }
    nodes += node_count(kernel.body);
    if (kernel.schedule != ir::Schedule{} || nodes > kMostNodes ||
        (next > first && (!takes_a_local || has_dot(kernel.body))))
      break;
  }
  return next;
}

}  // namespace

Calls fuse_calls(const Calls& calls, std::span<const ir::Expr> numbers,
                 const std::map<Operand, std::string_view>& names) {
  const Spans spans = spans_of(calls.steps);
  Calls result;
  std::set<std::string> kernel_names;
  for (const Kernel& kernel : calls.kernels) kernel_names.insert(kernel.name());
  std::map<std::size_t, std::size_t> kept;
  std::map<std::string, std::size_t> joined_by_text;
  for (std::size_t first = 0; first < calls.steps.size();) {
    Step& step = result.steps.emplace_back(calls.steps[first]);
    std::optional<std::pair<ir::Kernel, std::vector<Operand>>> joined;
    std::size_t next = first + 1;
    for (const std::size_t end = end_of_run(calls, first); next < end; ++next) {
      auto longer = Joiner(calls, numbers, names, spans).join(first, next);
      if (!longer) break;
      joined = std::move(longer);
    }
    first = next;
    if (step.is_outside) continue;

    const Kernel& callee = calls.kernels[step.callee];
    const std::size_t position = result.kernels.size();
    if (!joined) {
      step.callee = kept.emplace(step.callee, position).first->second;
      if (step.callee == position) result.kernels.push_back(callee);
      continue;
    }
    auto& [kernel, arguments] = *joined;
    step = {.callee = joined_by_text.emplace(ir::print_with_locations(kernel), position).first->second,
            .arguments = arguments};
    if (step.callee != position) continue;
    kernel.name = unique_among(kernel_names, kernel.name);
    ir::adopt_printed_names(kernel);
    result.kernels.push_back(api::publish(std::move(kernel), callee.state().source));
  }
  return result;
}

}  // namespace lanewise::program
