#include "api/views.h"

#include <algorithm>
#include <unordered_map>

#include "api/kernel.h"
#include "ir/analysis/algebra.h"
#include "ir/clone.h"
#include "ir/transform/redirect.h"

namespace lanewise::api {
namespace {

using ir::Expr;
using ir::Op;

/// In `Layouts`, this stands for every stride from here on. Pixels have up to four channels.
constexpr std::int64_t kLongStride = 5;

/// A flat buffer takes any shape. This gives it as few axes as describe the view.
void merge_axes(Shape& shape, Strides& strides) {
  Shape extents;
  Strides kept;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (!kept.empty() && kept.back() == strides[axis] * shape[axis]) {
      extents.back() *= shape[axis];
      kept.back() = strides[axis];
    } else {
      extents.push_back(shape[axis]);
      kept.push_back(strides[axis]);
    }
  }
  shape = std::move(extents);
  strides = std::move(kept);
}

class ViewRewriter {
 public:
  ViewRewriter(const ir::Kernel& source, bool checks_bounds)
      : kernel_(ir::clone(source)), context_(*kernel_.context), algebra_(context_), checks_bounds_(checks_bounds) {}

  ir::Kernel rewrite(const Layouts& layouts) {
    for (std::size_t position = 0; position < layouts.size(); ++position) {
      const ir::Buffer*& buffer = kernel_.params[position].buffer;
      if (layouts[position].empty()) continue;
      const View& view = views_[buffer] = view_of(*buffer, layouts[position]);
      buffer = view.memory;
    }
    ir::redirect_accesses(context_, kernel_.body, [this](ir::Element element) { return redirected(element); });
    kernel_.params.insert(kernel_.params.begin(), sizes_.begin(), sizes_.end());
    return kernel_;
  }

 private:
  struct Axis {
    Expr extent;
    Expr stride;  ///< Its magnitude.
    bool descends;
  };
  struct View {
    const ir::Buffer* memory;  ///< From the lowest element to the highest, with the gaps.
    std::vector<Axis> axes;
  };

  Expr make(Op op, Expr a, Expr b) { return context_.make(op, {a, b}); }
  Expr last_of(const Axis& axis) { return make(Op::Sub, axis.extent, context_.integer(1)); }

  Expr add_size(std::string name) {
    while (std::ranges::count(kernel_.params, name, &ir::Param::name) > 0) name += '_';
    return sizes_.emplace_back(ir::Param{context_.variable(name, ir::Type::I64, ir::Role::Size)}).variable;
  }

  View view_of(const ir::Buffer& buffer, const Strides& layout) {
    View view{};
    Expr length = context_.integer(1);
    for (std::size_t axis = 0; axis < layout.size(); ++axis) {
      const std::string number = std::to_string(axis);
      const std::int64_t stride = std::abs(layout[axis]);
      const bool is_declared = layout.size() == buffer.extents.size();
      const Axis& added = view.axes.emplace_back(
          Axis{is_declared ? buffer.extents[axis] : add_size(buffer.name + "_extent" + number),
               stride < kLongStride ? context_.integer(stride) : add_size(buffer.name + "_stride" + number),
               layout[axis] < 0});
      length = make(Op::Add, length, make(Op::Mul, last_of(added), added.stride));
    }
    view.memory = context_.buffer({.name = buffer.name, .type = buffer.type, .kind = buffer.kind, .extents = {length}});
    return view;
  }

  ir::Element redirected(ir::Element element) {
    const auto found = views_.find(element.buffer);
    if (found == views_.end()) return element;
    const auto& [memory, axes] = found->second;
    // The view's own bounds would let an access into its gaps.
    Expr rest = checks_bounds_ ? make(Op::Index, element.offset, algebra_.length(*element.buffer)) : element.offset;
    Expr offset = context_.integer(0);
    for (std::size_t position = axes.size(); position-- > 0;) {
      const Axis& axis = axes[position];
      Expr subscript = position == 0 ? rest : make(Op::FloorMod, rest, axis.extent);
      if (axis.descends) subscript = make(Op::Sub, last_of(axis), subscript);
      offset = make(Op::Add, offset, make(Op::Mul, subscript, axis.stride));
      rest = make(Op::FloorDiv, rest, axis.extent);
    }
    return {memory, offset};
  }

  ir::Kernel kernel_;
  ir::Context& context_;
  ir::Algebra algebra_;
  bool checks_bounds_;
  std::vector<ir::Param> sizes_;
  std::unordered_map<const ir::Buffer*, View> views_;
};

}  // namespace

ViewArguments describe_views(const Kernel& kernel, const Arguments& arguments, const Views& views) {
  ViewArguments result;
  for (const ir::Param& param : kernel.state().ir.params) {
    Strides& layout = result.layouts.emplace_back();
    const auto found = views.find(param.name());
    if (found == views.end()) continue;
    Shape shape = std::get<Array>(arguments.at(param.name())).shape;
    Strides strides = found->second;
    if (param.buffer->extents.size() == 1) merge_axes(shape, strides);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape.size() != param.buffer->extents.size()) result.sizes.push_back(shape[axis]);
      // The stride of a single element is arbitrary.
      const std::int64_t stride = shape[axis] > 1 ? strides[axis] : axis + 1 == shape.size() ? 1 : kLongStride;
      layout.push_back(std::clamp(stride, -kLongStride, kLongStride));
      if (std::abs(stride) >= kLongStride) result.sizes.push_back(std::abs(stride));
    }
  }
  return result;
}

CompiledKernel compile_for_views(const Kernel& kernel, const Layouts& layouts, const Options& options) {
  ir::Kernel strided = ViewRewriter(kernel.state().ir, options.bounds == Bounds::Checked).rewrite(layouts);
  // The loops that race are ordered already, so the kernel is not published again.
  const auto compile_it = [&] {
    return compile(Kernel(std::make_shared<Kernel::State>(Kernel::State{.ir = strided})), options);
  };
  try {
    return compile_it();
  } catch (const SourceError&) {
    // A step, such as `collapse`, needs the dense layout.
    strided.schedule = {};
    return compile_it();
  }
}

}  // namespace lanewise::api
