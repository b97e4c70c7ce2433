#include "aot/standalone.h"
#include "aot/vector_ir.h"
#include "api/compile.h"
#include "api/enumerations.h"
#include "api/errors.h"
#include "api/kernel.h"
#include "ir/printer.h"

namespace lanewise {
namespace {

template <class TextOf>
std::string join(std::span<const Kernel> kernels, TextOf text_of) {
  std::string text;
  for (const Kernel& kernel : kernels) text += (text.empty() ? "" : "\n") + text_of(kernel);
  return text;
}

}  // namespace

std::string emit_ir_after(std::span<const Kernel> kernels, std::string_view pass, const Options& options) {
  api::require_known("pass", pass, pass_names());
  const api::Recipe recipe = api::resolve(options);
  return join(kernels, [&](const Kernel& kernel) {
    return api::with_public_errors([&] {
      return ir::print(codegen::optimize_through(kernel.state().ir, api::for_kernel(recipe, kernel).settings, pass));
    });
  });
}

std::string aot::vector_ir(std::span<const Kernel> kernels, const Options& options) {
  const api::Recipe recipe = api::resolve(options);
  return join(kernels, [&](const Kernel& kernel) {
    return api::with_public_errors(
        [&] { return codegen::print_vector_ir(kernel.state().ir, api::for_kernel(recipe, kernel).settings); });
  });
}

std::string emit(std::span<const Kernel> kernels, Format format, const Options& options) {
  api::valid(format, Format::Schedule, "format");
  if (format == Format::Ir) return emit_ir_after(kernels, pass_names().back(), options);
  if (format == Format::Object) return aot::c_object(aot::signatures(kernels), options);
  const api::Recipe recipe = api::resolve(options);
  if (format == Format::Header) return aot::c_header(aot::signatures(kernels));
  if (format == Format::Schedule)
    return join(kernels,
                [&](const Kernel& kernel) { return print(api::generate(kernel, recipe).schedule, kernel.name()); });
  std::vector<std::string> entries = aot::function_names(kernels, "lanewise_entry_");
  if (kernels.size() == 1) entries = {"lanewise_entry"};
  auto entry = entries.begin();
  const std::string cpp =
      join(kernels, [&](const Kernel& kernel) { return api::generate(kernel, recipe, *entry++).cpp; });
  if (format == Format::Cpp) return aot::for_any_compiler(cpp, kernels, recipe);
  const jit::Output output = format == Format::Llvm ? jit::Output::LlvmIr : jit::Output::Assembly;
  return api::with_public_errors([&] { return jit::compile(cpp, recipe.machine, output); });
}

}  // namespace lanewise
