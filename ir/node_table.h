#pragma once

#include <vector>

#include "ir/expr.h"

namespace lanewise::ir {

/// A value for each node of one `Context`, found by its id: much quicker than a hash map when most nodes get one.
template <class Value>
class NodeTable {
 public:
  /// The value starts as `Value{}`. The reference lasts until the next call.
  Value& operator[](Expr node) {
    if (node->id >= values_.size()) values_.resize(2 * std::size_t{node->id} + 1);
    return values_[node->id];
  }

 private:
  std::vector<Value> values_;
};

}  // namespace lanewise::ir
