#include "python/native/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <string>

#include "api/scalar.h"
#include "python/native/gil.h"

namespace nb = nanobind;

namespace lanewise::python {
namespace {

/// The Python number in a NumPy scalar, or in an array of one element. All else stays as it is.
nb::object unwrapped(nb::handle object) {
  if (PyLong_CheckExact(object.ptr()) || PyBool_Check(object.ptr())) return nb::borrow(object);
  if (call_or_park(PyObject_HasAttrString, object.ptr(), "dtype") != 0) {
    if (PyObject* item = call_or_park(PyObject_CallMethod, object.ptr(), "item", nullptr)) return nb::steal(item);
    PyErr_Clear();
  }
  return nb::borrow(object);
}

bool equals(nb::handle object, double value) {
  const nb::float_ other(value);
  return call_or_park(PyObject_RichCompareBool, object.ptr(), other.ptr(), Py_EQ) == 1;
}

}  // namespace

Argument number_of(const Parameter& parameter, nb::handle given) {
  if (PyFloat_CheckExact(given.ptr()) && api::is_floating(parameter.type)) return PyFloat_AS_DOUBLE(given.ptr());
  const nb::object object = unwrapped(given);
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (const nb::object integer = nb::steal(call_or_park(PyNumber_Index, object.ptr()))) {
    if (std::int64_t value = 0; nb::try_cast(integer, value)) return value;
    if (std::uint64_t value = 0; nb::try_cast(integer, value)) return value;
  }
  PyErr_Clear();
  // Rounding could turn what an integer cannot hold, such as -2^63 - 1, into another number that it can.
  const double value = call_or_park(PyFloat_AsDouble, object.ptr());
  if (PyErr_Occurred() == nullptr && (api::is_floating(parameter.type) || equals(object, value))) return value;
  PyErr_Clear();
  throw Refusal(fmt::format("must be a number that fits {}, not this {}", name_of(parameter.type), describe(given)));
}

BorrowedArguments::BorrowedArguments(const Kernel& kernel, const nb::dict& given, api::Views* views) {
  arrays_.reserve(given.size());
  for (const auto [key, object] : given) {
    std::string name;
    const auto& all = kernel.parameters();
    const auto parameter = nb::try_cast(key, name) ? std::ranges::find(all, name, &Parameter::name) : all.end();
    if (parameter == all.end()) {
      throw UsageError(fmt::format("kernel '{}': {} is not a parameter", kernel.name(), nb::repr(key).c_str()));
    }
    try {
      if (!parameter->is_buffer()) {
        arguments_.emplace(name, number_of(*parameter, object));
        continue;
      }
      BorrowedArray& array = arrays_.emplace_back(*parameter, object);
      arguments_.emplace(name, array.take_array());
      if (array.strides().empty()) continue;
      if (views == nullptr) {
        throw Refusal(fmt::format("must be contiguous in row-major order, but has strides [{}]",
                                  fmt::join(array.strides(), ", ")));
      }
      views->emplace(name, array.strides());
    } catch (const Refusal& refusal) {
      throw UsageError(fmt::format("kernel '{}': '{}' {}", kernel.name(), name, refusal.what()));
    }
  }
}

}  // namespace lanewise::python
