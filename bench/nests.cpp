#include "bench/nests.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/kernel.h"
#include "ir/analysis/walk.h"
#include "ir/clone.h"
#include "ir/transform/redirect.h"

namespace lanewise::bench {
namespace {

using ir::BufferKind;
using ir::Expr;

bool is_nest(const ir::Stmt& stmt) { return stmt.as<ir::For>() != nullptr || ir::contains<ir::For>({stmt}); }

/// Cuts a kernel's body after each nest. What one part leaves to the next goes through further parameters.
class Cutter {
 public:
  explicit Cutter(const Kernel& kernel) : whole_(ir::clone(kernel.state().ir)), context_(*whole_.context) {
    std::erase_if(whole_.schedule.steps, [](const ir::Step& step) { return step.verb != "hint"; });
    whole_.schedule.is_exact = false;
  }

  std::vector<ir::Kernel> cut() {
    std::vector<ir::Kernel> parts;
    auto nests_left = std::ranges::count_if(whole_.body, is_nest);
    ir::Block body;
    int line = 0;
    for (const ir::Stmt& stmt : whole_.body) {
      take(stmt, body);
      if (!is_nest(stmt)) continue;
      line = stmt.location.line;
      if (--nests_left > 0) parts.push_back(finish(std::exchange(body, opening_), line));
    }
    parts.push_back(finish(std::move(body), line));
    return parts;
  }

 private:
  const ir::Buffer* add_parameter(std::string name, ir::Type type, std::vector<Expr> extents) {
    while (std::ranges::count(whole_.params, name, &ir::Param::name) > 0) name += '_';
    const ir::Buffer* buffer = context_.buffer({name, type, BufferKind::Out, std::move(extents)});
    return whole_.params.emplace_back(ir::Param{.buffer = buffer}).buffer;
  }

  void take(const ir::Stmt& stmt, ir::Block& body) {
    const Expr zero = context_.integer(0);
    const auto* local = stmt.as<ir::Local>();
    if (local != nullptr && !local->buffer->is_variable) {
      promoted_[local->buffer] = add_parameter(local->buffer->name, local->buffer->type, local->buffer->extents);
      return;
    }
    body.push_back(stmt);
    if (local != nullptr) {
      const ir::Buffer* saved = add_parameter(local->buffer->name, local->buffer->type, {context_.integer(1)});
      opening_.insert(opening_.end(),
                      {stmt, {ir::Store{local->buffer, zero, context_.load(saved, zero)}, stmt.location}});
      closing_.push_back({ir::Store{saved, zero, context_.load(local->buffer, zero)}, stmt.location});
    } else if (const auto* let = stmt.as<ir::Let>(); let != nullptr && is_fixed_at_entry(let->value)) {
      opening_.push_back(stmt);
    } else {
      for (Expr variable : ir::variables_bound_by(stmt)) {
        const ir::Buffer* saved = add_parameter(variable->name, variable->type, {context_.integer(1)});
        body.push_back({ir::Store{saved, zero, variable}, stmt.location});
        opening_.push_back({ir::Let{variable, context_.load(saved, zero)}, stmt.location});
      }
    }
  }

  void replace(ir::Block& body, const std::map<const ir::Buffer*, const ir::Buffer*>& buffers) {
    ir::redirect_accesses(context_, body, [&](ir::Element element) {
      if (buffers.contains(element.buffer)) element.buffer = buffers.at(element.buffer);
      return element;
    });
  }

  ir::Kernel finish(ir::Block body, int line) {
    body.insert(body.end(), closing_.begin(), closing_.end());
    replace(body, promoted_);
    ir::Kernel part = whole_;
    const int namesakes = ++nests_on_line_[line];
    part.name = fmt::format("{}:{}{}", whole_.name, line, namesakes > 1 ? fmt::format(".{}", namesakes) : "");

    const ir::BufferSet written = ir::buffers_written(body);
    std::map<const ir::Buffer*, const ir::Buffer*> redeclared;
    for (ir::Param& param : part.params) {
      if (param.buffer == nullptr) continue;
      ir::Buffer buffer = *param.buffer;
      const bool is_written = written.contains(param.buffer);
      if (!is_written) buffer.kind = BufferKind::In;
      if (is_written && !written_before_.insert(param.buffer).second) buffer.kind = BufferKind::InOut;
      const ir::Buffer* own = redeclared[param.buffer] = context_.buffer(buffer);
      param.buffer = own;
    }
    replace(body, redeclared);
    part.body = std::move(body);
    return ir::clone(part);
  }

  ir::Kernel whole_;
  ir::Context& context_;
  std::map<const ir::Buffer*, const ir::Buffer*> promoted_;
  ir::Block opening_;  ///< Takes up what earlier parts left.
  ir::Block closing_;  ///< Saves each `var`.
  ir::BufferSet written_before_;
  std::map<int, int> nests_on_line_;
};

}  // namespace

void for_each_nest(const Kernel& kernel, Inputs inputs, const Options& options,
                   const std::function<void(Nest)>& visit) {
  std::vector<ir::Kernel> parts = Cutter(kernel).cut();
  if (parts.size() < 2) return;
  const Sizes sizes = kernel.infer_sizes(inputs.arguments());
  for (ir::Kernel& part : parts) {
    const Kernel nest = api::publish(std::move(part));
    for (const Parameter& parameter : nest.parameters()) {
      if (parameter.is_buffer())
        inputs.arrays.try_emplace(parameter.name, parameter.type, nest.shape_of(parameter.name, sizes));
    }
    visit({nest, inputs.copy()});
    compile(nest, options).run(inputs.arguments());
  }
}

}  // namespace lanewise::bench
