#pragma once

#include <unordered_map>

#include "codegen/cpp_text.h"
#include "vectorize/vector_ir.h"

namespace lanewise::codegen {

/// Spells the values of the vector IR with the types and functions of `vec/`.
class ValuePrinter {
 public:
  /// Gives a variable, a buffer or an accumulator its C++ name.
  const std::string& bind(const void* named, std::string name) { return names_[named] = std::move(name); }
  Text name(const void* named) const { return {names_.at(named)}; }

  /// A C++ expression of exactly the value's type.
  Text typed(const vectorize::Node* value) const;
  /// For where C++ converts it to that type, so that a constant needs no type of its own.
  Text plain(const vectorize::Node* value) const;
  Text address(const vectorize::Buffer* buffer, const vectorize::Node* offset) const;
  /// The arguments of `loadu` or `store`. The mask may be null.
  std::vector<Text> contiguous(const vectorize::Buffer* buffer, const vectorize::Node* offset,
                               const vectorize::Node* mask) const;

 private:
  std::vector<Text> operands(const vectorize::Node* value, std::size_t first = 0) const;
  Text elementwise(const vectorize::Node* value) const;
  Text operator_call(const vectorize::Node* value) const;
  Text load(const vectorize::Node* value) const;

  std::unordered_map<const void*, std::string> names_;
};

inline std::string type_name(vectorize::Type type) { return type_name(type.element, type.lanes); }

}  // namespace lanewise::codegen
