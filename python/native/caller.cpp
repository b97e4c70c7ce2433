// The calls of `lanewise.Kernel`. A call is checked in full once; one that is like it then only compares a few words.

#include <nanobind/nanobind.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <deque>

#include "api/arguments.h"
#include "api/scalar.h"
#include "api/views.h"
#include "python/native/arguments.h"
#include "python/native/bindings.h"
#include "python/native/gil.h"

namespace nb = nanobind;

namespace lanewise::python {
namespace {

/// The start of `PyArrayObject`, which NumPy's ABI fixes. DLPack would take longer than all the rest of a small call.
struct NumpyArray {
  static constexpr unsigned kWriteable = 0x400;

  PyObject head;
  std::byte* data;
  int rank;
  const std::int64_t* shape;
  const std::int64_t* strides;
  PyObject* base;
  PyObject* dtype;
  unsigned flags;
};

/// A positional argument of a checked call.
struct Slot {
  const Parameter* parameter;
  std::size_t position;  ///< Among the arguments of the machine code.

  // Of an array.
  PyTypeObject* type = nullptr;
  nb::object dtype;
  Shape shape;
  std::vector<std::int64_t> strides;
  std::size_t alignment = 1;
  std::ptrdiff_t lowest = 0;  ///< From its first element.
  std::size_t bytes = 0;      ///< From there to the end of its highest one.

  bool matches(PyObject* object) const {
    const auto& array = *reinterpret_cast<const NumpyArray*>(object);
    if (Py_TYPE(object) != type || array.dtype != dtype.ptr() || array.rank != std::ssize(shape)) return false;
    for (int axis = 0; axis < array.rank; ++axis) {
      if (array.shape[axis] != shape[axis] || array.strides[axis] != strides[axis]) return false;
    }
    return (reinterpret_cast<std::uintptr_t>(array.data) & (alignment - 1)) == 0 &&
           (!parameter->is_written() || (array.flags & NumpyArray::kWriteable) != 0);
  }
};

/// All of a checked call but its addresses and scalars.
struct CheckedCall {
  static constexpr std::size_t kMaxArguments = 64;

  CompiledKernel compiled;
  std::vector<std::int64_t> sizes;  ///< An entry for each argument of the machine code.
  std::vector<Slot> slots;

  /// False, with nothing run, unless `objects` are like those that were checked.
  bool repeat(std::span<PyObject* const> objects) {
    if (objects.size() != slots.size()) return false;
    std::array<void*, kMaxArguments> pointers;        // NOLINT(cppcoreguidelines-pro-type-member-init): set below
    std::array<std::int64_t, kMaxArguments> scalars;  // NOLINT(cppcoreguidelines-pro-type-member-init): set below
    for (std::size_t i = 0; i < sizes.size(); ++i) pointers[i] = &sizes[i];
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const Slot& slot = slots[i];
      if (slot.parameter->is_buffer()) {
        if (!slot.matches(objects[i])) return false;
        pointers[slot.position] = reinterpret_cast<const NumpyArray*>(objects[i])->data + slot.lowest;
      } else {
        if (!read_scalar(*slot.parameter, objects[i], &scalars[i])) return false;
        pointers[slot.position] = &scalars[i];
      }
    }
    if (may_overlap(pointers.data())) return false;
    const GilRelease release;
    compiled.call(pointers.data());
    return true;
  }

  static bool read_scalar(const Parameter& parameter, nb::handle object, void* memory) {
    try {
      return api::store_number(parameter.type, number_of(parameter, object), memory);
    } catch (const Refusal&) {
      return false;
    }
  }

  bool may_overlap(void* const* pointers) const {
    const auto begin = [&](const Slot& slot) { return reinterpret_cast<std::uintptr_t>(pointers[slot.position]); };
    for (const Slot& written : slots) {
      if (!written.parameter->is_written()) continue;
      for (const Slot& other : slots) {
        const std::uintptr_t end = std::min(begin(written) + written.bytes, begin(other) + other.bytes);
        if (&other != &written && std::max(begin(written), begin(other)) < end) return true;
      }
    }
    return false;
  }
};

/// False unless `object` is a plain NumPy array, and its fields say what DLPack said of it.
bool describe_array(Slot& slot, nb::handle object, const Array& checked, const api::Strides& strides) {
  if (std::strcmp(Py_TYPE(object.ptr())->tp_name, "numpy.ndarray") != 0) return false;
  const auto& array = *reinterpret_cast<const NumpyArray*>(object.ptr());
  if (array.data != checked.data || array.rank != std::ssize(checked.shape)) return false;
  const api::Footprint footprint(checked, strides);
  slot.type = Py_TYPE(object.ptr());
  slot.dtype = nb::borrow(array.dtype);
  slot.shape = checked.shape;
  slot.strides.assign(array.strides, array.strides + array.rank);
  slot.alignment = size_of(checked.type);
  slot.lowest = std::bit_cast<std::byte*>(footprint.begin()) - array.data;
  slot.bytes = footprint.end() - footprint.begin();
  return true;
}

/// The GIL guards its members.
class Caller {
 public:
  Caller(CompiledKernel dense, Options options) : dense_(std::move(dense)), options_(std::move(options)) {}

