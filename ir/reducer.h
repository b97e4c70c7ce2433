#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "ir/stmt.h"

namespace lanewise::ir {

/// One running reduction of the interpreter. Floats are summed and multiplied in wider precision.
class Reducer {
 public:
  Reducer(ReduceKind kind, Type type);

  ReduceKind kind() const { return kind_; }
  /// Takes the operands of an `Accumulate`; a `Dot`'s are of its own type.
  void add(std::span<const Bits> operands);
  /// As `Reduction::results`.
  std::vector<Bits> results() const;

 private:
  void add_extreme(Bits value, std::int64_t position);
  void add_moments(long double mean, long double m2, long double count);

  ReduceKind kind_;
  Type type_;
  Bits exact_ = 0;
  std::int64_t position_ = std::numeric_limits<std::int64_t>::max();
  long double wide_ = 0;  ///< A float sum or product, or the mean.
  long double m2_ = 0;
  long double count_ = 0;
};

}  // namespace lanewise::ir
