#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

#include <lanewise/lanewise.hpp>

namespace lanewise::bench {

/// A dense array that owns its memory, which is aligned to a cache line and starts as zeros.
class Tensor {
 public:
  /// Throws a `UsageError` if there is not that much memory.
  Tensor(Type type, Shape shape);

  Type type() const { return type_; }
  const Shape& shape() const { return shape_; }
  std::int64_t length() const { return length_; }
  std::size_t byte_count() const { return length_ * size_of(type_); }
  std::byte* data() const { return data_; }
  std::byte* element(std::int64_t offset) const { return data_ + offset * size_of(type_); }
  Argument at(std::int64_t offset) const;

  Array view() const { return {data_, type_, shape_}; }
  Tensor copy() const;

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  Type type_;
  Shape shape_;
  std::int64_t length_;
  std::unique_ptr<void, Free> memory_;
  std::byte* data_ = nullptr;
};

/// Where `actual` first differs from `expected`, if it does. Floats may differ by what another order of summing
/// would explain, relative to the element and to the typical element.
std::optional<std::string> first_difference(const Tensor& actual, const Tensor& expected);

}  // namespace lanewise::bench