  /// Runs a call with positional arguments alone, if it is like a recent one.
  bool repeat(const nb::tuple& positional) const {
    const std::span objects(PySequence_Fast_ITEMS(positional.ptr()), positional.size());
    // Other threads may change the list whenever Python code runs, so this takes neither an iterator nor a reference.
    for (std::size_t i = 0; i < recent_.size(); ++i) {  // NOLINT(modernize-loop-convert)
      if (const std::shared_ptr<CheckedCall> call = recent_[i]; call->repeat(objects)) return true;
    }
    return false;
  }

  /// Checks a call and runs it. If it `is_positional`, it can then be repeated.
  void run(const nb::dict& given, bool is_positional) {
    const Kernel& kernel = dense_.kernel();
    api::Views views;
    const BorrowedArguments borrowed(kernel, given, &views);
    const api::BoundArguments bound(kernel, borrowed.arguments(), views);
    api::ViewArguments strided;
    if (!views.empty()) strided = api::describe_views(kernel, borrowed.arguments(), views);
    const CompiledKernel compiled = views.empty() ? dense_ : version_for(strided.layouts);

    std::vector<void*> pointers;
    pointers.reserve(strided.sizes.size() + bound.pointers().size());
    for (std::int64_t& size : strided.sizes) pointers.push_back(&size);
    pointers.insert(pointers.end(), bound.pointers().begin(), bound.pointers().end());
    if (is_positional) remember({compiled, strided.sizes}, given, borrowed.arguments(), views, pointers);
    const GilRelease release;
    compiled.call(pointers.data());
  }

 private:
  static constexpr std::size_t kRecentCalls = 8;

  CompiledKernel version_for(const api::Layouts& layouts) {
    if (const auto found = versions_.find(layouts); found != versions_.end()) return found->second;
    const auto compile_it = [&] {
      const GilRelease release;
      return api::compile_for_views(dense_.kernel(), layouts, options_);
    };
    return versions_.try_emplace(layouts, compile_it()).first->second;
  }

  void remember(CheckedCall call, const nb::dict& given, const Arguments& arguments, const api::Views& views,
                const std::vector<void*>& pointers) {
    if (pointers.size() > CheckedCall::kMaxArguments) return;
    for (const Parameter& parameter : dense_.kernel().parameters()) {
      const std::size_t position = call.sizes.size();
      const bool is_size = parameter.kind == ParameterKind::Size;
      call.sizes.push_back(is_size ? *static_cast<const std::int64_t*>(pointers[position]) : 0);
      if (is_size) continue;
      Slot& slot = call.slots.emplace_back(Slot{&parameter, position});
      if (!parameter.is_buffer()) continue;
      const auto view = views.find(parameter.name);
      if (!describe_array(slot, given[parameter.name.c_str()], std::get<Array>(arguments.at(parameter.name)),
                          view != views.end() ? view->second : api::Strides())) {
        return;
      }
    }
    if (call.may_overlap(pointers.data())) return;
    if (recent_.size() == kRecentCalls) recent_.pop_back();
    recent_.push_front(std::make_shared<CheckedCall>(std::move(call)));
  }

  CompiledKernel dense_;
  Options options_;
  std::map<api::Layouts, CompiledKernel> versions_;
  std::deque<std::shared_ptr<CheckedCall>> recent_;
};

}  // namespace

void bind_caller(nb::module_& module) {
  nb::class_<Caller>(module, "Caller")
      .def(nb::init<CompiledKernel, Options>())
      .def("repeat", &Caller::repeat)
      .def("run", &Caller::run);
}

}  // namespace lanewise::python
