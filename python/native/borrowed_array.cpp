#include "python/native/borrowed_array.h"

#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "api/shapes.h"
#include "python/native/gil.h"

namespace nb = nanobind;

namespace lanewise::python {
namespace {

using Code = nb::dlpack::dtype_code;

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
    {Type::F8E4M3, Code::Float8_E4M3FN},
    {Type::F8E5M2, Code::Float8_E5M2},
});

/// The letters of Python's `struct` module.
constexpr auto kFormatCodes = std::to_array<std::pair<std::string_view, Code>>(
    {{"?", Code::Bool}, {"cbhilqn", Code::Int}, {"BHILQN", Code::UInt}, {"efd", Code::Float}});

/// DLPack's `DLManagedTensorVersioned`. The older `DLManagedTensor` starts with its tensor.
struct VersionedTensor {
  static constexpr std::uint64_t kReadOnly = 1;
  static constexpr std::uint64_t kCopied = 2;

  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

/// Objects that every call needs, and that are never released.
struct Constants {
  PyObject* dlpack = PyUnicode_InternFromString("__dlpack__");
  PyObject* is_neg = PyUnicode_InternFromString("is_neg");
  PyObject* storage_offset = PyUnicode_InternFromString("storage_offset");
  PyObject* version = Py_BuildValue("(ii)", 1, 1);
  PyObject* keywords = Py_BuildValue("(N)", PyUnicode_InternFromString("max_version"));
};

const Constants& constants() {
  static const Constants kConstants;
  return kConstants;
}

std::string text_of(nb::handle object) {
  const nb::object text = nb::steal(call_or_park(PyObject_Str, object.ptr()));
  const char* bytes = text ? PyUnicode_AsUTF8(text.ptr()) : nullptr;
  if (bytes == nullptr) throw nb::python_error();
  return bytes;
}

/// Clears Python's error and gives its message. One such as `KeyboardInterrupt` is thrown on instead.
std::string take_error() {
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  return text_of(nb::python_error().value());
}

/// `hasattr` of a type would make and drop an exception for each array that lacks the method.
bool has_method(nb::handle object, PyObject* name) { return _PyType_Lookup(Py_TYPE(object.ptr()), name) != nullptr; }

/// Null, with Python's error set, if `object` refuses.
nb::object export_capsule(nb::handle object, bool is_written) {
  const std::array arguments = {object.ptr(), constants().version};
  const auto ask = [&](bool versioned) {
    PyObject* const keywords = versioned ? constants().keywords : nullptr;
    return nb::steal(call_or_park(PyObject_VectorcallMethod, constants().dlpack, arguments.data(), 1, keywords));
  };
  // The unversioned form is cheaper, but cannot describe a read-only array. An old exporter has no other.
  nb::object capsule = ask(is_written);
  if (capsule || PyErr_ExceptionMatches(is_written ? PyExc_TypeError : PyExc_BufferError) == 0) return capsule;
  nb::python_error first;
  capsule = ask(!is_written);
  if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError) != 0) first.restore();
  return capsule;
}

nb::object call_method(nb::handle object, PyObject* name) {
  nb::object result = nb::steal(call_or_park(PyObject_CallMethodNoArgs, object.ptr(), name));
  if (!result) throw nb::python_error();
  return result;
}

/// PyTorch's `__dlpack__` exports some tensors whose values are not at the address that it gives.
void require_plain_tensor(nb::handle object, const Array& array) {
  if (!has_method(object, constants().is_neg) || !has_method(object, constants().storage_offset)) return;
  if (std::ranges::count(array.shape, 0) > 0) return;
  if (call_method(object, constants().is_neg).is(Py_True)) {
    throw Refusal("has the negative bit set; use tensor.resolve_neg()");
  }
  const auto offset = nb::cast<std::uintptr_t>(call_method(object, constants().storage_offset));
  if (reinterpret_cast<std::uintptr_t>(array.data) == offset * size_of(array.type)) {
    throw Refusal("has no memory of its own, like a fake tensor or a wrapper of other tensors");
  }
}

[[noreturn]] void refuse_object(const Parameter& parameter, nb::handle object, std::string_view cause) {
  throw Refusal(
      fmt::format("must be an array of {}, but this {} {}", name_of(parameter.type), describe(object), cause));
}

std::optional<Type> type_of(Code code, std::int64_t bits) {
  for (const auto& [type, type_code] : kTypeCodes) {
    if (code == type_code && bits == 8 * size_of(type)) return type;
  }
  return std::nullopt;
}

std::optional<Type> type_of(std::string_view format, std::int64_t item_bytes) {
  // Every target is little-endian, and one byte has no order.
  if (format.find_first_of(item_bytes == 1 ? "@=<>!" : "@=<") == 0) format.remove_prefix(1);
  for (const auto& [letters, code] : kFormatCodes) {
    if (format.size() == 1 && letters.find(format) != std::string_view::npos) return type_of(code, 8 * item_bytes);
  }
  return std::nullopt;
}

/// None for a dense array. `item` is the size of one element, in the unit of `given`.
api::Strides element_strides(const Shape& shape, const std::int64_t* given, std::int64_t item) {
  if (given == nullptr || std::ranges::any_of(shape, [](std::int64_t extent) { return extent <= 0; })) return {};
  api::Strides strides(shape.size());
  bool is_dense = true;
  double length = 1;
  double span = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; length *= static_cast<double>(shape[axis])) {
    if (shape[axis] == 1) continue;
    strides[axis] = given[axis] / item;
    is_dense = is_dense && static_cast<double>(strides[axis]) == length;
    span += std::abs(static_cast<double>(strides[axis])) * static_cast<double>(shape[axis] - 1);
    if (given[axis] % item != 0) throw Refusal(fmt::format("is not aligned: it has a stride of {} bytes", given[axis]));
  }
  if (is_dense) return {};
  if (span >= api::kMaxSize) throw Refusal("has strides that span over 2^48 elements");
  return strides;
}

}  // namespace

