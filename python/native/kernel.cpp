#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <lanewise/lanewise.hpp>
#include "api/kernel.h"
#include "cli/emit_benchmark.h"
#include "python/native/bindings.h"
#include "python/native/gil.h"

namespace nb = nanobind;

namespace lanewise::python {
namespace {

void bind_options(nb::module_& module) {
  nb::enum_<Target>(module, "Target")
      .value("native", Target::Native)
      .value("sse4.2", Target::Sse42)
      .value("avx2", Target::Avx2)
      .value("avx512", Target::Avx512)
      .value("neon", Target::Neon);
  nb::enum_<Vectorize>(module, "Vectorize")
      .value("auto", Vectorize::Auto)
      .value("always", Vectorize::Always)
      .value("never", Vectorize::Never);
  nb::enum_<Bounds>(module, "Bounds").value("checked", Bounds::Checked).value("trusted", Bounds::Trusted);

  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def("__copy__", [](const Options& self) { return self; })
      .def_rw("target", &Options::target)
      .def_rw("threads", &Options::threads)
      .def_rw("vectorize", &Options::vectorize)
      .def_rw("non_contiguous_limit", &Options::non_contiguous_limit)
      .def_rw("non_contiguous_share", &Options::non_contiguous_share)
      .def_rw("bounds", &Options::bounds)
      .def_rw("deterministic", &Options::deterministic)
      .def_rw("contract", &Options::contract)
      .def_rw("cache", &Options::cache)
      .def_rw("disable", &Options::disable)
      .def_rw("plan", &Options::plan);
}

/// The result is bytes, since it may be an object file or quote any text.
template <class Write>
nb::bytes write_without_gil(Write write) {
  std::string text;
  {
    const GilRelease release;
    text = write();
  }
  return nb::bytes(text.data(), text.size());
}

template <std::string (*Explain)(std::span<const Kernel>, const Options&)>
nb::bytes report(const std::vector<Kernel>& kernels, const Options& options) {
  return write_without_gil([&] { return Explain(kernels, options); });
}

}  // namespace

void bind_kernel(nb::module_& module) {
  bind_options(module);

  nb::class_<Parameter>(module, "Parameter")
      .def_ro("name", &Parameter::name)
      .def_prop_ro("is_size", [](const Parameter& self) { return self.kind == ParameterKind::Size; })
      .def_prop_ro("is_output", [](const Parameter& self) { return self.kind == ParameterKind::Out; });

  nb::class_<Kernel>(module, "Kernel")
      .def_prop_ro("name", &Kernel::name)
      .def_prop_ro("parameters", &Kernel::parameters)
      .def_prop_ro("warnings", &Kernel::warnings)
      // Python has no kernel but what it has parsed.
      .def_prop_ro("text", [](const Kernel& self) { return self.state().source->text; })
      .def("with_schedule", &Kernel::with_schedule)
      .def("compile", &compile, nb::call_guard<GilRelease>())
      .def("is_tuned", &is_tuned);

  const nb::class_<CompiledKernel> compiled(module, "CompiledKernel");

  module.def("parse", &parse);
}

void bind_inspection(nb::module_& module) {
  nb::enum_<Format>(module, "Format")
      .value("cpp", Format::Cpp)
      .value("ir", Format::Ir)
      .value("llvm", Format::Llvm)
      .value("asm", Format::Assembly)
      .value("header", Format::Header)
      .value("object", Format::Object)
      .value("schedule", Format::Schedule);
  module.def("emit", [](const std::vector<Kernel>& kernels, Format format, const Options& options) {
    return write_without_gil([&] { return emit(kernels, format, options); });
  });
  module.def(
      "benchmark_program", [](const std::string& text, const std::vector<Kernel>& kernels, const Options& options) {
        return write_without_gil([&] { return cli::benchmark_program({"<text>", text, kernels}, {}, options, ""); });
      });
  module.def("explain", &report<explain>);
  module.def("explain_json", &report<explain_json>);
  module.def("explain_html", &report<explain_html>);
}

}  // namespace lanewise::python
