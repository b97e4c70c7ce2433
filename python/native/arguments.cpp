#include "python/native/arguments.h"

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "api/scalar.h"

namespace nb = nanobind;

namespace lanewise::python {
namespace {

using Code = nb::dlpack::dtype_code;
using View = nb::ndarray<nb::ro>;

constexpr auto kTypeCodes = std::to_array<std::pair<Type, Code>>({
    {Type::Bool, Code::Bool},
    {Type::I8, Code::Int},
    {Type::I16, Code::Int},
    {Type::I32, Code::Int},
    {Type::I64, Code::Int},
    {Type::U8, Code::UInt},
    {Type::U16, Code::UInt},
    {Type::U32, Code::UInt},
    {Type::U64, Code::UInt},
    {Type::F16, Code::Float},
    {Type::BF16, Code::Bfloat},
    {Type::F32, Code::Float},
    {Type::F64, Code::Float},
});

[[noreturn]] void refuse(const Kernel& kernel, std::string_view name, std::string_view cause) {
  throw UsageError(fmt::format("kernel '{}': '{}' {}", kernel.name(), name, cause));
}

/// Such as "list" or "ndarray of >f4".
std::string describe(nb::handle object) {
  std::string name = nb::type_name(object.type()).c_str();
  const nb::object dtype = nb::getattr(object, "dtype", nb::none());
  if (dtype.is_none()) return name;
  return fmt::format("{} of {}", name, nb::str(nb::handle(dtype)).c_str());
}

std::optional<Type> type_of(nb::dlpack::dtype dtype) {
  for (const auto& [type, code] : kTypeCodes) {
    if (dtype.code == static_cast<std::uint8_t>(code) && dtype.bits == 8 * size_of(type) && dtype.lanes == 1)
      return type;
  }
  return std::nullopt;
}

bool is_dense(const View& view) {
  if (view.size() == 0) return true;
  std::int64_t expected = 1;
  for (std::size_t axis = view.ndim(); axis-- > 0;) {
    if (view.shape(axis) != 1 && view.stride(axis) != expected) return false;
    expected *= static_cast<std::int64_t>(view.shape(axis));
  }
  return true;
}

/// The Python number in a NumPy scalar, or in an array of one element. All else stays as it is.
nb::object unwrapped(nb::handle object) {
  if (nb::hasattr(object, "dtype")) {
    if (PyObject* item = PyObject_CallMethod(object.ptr(), "item", nullptr)) return nb::steal(item);
    PyErr_Clear();
  }
  return nb::borrow(object);
}

Argument number(const Kernel& kernel, const Parameter& parameter, nb::handle given) {
  const nb::object object = unwrapped(given);
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (const nb::object integer = nb::steal(PyNumber_Index(object.ptr()))) {
    if (std::int64_t value = 0; nb::try_cast(integer, value)) return value;
    if (std::uint64_t value = 0; nb::try_cast(integer, value)) return value;
  }
  PyErr_Clear();
  // Rounding could turn what an integer cannot hold, such as -2^63 - 1, into another number that it can.
  double value = 0;
  if (nb::try_cast(object, value) && (api::is_floating(parameter.type) || object.equal(nb::float_(value))))
    return value;
  refuse(kernel, parameter.name,
         fmt::format("must be a number that fits {}, not this {}", name_of(parameter.type), describe(given)));
}

}  // namespace

BorrowedArguments::BorrowedArguments(const Kernel& kernel, const nb::dict& given) : kernel_(kernel) {
  for (const auto [key, object] : given) {
    std::string name;
    const auto& all = kernel.parameters();
    const auto parameter = nb::try_cast(key, name) ? std::ranges::find(all, name, &Parameter::name) : all.end();
    if (parameter == all.end()) {
      throw UsageError(fmt::format("kernel '{}': {} is not a parameter", kernel.name(), nb::repr(key).c_str()));
    }
    arguments_.emplace(name, parameter->is_buffer() ? borrow(*parameter, object) : number(kernel, *parameter, object));
  }
}

Array BorrowedArguments::borrow(const Parameter& parameter, nb::handle object) {
  View view;
  nb::ndarray<> writable_view;
  const bool writable = parameter.is_written() && nb::try_cast(object, writable_view, false);
  if (writable) view = View(writable_view);
  if (!(writable || nb::try_cast(object, view, false)) || !view.is_valid()) {
    refuse(kernel_, parameter.name,
           fmt::format("must be an array of {}, but this {} gives none through DLPack or the buffer protocol",
                       name_of(parameter.type), describe(object)));
  }
  if (view.device_type() != nb::device::cpu::value) refuse(kernel_, parameter.name, "is not in the CPU's memory");

  std::optional<Type> type = type_of(view.dtype());
  if (!type) refuse(kernel_, parameter.name, fmt::format("must have type {}", name_of(parameter.type)));
  if (parameter.type == Type::BF16 && type == Type::U16) type = Type::BF16;  // NumPy has no bfloat16.
  if (!is_dense(view)) {
    refuse(kernel_, parameter.name,
           fmt::format("must be contiguous in row-major order, but has strides [{}]",
                       fmt::join(view.stride_ptr(), view.stride_ptr() + view.ndim(), ", ")));
  }
  arrays_.push_back(view);
  return {.data = const_cast<void*>(view.data()),  // NOLINT(cppcoreguidelines-pro-type-const-cast): see `writable`
          .type = *type,
          .shape = Shape(view.shape_ptr(), view.shape_ptr() + view.ndim()),
          .writable = writable};
}

}  // namespace lanewise::python
