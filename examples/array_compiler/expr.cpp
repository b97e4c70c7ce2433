#include "expr.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace arrays {
namespace {

using lanewise::Value;

std::string describe(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

void require(bool holds, const std::string& problem) {
  if (!holds) throw std::invalid_argument(problem);
}

std::int64_t extent_of(const Expr& x, std::size_t axis) {
  require(axis < x.shape().size(), describe(x.shape()) + " has no axis " + std::to_string(axis));
  return x.shape()[axis];
}

/// The shape of `x`, with `extent` along `axis`.
Shape resized(const Expr& x, std::size_t axis, std::int64_t extent) {
  extent_of(x, axis);
  Shape shape = x.shape();
  shape[axis] = extent;
  return shape;
}

/// Shapes are aligned at their last axes, and an extent of 1 gives way.
Shape common_shape(const std::vector<Expr>& operands) {
  Shape common;
  for (const Expr& operand : operands) {
    const Shape& shape = operand.shape();
    if (shape.size() > common.size()) common.insert(common.begin(), shape.size() - common.size(), 1);
    std::transform(shape.rbegin(), shape.rend(), common.rbegin(), common.rbegin(),
                   [](std::int64_t own, std::int64_t so_far) { return so_far == 1 ? own : so_far; });
  }
  return common;
}

Expr reduce(const Expr& x, std::size_t axis, lanewise::Reduction kind) {
  return Expr({resized(x, axis, 1), Reduce{x, axis, kind}});
}

}  // namespace

Expr::Expr(double constant) : Expr(Node{{}, Constant{constant}}) {}

Expr::Expr(Node node) : node_(std::make_shared<const Node>(std::move(node))) {
  require(std::ranges::all_of(shape(), [](std::int64_t extent) { return extent >= 0; }),
          describe(shape()) + " has a negative extent");
}

const Shape& Expr::shape() const { return node_->shape; }

std::int64_t length_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Expr input(std::string name, Shape shape) { return Expr({std::move(shape), Input{std::move(name)}}); }

Expr map(std::string operation, std::vector<Expr> operands) {
  const Shape shape = common_shape(operands);
  for (Expr& operand : operands) operand = broadcast_to(operand, shape);
  return Expr({shape, Map{std::move(operation), std::move(operands)}});
}

Expr broadcast_to(const Expr& x, const Shape& shape) {
  const Shape& from = x.shape();
  if (from == shape) return x;
  const auto stretches = [](std::int64_t own, std::int64_t wanted) { return own == wanted || own == 1; };
  require(from.size() <= shape.size() && std::equal(from.rbegin(), from.rend(), shape.rbegin(), stretches),
          describe(from) + " does not broadcast to " + describe(shape));
  const auto source_index = [from](Index index) {
    index.erase(index.begin(), index.end() - std::ssize(from));
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      if (from[axis] == 1) index[axis] = 0;
    }
    return index;
  };
  return Expr({shape, View{x, source_index}});
}

Expr transpose(const Expr& x, std::size_t a, std::size_t b) {
  Shape shape = resized(x, a, extent_of(x, b));
  shape[b] = extent_of(x, a);
  const auto source_index = [=](Index index) {
    std::swap(index[a], index[b]);
    return index;
  };
  return Expr({shape, View{x, source_index}});
}

Expr slice(const Expr& x, std::size_t axis, std::int64_t first, std::int64_t count, std::int64_t step) {
  const auto is_inside = [&](std::int64_t at) { return 0 <= at && at < extent_of(x, axis); };
  require(count == 0 || (is_inside(first) && is_inside(first + (count - 1) * step)),
          "the slice leaves " + describe(x.shape()));
  const auto source_index = [=](Index index) {
    index[axis] = first + index[axis] * step;
    return index;
  };
  return Expr({resized(x, axis, count), View{x, source_index}});
}

Expr reshape(const Expr& x, const Shape& shape) {
  require(length_of(shape) == length_of(x.shape()), describe(x.shape()) + " does not reshape to " + describe(shape));
  const auto source_index = [from = x.shape(), shape](const Index& index) {
    Value flat = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) flat = flat * shape[axis] + index[axis];
    Index source(from.size());
    for (std::size_t axis = from.size(); axis-- > 0;) {
      source[axis] = flat % from[axis];
      flat = floordiv(flat, from[axis]);
    }
    return source;
  };
  return Expr({shape, View{x, source_index}});
}

Expr pad(const Expr& x, std::size_t axis, std::int64_t before, std::int64_t after) {
  return Expr({resized(x, axis, before + extent_of(x, axis) + after), Pad{x, axis, before}});
}

Expr sum(const Expr& x, std::size_t axis) { return reduce(x, axis, lanewise::Reduction::Sum); }

Expr max(const Expr& x, std::size_t axis) { return reduce(x, axis, lanewise::Reduction::Max); }

Expr mean(const Expr& x, std::size_t axis) { return sum(x, axis) / static_cast<double>(extent_of(x, axis)); }

}  // namespace arrays
