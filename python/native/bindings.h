#pragma once

#include <nanobind/nanobind.h>

namespace lanewise::python {

void bind_kernel(nanobind::module_& module);
void bind_caller(nanobind::module_& module);
void bind_constants(nanobind::module_& module);
void bind_inspection(nanobind::module_& module);
void bind_tuning(nanobind::module_& module);
void bind_builder(nanobind::module_& module);
void bind_host(nanobind::module_& module);
void bind_program(nanobind::module_& module);

/// Sets Python's error from the exception being handled, if it is one of lanewise's; throws it on otherwise.
void translate_current_exception();

}  // namespace lanewise::python
