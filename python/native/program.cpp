// Saving programs, and the calls of `lanewise.Program`, which allocate the results.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

#include "api/arguments.h"
#include "api/shapes.h"
#include "ir/kernel.h"
#include "program/compiled.h"
#include "program/folder.h"
#include "python/native/arguments.h"
#include "python/native/bindings.h"
#include "python/native/gil.h"

namespace nb = nanobind;

namespace lanewise::python {
namespace {

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};
using Block = std::unique_ptr<void, Free>;

Block allocate(Type type, const Shape& shape) {
  constexpr auto kAlignment = static_cast<std::size_t>(program::kAlignment);
  const std::int64_t length = api::length_of(shape);
  const std::size_t lines = static_cast<std::size_t>(length) * size_of(type) / kAlignment + 1;
  Block block(length <= ir::kMaxSize ? std::aligned_alloc(kAlignment, lines * kAlignment) : nullptr);
  if (!block) throw RunError(fmt::format("there is not enough memory for {}", api::describe(type, shape)));
  return block;
}

/// Copies the axes from `axis` on in row-major order, and gives the end of the copy.
std::byte* gather(std::byte* to, const std::byte* from, const Array& array, const api::Strides& strides,
                  std::size_t axis) {
  const std::int64_t item = size_of(array.type);
  if (axis == strides.size()) return std::copy_n(from, item, to);
  if (axis + 1 == strides.size() && strides[axis] == 1) return std::copy_n(from, array.shape[axis] * item, to);
  for (std::int64_t i = 0; i < array.shape[axis]; ++i)
    to = gather(to, from + i * strides[axis] * item, array, strides, axis + 1);
  return to;
}

bool has_numpy() {
  const nb::object numpy = nb::steal(PyImport_ImportModule("numpy"));
  PyErr_Clear();
  return numpy.is_valid();
}

/// The arguments of one call, by the positions of their parameters, and the memory behind them.
struct Call {
  explicit Call(std::size_t count) : values(count), blocks(count) { borrowed.reserve(count); }

  /// An input that is not dense is copied.
  void take(const Parameter& parameter, std::size_t position, nb::handle object) {
    if (values[position]) throw Refusal("is given twice");
    if (!parameter.is_buffer()) {
      values[position] = number_of(parameter, object);
      return;
    }
    Array array = borrowed.emplace_back(parameter, object).take_array();
    if (const api::Strides& strides = borrowed.back().strides(); !strides.empty()) {
      if (parameter.is_written()) throw Refusal("is updated in place, so it must be contiguous in row-major order");
      blocks[position] = allocate(array.type, array.shape);
      gather(static_cast<std::byte*>(blocks[position].get()), static_cast<std::byte*>(array.data), array, strides, 0);
      array.data = blocks[position].get();
    }
    values[position] = std::move(array);
  }

  std::vector<std::optional<Argument>> values;
  std::vector<Block> blocks;
  std::vector<BorrowedArray> borrowed;
};

/// A call that passed every check, by the positions of its parameters.
struct Checked {
  std::vector<Shape> shapes;
  std::vector<std::int64_t> numbers;
};

/// The GIL guards its members.
class LoadedProgram {
 public:
  explicit LoadedProgram(CompiledProgram compiled) : compiled_(std::move(compiled)), has_numpy_(has_numpy()) {
    for (std::size_t position = 0; position < parameters().size(); ++position) {
      const ParameterKind kind = parameters()[position].kind;
      if (kind != ParameterKind::Size) (kind == ParameterKind::Out ? outputs_ : inputs_).push_back(position);
    }
  }

  const std::string& name() const { return signature().name(); }

  std::vector<std::string> input_names() const {
    std::vector<std::string> names;
    names.reserve(inputs_.size());
    for (const std::size_t position : inputs_) names.push_back(parameters()[position].name);
    return names;
  }

  nb::object call(const nb::tuple& positional, const nb::dict& named) {
    Call call = borrow(positional, named);
    std::shared_ptr<Checked> checked = last_;
    if (!checked || !named.empty() || !is_like(call, *checked)) {
      program::as_program([&] { checked = check(call); });
      if (named.empty()) last_ = checked;
    }

    std::vector<void*> pointers(parameters().size());
    for (std::size_t position = 0; position < pointers.size(); ++position) {
      const Parameter& parameter = parameters()[position];
      if (parameter.kind == ParameterKind::Out) {
        Block& block = call.blocks[position];
        if (!block) block = allocate(parameter.type, checked->shapes[position]);
        pointers[position] = block.get();
      } else {
        pointers[position] =
            parameter.is_buffer() ? std::get<Array>(*call.values[position]).data : &checked->numbers[position];
      }
    }
    {
      const GilRelease release;
      compiled_.call(pointers.data());
    }
    const auto result_at = [&](std::size_t at) { return result(at, std::move(call.blocks[at]), checked->shapes[at]); };
    if (outputs_.size() == 1) return result_at(outputs_.front());
    nb::list results;
    for (const std::size_t position : outputs_) results.append(result_at(position));
    return nb::tuple(results);
  }

 private:
  const Kernel& signature() const { return compiled_.program().signature(); }
  const std::vector<Parameter>& parameters() const { return signature().parameters(); }

