#include "program.h"

#include <set>
#include <stdexcept>

namespace arrays {
namespace {

using lanewise::Buffer;
using lanewise::Type;
using lanewise::Value;
using lanewise::Values;

// A buffer has at least one extent, so an array with no axes is stored as one element.
Values extents_of(const Shape& shape) { return shape.empty() ? Values{1} : Values(shape.begin(), shape.end()); }
Values subscripts_of(const Index& index) { return index.empty() ? Values{0} : index; }

std::vector<Expr> operands_of(const Node& node) {
  return std::visit(
      [](const auto& kind) -> std::vector<Expr> {
        if constexpr (requires { kind.operands; }) return kind.operands;
        if constexpr (requires { kind.source; }) return {kind.source};
        return {};
      },
      node.kind);
}

/// Turns a graph into a kernel. Only the reductions and the result get loops and memory; all else is computed where
/// it is used.
class Lowering {
 public:
  lanewise::Kernel lower(const Expr& result) {
    give_buffers(result.node());
    const Buffer out = builder_.out("result", Type::F32, extents_of(result.shape()));
    fill(out, result.shape(), [&](const Index& index) { return element(result, index); });
    return builder_.finish();
  }

 private:
  /// The elements that are known at one index, so that a node with many users is lowered once.
  using Known = std::map<const Node*, Value>;

  /// Declares the inputs and computes the reductions, each after all that it reads.
  void give_buffers(const Node& node) {
    if (!visited_.insert(&node).second) return;
    for (const Expr& operand : operands_of(node)) give_buffers(operand.node());

    if (const auto* input = std::get_if<Input>(&node.kind)) {
      buffers_[&node] = builder_.in(input->name, Type::F32, extents_of(node.shape));
    } else if (const auto* reduce = std::get_if<Reduce>(&node.kind)) {
      buffers_[&node] = builder_.local("reduced", Type::F32, extents_of(node.shape));
      fill(buffers_[&node], node.shape, [&](const Index& index) { return fold(*reduce, index); });
    }
  }

  /// One loop nest that stores `element_at(index)` at every index of `shape`.
  void fill(const Buffer& buffer, const Shape& shape, const std::function<Value(const Index&)>& element_at) {
    std::vector<lanewise::Range> ranges;
    for (const std::int64_t extent : shape) ranges.emplace_back("i" + std::to_string(ranges.size()), extent);
    builder_.loop(ranges, [&](const Index& index) { buffer.store(subscripts_of(index), element_at(index)); });
  }

  Value fold(const Reduce& reduce, Index index) {
    return builder_.loop("k", reduce.source.shape()[reduce.axis], [&](const Value& k) {
      index[reduce.axis] = k;
      return builder_.reduce(reduce.kind, {element(reduce.source, index)})[0];
    });
  }

  Value element(const Expr& expr, const Index& index) {
    Known known;
    return element(expr.node(), index, known);
  }

  Value element(const Node& node, const Index& index, Known& known) {
    if (!known.contains(&node)) known[&node] = compute(node, index, known);
    return known[&node];
  }

  Value compute(const Node& node, const Index& index, Known& known) {
    if (buffers_.contains(&node)) return buffers_[&node].load(subscripts_of(index));
    if (const auto* constant = std::get_if<Constant>(&node.kind)) return lanewise::cast(Type::F32, constant->value);
    if (const auto* view = std::get_if<View>(&node.kind)) return element(view->source, view->source_index(index));
    if (const auto* pad = std::get_if<Pad>(&node.kind)) return padded(*pad, index);

    const Map& map = std::get<Map>(node.kind);
    Values operands;
    for (const Expr& operand : map.operands) operands.push_back(element(operand.node(), index, known));
    return lanewise::operation(map.operation, operands);
  }

  /// A branch and not a `select`, which would load from outside the source too.
  Value padded(const Pad& pad, Index index) {
    const Value at = index[pad.axis] = index[pad.axis] - pad.before;
    const Value is_inside = (0 <= at) & (at < pad.source.shape()[pad.axis]);
    return builder_.branch(is_inside, [&] { return element(pad.source, index); }, [] { return 0.0; });
  }

  lanewise::Builder builder_{"program"};
  std::set<const Node*> visited_;
  std::map<const Node*, Buffer> buffers_;
};

}  // namespace

Program::Program(const Expr& result, const lanewise::Options& options)
    : shape_(result.shape()), compiled_(lanewise::compile(Lowering().lower(result), options)) {}

Tensor Program::run(const std::map<std::string, Tensor>& inputs) const {
  Tensor result{shape_, std::vector<float>(length_of(shape_))};
  lanewise::Arguments arguments;
  for (const auto& [name, tensor] : inputs) {
    if (std::ssize(tensor.elements) != length_of(tensor.shape)) {
      throw std::invalid_argument("the elements of '" + name + "' do not fill its shape");
    }
    auto* elements = const_cast<float*>(tensor.elements.data());
    arguments[name] = lanewise::Array{elements, Type::F32, tensor.shape, /*writable=*/false};
  }
  arguments["result"] = lanewise::Array{result.elements.data(), Type::F32, shape_};
  compiled_.run(arguments);
  return result;
}

}  // namespace arrays
