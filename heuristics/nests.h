#pragma once

#include <string>
#include <vector>

#include "ir/stmt.h"

namespace lanewise::heuristics {

/// A loop that is inside no other, with all that it holds.
struct Nest {
  const ir::For* loop;
  /// Its loops' variables, as in "i,j", and "i,j#2" for the second such nest. When the passes reshape a nest, its name
  /// mostly changes too, so that a choice made for the old shape lapses.
  std::string name;
};

/// The nests of an optimized kernel, in order. They point into `body`.
std::vector<Nest> find_nests(const ir::Block& body);

}  // namespace lanewise::heuristics
