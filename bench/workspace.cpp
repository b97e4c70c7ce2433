#include "bench/workspace.h"

#include <algorithm>
#include <cstring>

#include "api/kernel.h"
#include "ir/analysis/walk.h"

namespace lanewise::bench {
namespace {

ir::BufferSet buffers_read_or_added_to(const ir::Block& body) {
  ir::BufferSet buffers = ir::buffers_read(body);
  ir::for_each_stmt(body, [&](const ir::Stmt& stmt) {
    if (const auto* store = stmt.as<ir::Store>(); store != nullptr && store->adds) buffers.insert(store->buffer);
  });
  return buffers;
}

bool is_zeros(const Tensor& tensor) {
  return std::all_of(tensor.data(), tensor.data() + tensor.byte_count(),
                     [](std::byte byte) { return byte == std::byte(); });
}

}  // namespace

Variant variant_of(const CompiledKernel& compiled) {
  return [compiled](void* const* arguments) { compiled.call(arguments); };
}

Inputs results_of(const Variant& variant, const Kernel& kernel, const Inputs& inputs) {
  Inputs results = inputs.copy();
  variant(api::BoundArguments(kernel, results.arguments()).pointers().data());
  return results;
}

bool carries_over(const Kernel& kernel, std::size_t position) {
  const ParameterKind kind = kernel.parameters()[position].kind;
  if (kind != ParameterKind::Out) return kind == ParameterKind::InOut;
  const ir::Kernel& ir = kernel.state().ir;
  return buffers_read_or_added_to(ir.body).contains(ir.params[position].buffer);
}

Workspace::Workspace(const Kernel& kernel, Inputs inputs)
    : inputs_(std::move(inputs)), arguments_(kernel, inputs_.arguments()) {
  admit(kernel);
}

void Workspace::admit(const Kernel& kernel) {
  for (std::size_t position = 0; position < kernel.parameters().size(); ++position) {
    if (!carries_over(kernel, position)) continue;
    const std::string& name = kernel.parameters()[position].name;
    const Tensor& tensor = inputs_.arrays.at(name);
    originals_[name] = is_zeros(tensor) ? std::nullopt : std::optional(tensor.copy());
  }
}

void Workspace::restore() const {
  for (const auto& [name, original] : originals_) {
    const Tensor& tensor = inputs_.arrays.at(name);
    if (original) {
      std::memcpy(tensor.data(), original->data(), tensor.byte_count());
    } else {
      std::memset(tensor.data(), 0, tensor.byte_count());
    }
  }
}

}  // namespace lanewise::bench
