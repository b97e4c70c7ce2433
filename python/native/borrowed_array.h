#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <string>

#include <lanewise/lanewise.hpp>
#include "api/footprint.h"

namespace lanewise::python {

/// Why an argument cannot be used: the rest of a sentence that starts with its name.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Such as "list" or "ndarray of >f4".
std::string describe(nanobind::handle object);

nanobind::dlpack::dtype dlpack_type(Type type);

/// An object's memory, through DLPack or the buffer protocol. It stays in place while this lives.
class BorrowedArray {
 public:
  /// Throws a `Refusal` unless `object` is an array of one of the IR's types in the CPU's memory.
  BorrowedArray(const Parameter& parameter, nanobind::handle object);

  /// To be called once.
  Array take_array() { return std::move(array_); }
  /// None if it is dense in row-major order.
  const api::Strides& strides() const { return strides_; }

 private:
  struct ReleaseBuffer {
    void operator()(Py_buffer* buffer) const;
  };
  using Buffer = std::unique_ptr<Py_buffer, ReleaseBuffer>;

  /// Null, with Python's error set, if `object` gives none.
  static Buffer export_buffer(nanobind::handle object);
  void read_capsule(const Parameter& parameter, nanobind::handle object);
  void read_buffer(const Parameter& parameter, nanobind::handle object);

  nanobind::object capsule_;  ///< Never marked as used, so it frees its tensor itself.
  Buffer buffer_;
  Array array_;
  api::Strides strides_;
};

}  // namespace lanewise::python
