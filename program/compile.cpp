#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "api/compile.h"
#include "api/shapes.h"
#include "program/compiled.h"
#include "runtime/scratch.h"

namespace lanewise {
namespace program {

Weights::Weights(std::span<const Constant> constants) {
  std::int64_t end = 0;
  for (const Constant& constant : constants) {
    offsets_.push_back(end);
    end += (constant.bytes + kAlignment - 1) / kAlignment * kAlignment;
  }
  memory_ = Memory(end);
}

Options options_for(const Program& program, Options options) {
  if (program.state().trusts_bounds) options.bounds = Bounds::Trusted;
  return options;
}

std::vector<const Array*> match_constants(const Program& program, const Constants& constants) {
  const auto refuse = [&](const std::string& name, std::string_view problem) {
    throw UsageError(fmt::format("program '{}': the constant '{}' {}", program.signature().name(), name, problem));
  };
  const std::vector<Constant>& declared = program.state().constants;
  std::vector<const Array*> arrays;
  for (const auto& [name, type, shape, bytes] : declared) {
    const auto found = constants.find(name);
    if (found == constants.end()) refuse(name, "is not given");
    const Array& array = *arrays.emplace_back(&found->second);
    if (array.type != type || array.shape != shape) {
      refuse(name,
             fmt::format("must be {}, but is {}", api::describe(type, shape), api::describe(array.type, array.shape)));
    }
    if (array.data == nullptr && bytes > 0) refuse(name, "is a null pointer");
  }
  for (const auto& [name, array] : constants) {
    if (std::ranges::count(declared, name, &Constant::name) == 0) refuse(name, "is not declared");
  }
  return arrays;
}

std::vector<KernelCall> compile_kernels(const Program& program, const Options& options) {
  const api::Recipe recipe = api::resolve(options_for(program, options));
  std::vector<KernelCall> calls;
  for (const Kernel& kernel : program.kernels()) {
    calls.emplace_back([compiled = api::compile(kernel, recipe)](void* const* arguments, ThreadPool* pool) {
      api::call(compiled, arguments, pool, runtime::kNoScratchLimit);
    });
  }
  return calls;
}

}  // namespace program

CompiledProgram compile(const Program& program, const Bindings& bindings, const Options& options) {
  const Program::State& state = program.state();
  const std::vector<const Array*> arrays = program::match_constants(program, bindings.constants);
  std::vector<OutsideFunction> functions;
  for (const std::string& name : state.functions) {
    const auto found = bindings.functions.find(name);
    if (found == bindings.functions.end() || !found->second)
      throw UsageError(fmt::format("program '{}': the function '{}' is not given", state.signature.name(), name));
    functions.push_back(found->second);
  }
  const program::Weights weights(state.constants);
  for (std::size_t at = 0; at < arrays.size(); ++at)
    std::copy_n(static_cast<const std::byte*>(arrays[at]->data), state.constants[at].bytes, weights.data(at));
  return CompiledProgram(std::make_shared<CompiledProgram::State>(program, program::compile_kernels(program, options),
                                                                  weights, std::move(functions)));
}

const Program& CompiledProgram::program() const { return state_->program; }

}  // namespace lanewise