  Call borrow(const nb::tuple& positional, const nb::dict& named) const {
    if (positional.size() > inputs_.size()) {
      throw UsageError(fmt::format("program '{}' takes {} inputs ({}), not {}", name(), inputs_.size(),
                                   fmt::join(input_names(), ", "), positional.size()));
    }
    Call call(parameters().size());
    const auto take = [&](std::size_t position, nb::handle object) {
      try {
        call.take(parameters()[position], position, object);
      } catch (const Refusal& refusal) {
        throw UsageError(fmt::format("program '{}': '{}' {}", name(), parameters()[position].name, refusal.what()));
      }
    };
    for (std::size_t at = 0; at < positional.size(); ++at) take(inputs_[at], positional[at]);
    for (const auto [key, object] : named) {
      std::string given;
      const auto found =
          nb::try_cast(key, given) ? std::ranges::find(parameters(), given, &Parameter::name) : parameters().end();
      if (found == parameters().end() || found->kind == ParameterKind::Out)
        throw UsageError(fmt::format("program '{}': {} is not an input", name(), nb::repr(key).c_str()));
      take(found - parameters().begin(), object);
    }
    for (const std::size_t position : inputs_) {
      if (!call.values[position])
        throw UsageError(fmt::format("program '{}': '{}' is not given", name(), parameters()[position].name));
    }
    return call;
  }

  /// Scalars may differ, and an array that is updated may overlap another, so calls with those are always checked.
  bool is_like(const Call& call, const Checked& checked) const {
    return std::ranges::all_of(inputs_, [&](std::size_t position) {
      const Parameter& parameter = parameters()[position];
      if (parameter.kind != ParameterKind::In) return false;
      const auto& array = std::get<Array>(*call.values[position]);
      return array.type == parameter.type && array.shape == checked.shapes[position] && array.data != nullptr &&
             reinterpret_cast<std::uintptr_t>(array.data) % size_of(array.type) == 0;
    });
  }

  std::shared_ptr<Checked> check(Call& call) const {
    const std::size_t count = parameters().size();
    auto checked = std::make_shared<Checked>(Checked{std::vector<Shape>(count), std::vector<std::int64_t>(count)});
    Arguments arguments;
    for (std::size_t position = 0; position < count; ++position) {
      if (!call.values[position]) continue;
      arguments[parameters()[position].name] = *call.values[position];
      if (const auto* array = std::get_if<Array>(&*call.values[position])) checked->shapes[position] = array->shape;
    }
    const Sizes sizes = signature().infer_sizes(arguments);
    for (const std::size_t position : outputs_) {
      const Parameter& output = parameters()[position];
      Shape& shape = checked->shapes[position];
      if (!compiled_.program().state().is_of_rank_zero[position]) shape = signature().shape_of(output.name, sizes);
      call.blocks[position] = allocate(output.type, shape);
      arguments[output.name] = Array{call.blocks[position].get(), output.type, shape};
    }
    const api::BoundArguments bound(signature(), arguments);
    for (std::size_t position = 0; position < count; ++position) {
      if (!parameters()[position].is_buffer())
        checked->numbers[position] = *static_cast<const std::int64_t*>(bound.pointers()[position]);
    }
    return checked;
  }

  nb::object result(std::size_t position, Block block, const Shape& shape) const {
    const Type type = parameters()[position].type;
    const std::vector<std::size_t> extents(shape.begin(), shape.end());
    const nb::capsule owner(block.get(), [](void* memory) noexcept { std::free(memory); });
    void* const data = block.release();
    const auto as = [&]<class Framework>(Framework /*tag*/) -> nb::object {
      return nb::ndarray<Framework>(data, extents.size(), extents.data(), owner, nullptr, dlpack_type(type),
                                    nb::device::cpu::value)
          .cast();
    };
    const bool numpy_lacks_it = type == Type::BF16 || type == Type::F8E4M3 || type == Type::F8E5M2;
    return has_numpy_ && !numpy_lacks_it ? as(nb::numpy()) : as(nb::array_api());
  }

  CompiledProgram compiled_;
  bool has_numpy_;
  std::vector<std::size_t> inputs_;
  std::vector<std::size_t> outputs_;
  std::shared_ptr<Checked> last_;
};

LoadedProgram load(const std::filesystem::path& folder, const Options& options) {
  const auto load_it = [&] {
    const GilRelease release;
    return load_program(folder, options);
  };
  return LoadedProgram(load_it());
}

void save(std::string_view text, const nb::dict& given, const std::filesystem::path& folder, const Options& options) {
  const Program parsed = parse_program(text, "<exported>");
  std::vector<BorrowedArray> borrowed;
  Constants constants;
  for (const program::Constant& constant : parsed.state().constants) {
    const Parameter parameter{constant.name, ParameterKind::In, constant.type};
    constants[constant.name] = borrowed.emplace_back(parameter, given[constant.name.c_str()]).take_array();
    if (!borrowed.back().strides().empty()) throw UsageError("the constant '" + constant.name + "' is not dense");
  }
  const GilRelease release;
  save_program(parsed, constants, folder, options);
}

}  // namespace

void bind_program(nb::module_& module) {
  nb::class_<LoadedProgram>(module, "LoadedProgram")
      .def_prop_ro("name", &LoadedProgram::name)
      .def_prop_ro("inputs", &LoadedProgram::input_names)
      .def("call", &LoadedProgram::call);
  module.def("load_program", &load);
  module.def("save_program", &save);
  module.def("require_destination", &program::require_destination);
}

}  // namespace lanewise::python
