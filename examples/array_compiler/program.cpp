#include "program.h"

#include <set>
#include <stdexcept>

namespace arrays {
namespace {

using lanewise::Buffer;
using lanewise::ParameterKind;
using lanewise::Type;
using lanewise::Value;
using lanewise::Values;

// A buffer has at least one extent, so an array with no axes is stored as one element.
Values extents_of(const Shape& shape) { return shape.empty() ? Values{1} : Values(shape.begin(), shape.end()); }
Values subscripts_of(const Index& index) { return index.empty() ? Values{0} : index; }

std::vector<std::string> spelled(const Shape& shape) {
  std::vector<std::string> extents;
  for (const std::int64_t extent : shape) extents.push_back(std::to_string(extent));
  return extents;
}

std::vector<Expr> operands_of(const Node& node) {
  return std::visit(
      [](const auto& kind) -> std::vector<Expr> {
        if constexpr (requires { kind.operands; }) return kind.operands;
        if constexpr (requires { kind.source; }) return {kind.source};
        return {};
      },
      node.kind);
}

/// The program's name for each node that is in memory.
using Names = std::map<const Node*, std::string>;

/// Writes the kernel that fills one array. What is not in memory is computed where it is used.
class KernelLowering {
 public:
  explicit KernelLowering(const Names& names) : names_(names) {}

  /// Adds the kernel's call to `program`.
  void store(const Node& node, const std::string& name, lanewise::ProgramBuilder& program) {
    const auto* reduce = names_.contains(&node) ? nullptr : std::get_if<Reduce>(&node.kind);
    arguments_ = {name};
    fill(builder_.out("filled", Type::F32, extents_of(node.shape)), node.shape, [&](const Index& index) {
      Known known;
      return reduce != nullptr ? fold(*reduce, index) : element(node, index, known);
    });
    program.call(builder_.finish(), arguments_);
  }

 private:
  /// The elements that are known at one index, so that a node with many users is lowered once.
  using Known = std::map<const Node*, Value>;

  const Buffer& buffer_of(const Node& node) {
    if (!buffers_.contains(&node)) {
      buffers_[&node] = builder_.in("x" + std::to_string(arguments_.size()), Type::F32, extents_of(node.shape));
      arguments_.push_back(names_.at(&node));
    }
    return buffers_[&node];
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
    if (names_.contains(&node)) return buffer_of(node).load(subscripts_of(index));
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

  const Names& names_;
  lanewise::Builder builder_{"fill"};
  std::map<const Node*, Buffer> buffers_;
  std::vector<std::string> arguments_;
};

/// Turns a graph into a program. Only the reductions and the result get a kernel and memory.
class Lowering {
 public:
  lanewise::Program lower(const Expr& result) {
    give_memory(result.node());
    program_.parameter("result", ParameterKind::Out, Type::F32, spelled(result.shape()));
    KernelLowering(names_).store(result.node(), "result", program_);
    return program_.finish();
  }

 private:
  /// Declares the inputs and computes the reductions, each after all that it reads.
  void give_memory(const Node& node) {
    if (!visited_.insert(&node).second) return;
    for (const Expr& operand : operands_of(node)) give_memory(operand.node());

    if (const auto* input = std::get_if<Input>(&node.kind)) {
      program_.parameter(input->name, ParameterKind::In, Type::F32, spelled(node.shape));
      names_[&node] = input->name;
    } else if (std::holds_alternative<Reduce>(node.kind)) {
      const std::string name = "reduced" + std::to_string(names_.size());
      program_.local(name, Type::F32, spelled(node.shape));
      KernelLowering(names_).store(node, name, program_);
      names_[&node] = name;
    }
  }

  lanewise::ProgramBuilder program_{"arrays"};
  std::set<const Node*> visited_;
  Names names_;
};

}  // namespace

Program::Program(const Expr& result, const lanewise::Options& options)
    : shape_(result.shape()), compiled_(lanewise::compile(Lowering().lower(result), {}, options)) {}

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
