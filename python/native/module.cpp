#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <vector>

#include <lanewise/lanewise.hpp>
#include "cli/commands.h"
#include "ir/error.h"
#include "python/native/bindings.h"
#include "python/native/gil.h"

namespace nb = nanobind;

namespace lanewise::python {
namespace {

template <class... Details>
void set_error(const char* class_name, const std::exception& error, Details... details) {
  const nb::object type = nb::module_::import_("lanewise._errors").attr(class_name);
  // A message may quote source text that was cut inside a character.
  const nb::object message = nb::bytes(error.what()).attr("decode")("utf-8", "replace");
  const nb::tuple arguments = nb::make_tuple(message, details...);
  const nb::object exception = nb::steal(call_or_park(PyObject_CallObject, type.ptr(), arguments.ptr()));
  if (exception) PyErr_SetObject(type.ptr(), exception.ptr());
}

int command(const std::vector<nb::bytes>& arguments) {
  std::vector<const char*> pointers;
  pointers.reserve(arguments.size());
  for (const nb::bytes& argument : arguments) pointers.push_back(argument.c_str());
  return cli::execute(static_cast<int>(pointers.size()), pointers.data());
}

}  // namespace

void translate_current_exception() {
  try {
    throw;
  } catch (const SourceError& error) {
    set_error("SourceError", error, error.line(), error.column());
  } catch (const UsageError& error) {
    set_error("UsageError", error);
  } catch (const RunError& error) {
    set_error("RunError", error);
  } catch (const Error& error) {
    set_error("Error", error);
  } catch (const ir::Error& error) {
    set_error("Error", error);
  }
}

}  // namespace lanewise::python

NB_MODULE(_native, module) {  // NOLINT: the macro's own code
  nb::register_exception_translator([](const std::exception_ptr& error, void* /*payload*/) {
    try {
      std::rethrow_exception(error);
    } catch (...) {
      lanewise::python::translate_current_exception();
    }
  });
  // Compiled graphs hold their kernels until the process ends.
  nb::set_leak_warnings(false);

  module.def("version", &lanewise::version);
  module.def("command", &lanewise::python::command);
  lanewise::python::bind_kernel(module);
  lanewise::python::bind_caller(module);
  lanewise::python::bind_constants(module);
  lanewise::python::bind_inspection(module);
  lanewise::python::bind_tuning(module);
  lanewise::python::bind_builder(module);
  lanewise::python::bind_host(module);
  lanewise::python::bind_program(module);
}
