#include "python/native/tuning.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "cli/plans.h"
#include "jit/cache.h"
#include "python/native/arguments.h"
#include "python/native/bindings.h"

namespace nb = nanobind;

namespace lanewise::python {

TuneResult tune_interruptibly(const Kernel& kernel, const Arguments& arguments, const Options& options, double budget,
                              ThreadPool* pool) {
  const auto check_signals = [](const TuneProgress& /*progress*/) {
    const nb::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  const nb::gil_scoped_release release;
  return tune(kernel, arguments, options, {budget, pool, check_signals});
}

void bind_tuning(nb::module_& module) {
  nb::class_<TuningRecord>(module, "TuningRecord")
      .def("merged", &TuningRecord::merged)
      .def("to_json", &TuningRecord::to_json);
  nb::class_<TuneResult>(module, "TuneResult")
      .def_ro("record", &TuneResult::record)
      .def_ro("choices", &TuneResult::choices)
      .def_ro("default_ns", &TuneResult::default_ns)
      .def_ro("tuned_ns", &TuneResult::tuned_ns)
      .def_ro("candidates", &TuneResult::candidates)
      .def_ro("rejected", &TuneResult::rejected);

  module.def("tune", [](const Kernel& kernel, const nb::dict& given, const Options& options, double budget) {
    return tune_interruptibly(kernel, BorrowedArguments(kernel, given).arguments(), options, budget);
  });
  module.def("read_record", &cli::read_record);
  module.def("open_record", &cli::open_record);
  module.def("add_to_record", &cli::add_to_record, nb::call_guard<nb::gil_scoped_release>());
  module.def("cache_folder", [] {
    const std::string folder = jit::Cache::default_folder();
    return nb::bytes(folder.data(), folder.size());
  });
}

}  // namespace lanewise::python
