#include "vectorize/shuffles.h"

#include <algorithm>

namespace lanewise::vectorize {
namespace {

Partial moved_into_position(Builder& make, const Partial& part) {
  Partial moved{part.value, in_position(part.sources)};
  if (part.value->type.lanes != std::ssize(part.sources) || moved.sources != part.sources)
    moved.value = make.shuffle(part.sources, {part.value});
  return moved;
}

Partial joined(Builder& make, Partial a, Partial b) {
  if (a.value->type.lanes != b.value->type.lanes) {
    a = moved_into_position(make, a);
    b = moved_into_position(make, b);
  }
  for (std::size_t lane = 0; lane < a.sources.size(); ++lane) {
    if (b.sources[lane] >= 0) a.sources[lane] = a.value->type.lanes + b.sources[lane];
  }
  return {make.shuffle(a.sources, {a.value, b.value}), in_position(a.sources)};
}

}  // namespace

std::vector<int> in_position(std::vector<int> sources) {
  for (int lane = 0; lane < std::ssize(sources); ++lane) sources[lane] = sources[lane] < 0 ? -1 : lane;
  return sources;
}

Value assemble(Builder& make, std::vector<Partial> parts) {
  std::erase_if(parts, [](const Partial& part) { return std::ranges::max(part.sources) < 0; });
  while (parts.size() > 1) {
    parts.push_back(joined(make, parts[0], parts[1]));
    parts.erase(parts.begin(), parts.begin() + 2);
  }
  return moved_into_position(make, parts[0]).value;
}

}  // namespace lanewise::vectorize
