// A kernel whose constants have been prepared, and are held with it.

#include <fmt/core.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/unique_ptr.h>

#include <algorithm>

#include "bench/tensor.h"
#include "python/native/arguments.h"
#include "python/native/bindings.h"
#include "python/native/gil.h"

namespace nb = nanobind;

namespace lanewise::python {
namespace {

class BoundKernel {
 public:
  /// `given` holds arrays, and perhaps sizes that they do not tell.
  BoundKernel(const Kernel& source, const Options& options, const Arguments& given)
      : BoundKernel(split_constants(source, arrays_among(given), options), options, given) {}

  BoundKernel(const BoundKernel&) = delete;
  BoundKernel& operator=(const BoundKernel&) = delete;

  void run(const nb::dict& given) const {
    const BorrowedArguments borrowed(compiled_.kernel(), given);
    Arguments all = borrowed.arguments();
    for (const auto& [name, argument] : held_) {
      if (!all.emplace(name, argument).second)
        throw UsageError(fmt::format("kernel '{}': '{}' is bound already", compiled_.kernel().name(), name));
    }
    const GilRelease release;
    compiled_.run(all);
  }

 private:
  BoundKernel(const ConstantSplit& split, Options options, const Arguments& given)
      : compiled_(compile(split.run, options)) {
    Arguments inputs;
    for (const auto& [name, argument] : given) {
      const bool is_array = std::holds_alternative<Array>(argument);
      if (has(split.prepare, name)) inputs.emplace(name, argument);
      if (has(split.run, name)) held_.emplace(name, is_array ? copy_of(std::get<Array>(argument)) : argument);
    }
    const Sizes sizes = split.prepare.infer_sizes(inputs);
    held_.insert(sizes.begin(), sizes.end());
    for (const Parameter& parameter : split.prepare.parameters()) {
      if (!parameter.is_written()) continue;
      const Array output = tensors_.emplace_back(parameter.type, split.prepare.shape_of(parameter.name, sizes)).view();
      inputs.emplace(parameter.name, output);
      held_.emplace(parameter.name, output);
    }
    // It may read what no call would, such as the weights of a product without rows.
    options.bounds = Bounds::Checked;
    compile(split.prepare, options).run(inputs);
  }

  static std::vector<std::string> arrays_among(const Arguments& given) {
    std::vector<std::string> names;
    for (const auto& [name, argument] : given) {
      if (std::holds_alternative<Array>(argument)) names.push_back(name);
    }
    return names;
  }

  static bool has(const Kernel& kernel, const std::string& name) {
    return std::ranges::count(kernel.parameters(), name, &Parameter::name) > 0;
  }

  Argument copy_of(const Array& array) {
    const bench::Tensor& copy = tensors_.emplace_back(array.type, array.shape);
    std::copy_n(static_cast<const std::byte*>(array.data), copy.byte_count(), copy.data());
    return copy.view();
  }

  CompiledKernel compiled_;
  std::vector<bench::Tensor> tensors_;
  Arguments held_;
};

std::unique_ptr<BoundKernel> bind(const Kernel& source, const Options& options, const nb::dict& given) {
  const BorrowedArguments borrowed(source, given);
  const GilRelease release;
  return std::make_unique<BoundKernel>(source, options, borrowed.arguments());
}

}  // namespace

void bind_constants(nb::module_& module) {
  nb::class_<BoundKernel>(module, "BoundKernel").def("run", &BoundKernel::run);
  module.def("bind", &bind);
}

}  // namespace lanewise::python
