#pragma once

#include "vectorize/builder.h"

namespace lanewise::vectorize {

/// A vector that holds some lanes of a result: for each, `sources` has its position in `value`, or -1.
struct Partial {
  Value value;
  std::vector<int> sources;
};

/// A tree of shuffles that puts every part's lanes in their positions.
Value assemble(Builder& make, std::vector<Partial> parts);

/// `sources` for the same lanes, once each is in its own position.
std::vector<int> in_position(std::vector<int> sources);

}  // namespace lanewise::vectorize
