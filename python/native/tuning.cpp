#include "python/native/tuning.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "api/compile.h"
#include "cli/plans.h"
#include "python/native/arguments.h"
#include "python/native/bindings.h"
#include "python/native/gil.h"
#include "runtime/scratch.h"
#include "tune/tune.h"

namespace nb = nanobind;

namespace lanewise::python {
namespace {

/// `os.fspath` runs Python code, so nanobind's own conversion is not safe in a daemon thread.
std::filesystem::path path_of(nb::handle object) {
  PyObject* bytes = nullptr;
  if (call_or_park(PyUnicode_FSConverter, object.ptr(), static_cast<void*>(&bytes)) == 0) {
    PyErr_Clear();
    throw UsageError("the path of a tuning record must be a valid file name");
  }
  return nb::steal<nb::bytes>(bytes).c_str();
}

}  // namespace

TuneResult tune_interruptibly(const Kernel& kernel, const Arguments& arguments, const Options& options, double budget,
                              ThreadPool* pool, std::size_t scratch_limit) {
  const GilRelease release;
  const auto check_signals = [&release](const TuneProgress& /*progress*/) { release.check_signals(); };
  return tuning::tune(kernel, arguments, options, {budget, pool, check_signals}, scratch_limit);
}

void bind_tuning(nb::module_& module) {
  nb::class_<TuningRecord>(module, "TuningRecord")
      .def_static("from_json", &TuningRecord::from_json)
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
    return tune_interruptibly(kernel, BorrowedArguments(kernel, given).arguments(), options, budget, nullptr,
                              runtime::kMaxScratchBytes);
  });
  module.def("read_record", [](nb::handle path) { return cli::read_record(path_of(path)); });
  module.def("open_record", [](nb::handle path) { return cli::open_record(path_of(path)); });
  module.def("add_to_record", [](nb::handle path, const TuningRecord& entries) {
    const std::filesystem::path file = path_of(path);
    const GilRelease release;
    cli::add_to_record(file, entries);
  });
  module.def("cache_folder", [] {
    const std::string folder = api::cache_folder();
    return nb::bytes(folder.data(), folder.size());
  });
}

}  // namespace lanewise::python