nb::dlpack::dtype dlpack_type(Type type) {
  const Code code = std::ranges::find(kTypeCodes, type, &std::pair<Type, Code>::first)->second;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

std::string describe(nb::handle object) {
  std::string name = nb::type_name(object.type()).c_str();
  const nb::object dtype = nb::steal(call_or_park(PyObject_GetAttrString, object.ptr(), "dtype"));
  PyErr_Clear();
  return dtype && !dtype.is_none() ? fmt::format("{} of {}", name, text_of(dtype)) : name;
}

BorrowedArray::BorrowedArray(const Parameter& parameter, nb::handle object) {
  if (PyCapsule_CheckExact(object.ptr())) {
    capsule_ = nb::borrow(object);
    read_capsule(parameter, object);
  } else if (!has_method(object, constants().dlpack)) {
    if (PyObject_CheckBuffer(object.ptr()) == 0) {
      refuse_object(parameter, object, "has neither DLPack nor the buffer protocol");
    }
    buffer_ = export_buffer(object);
    if (!buffer_) refuse_object(parameter, object, "gives no buffer: " + take_error());
    read_buffer(parameter, object);
  } else if (capsule_ = export_capsule(object, parameter.is_written()); capsule_) {
    read_capsule(parameter, object);
    require_plain_tensor(object, array_);
  } else {
    const std::string cause = take_error();
    // Before 1.0, DLPack could not describe a read-only array. Any other refusal stands.
    buffer_ = export_buffer(object);
    PyErr_Clear();
    if (!buffer_ || buffer_->readonly == 0) refuse_object(parameter, object, "is refused by its __dlpack__: " + cause);
    read_buffer(parameter, object);
  }
  // NumPy has no such types, so it holds their bits.
  const bool is_8_bit_float = parameter.type == Type::F8E4M3 || parameter.type == Type::F8E5M2;
  if ((parameter.type == Type::BF16 && array_.type == Type::U16) || (is_8_bit_float && array_.type == Type::U8))
    array_.type = parameter.type;
}

void BorrowedArray::ReleaseBuffer::operator()(Py_buffer* buffer) const {
  call_or_park(PyBuffer_Release, buffer);
  delete buffer;
}

BorrowedArray::Buffer BorrowedArray::export_buffer(nb::handle object) {
  auto buffer = std::make_unique<Py_buffer>();
  if (call_or_park(PyObject_GetBuffer, object.ptr(), buffer.get(), PyBUF_RECORDS_RO) != 0) return nullptr;
  return Buffer(buffer.release());
}

void BorrowedArray::read_capsule(const Parameter& parameter, nb::handle object) {
  const nb::dlpack::dltensor* tensor = nullptr;
  std::uint64_t flags = 0;
  if (PyCapsule_IsValid(capsule_.ptr(), "dltensor") != 0) {
    tensor = static_cast<nb::dlpack::dltensor*>(PyCapsule_GetPointer(capsule_.ptr(), "dltensor"));
  } else if (PyCapsule_IsValid(capsule_.ptr(), "dltensor_versioned") != 0) {
    const auto* versioned = static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule_.ptr(), "dltensor_versioned"));
    if (versioned->major != 1) refuse_object(parameter, object, fmt::format("gives DLPack {}", versioned->major));
    tensor = &versioned->tensor;
    flags = versioned->flags;
  }
  if (tensor == nullptr || tensor->ndim < 0) refuse_object(parameter, object, "gives no valid DLPack capsule");
  if (tensor->device.device_type != nb::device::cpu::value) throw Refusal("is not in the CPU's memory");
  if (parameter.is_written() && (flags & VersionedTensor::kCopied) != 0) {
    throw Refusal("is written, but its __dlpack__ gives only a copy");
  }
  const std::optional<Type> type = type_of(static_cast<Code>(tensor->dtype.code), tensor->dtype.bits);
  if (!type || tensor->dtype.lanes != 1) refuse_object(parameter, object, "has another type");
  array_ = {.data = static_cast<std::byte*>(tensor->data) + tensor->byte_offset,
            .type = *type,
            .shape = Shape(tensor->shape, tensor->shape + tensor->ndim),
            .writable = (flags & VersionedTensor::kReadOnly) == 0};
  strides_ = element_strides(array_.shape, tensor->strides, 1);
}

// An exporter may leave out the format of bytes, the shape of a vector, and strides that are dense, as ctypes does.
void BorrowedArray::read_buffer(const Parameter& parameter, nb::handle object) {
  const Py_buffer& buffer = *buffer_;
  const std::string_view format = buffer.format != nullptr ? buffer.format : "B";
  const std::optional<Type> type = type_of(format, buffer.itemsize);
  if (!type) refuse_object(parameter, object, fmt::format("has the format '{}'", format));
  array_ = {.data = buffer.buf, .type = *type, .writable = buffer.readonly == 0};
  if (buffer.shape != nullptr) {
    array_.shape.assign(buffer.shape, buffer.shape + buffer.ndim);
    strides_ = element_strides(array_.shape, buffer.strides, buffer.itemsize);
  } else if (buffer.ndim > 0) {
    array_.shape = {buffer.len / buffer.itemsize};
  }
}

}  // namespace lanewise::python
