#pragma once

// Expressions over arrays of floats, in the style of NumPy. Making one computes nothing: it checks shapes, and adds a
// node to a graph. A wrong shape or axis throws `std::invalid_argument`.

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <lanewise/builder.hpp>

namespace arrays {

using lanewise::Shape;
/// A position in an array, as a kernel computes it: a value for each axis.
using Index = lanewise::Values;

struct Node;

class Expr {
 public:
  /// An array with no axes.
  Expr(double constant);
  explicit Expr(Node node);

  const Node& node() const { return *node_; }
  const Shape& shape() const;

 private:
  std::shared_ptr<const Node> node_;
};

struct Input {
  std::string name;
};
struct Constant {
  double value;
};
/// One of lanewise's operations, on operands of the node's own shape.
struct Map {
  std::string operation;
  std::vector<Expr> operands;
};
/// Another arrangement of the elements of `source`.
struct View {
  Expr source;
  std::function<Index(Index)> source_index;
};
/// `source` with zeros around it, of which `before` come first along `axis`.
struct Pad {
  Expr source;
  std::size_t axis;
  std::int64_t before;
};
/// Keeps `axis`, with length 1, so that the result broadcasts against `source`.
struct Reduce {
  Expr source;
  std::size_t axis;
  lanewise::Reduction kind;
};

struct Node {
  Shape shape;
  std::variant<Input, Constant, Map, View, Pad, Reduce> kind;
};

std::int64_t length_of(const Shape& shape);

Expr input(std::string name, Shape shape);

/// Applies an operation from floats to a float, such as "tanh", to operands that it broadcasts to one shape.
Expr map(std::string operation, std::vector<Expr> operands);
inline Expr operator+(const Expr& a, const Expr& b) { return map("+", {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return map("-", {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return map("*", {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return map("/", {a, b}); }

Expr broadcast_to(const Expr& x, const Shape& shape);
/// Swaps two axes.
Expr transpose(const Expr& x, std::size_t a, std::size_t b);
/// `count` elements along `axis`, from `first` on. `step` may be negative.
Expr slice(const Expr& x, std::size_t axis, std::int64_t first, std::int64_t count, std::int64_t step = 1);
Expr reshape(const Expr& x, const Shape& shape);
Expr pad(const Expr& x, std::size_t axis, std::int64_t before, std::int64_t after);

Expr sum(const Expr& x, std::size_t axis);
Expr max(const Expr& x, std::size_t axis);
Expr mean(const Expr& x, std::size_t axis);

}  // namespace arrays
