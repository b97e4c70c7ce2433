// Calls from a tensor library, which lends its tensors and threads through three C functions. What a
// kernel keeps in scratch memory, the library would have allocated itself, so these calls have no limit on it.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory_resource>
#include <span>
#include <utility>
#include <vector>

#include <lanewise/lanewise.hpp>
#include "api/compile.h"
#include "bench/inputs.h"
#include "program/compiled.h"
#include "python/native/bindings.h"
#include "python/native/gil.h"
#include "python/native/library_product.h"
#include "python/native/profiler.h"
#include "python/native/tuning.h"
#include "runtime/scratch.h"

namespace nb = nanobind;

namespace lanewise::python {
namespace {

class Host final : public ThreadPool {
 public:
  /// With `wanted_threads` above 0, a call uses no more than that many.
  Host(std::uintptr_t data_pointer, std::uintptr_t thread_count, std::uintptr_t parallel_for, int wanted_threads,
       const Profiler& profiler)
      : data_pointer_(std::bit_cast<DataPointer>(data_pointer)),
        thread_count_(std::bit_cast<ThreadCount>(thread_count)),
        parallel_for_(std::bit_cast<ParallelFor>(parallel_for)),
        wanted_threads_(wanted_threads),
        profiler_(profiler) {}

  const Profiler& profiler() const { return profiler_; }

  void* data(PyObject* tensor) const { return data_pointer_(tensor); }

  int threads() const override {
    return wanted_threads_ > 0 ? std::min(wanted_threads_, own_threads()) : own_threads();
  }

  /// Null, for the kernel's own pool, if the library has fewer threads than are wanted.
  ThreadPool* pool() { return wanted_threads_ > 0 && wanted_threads_ > own_threads() ? nullptr : this; }

  void parallel_for(std::int64_t begin, std::int64_t end, std::int64_t grain, Function function,
                    void* context) override {
    Task task{function, context};
    if (wanted_threads_ > 0) grain = std::max(grain, (end - begin + wanted_threads_ - 1) / wanted_threads_);
    if (parallel_for_(begin, end, grain, &Task::run, &task) != 0) throw Error("the host's thread pool failed");
  }

 private:
  int own_threads() const {
    std::uint32_t count = 1;
    return thread_count_(&count) == 0 ? static_cast<int>(count) : 1;
  }

  struct Task {
    Function function;
    void* context;

    static void run(std::int64_t begin, std::int64_t end, void* self) {
      const auto* task = static_cast<const Task*>(self);
      task->function(task->context, begin, end);
    }
  };

  // The last two return 0 for success.
  using DataPointer = void* (*)(PyObject*);
  using ThreadCount = std::int32_t (*)(std::uint32_t*);
  using ParallelFor = std::int32_t (*)(std::int64_t, std::int64_t, std::int64_t, decltype(&Task::run), void*);

  DataPointer data_pointer_;
  ThreadCount thread_count_;
  ParallelFor parallel_for_;
  int wanted_threads_;
  Profiler profiler_;
};

/// A kernel or program whose numbers are all sizes, `i64` or `f64`.
struct Launcher {
  Kernel signature;
  program::KernelCall call;
  Host host;

  void launch(std::span<PyObject* const> objects) {
    const std::vector<Parameter>& parameters = signature.parameters();
    if (objects.size() != parameters.size()) throw UsageError("wrong number of arguments");

    std::array<std::byte, 1024> stack;  // NOLINT(cppcoreguidelines-pro-type-member-init): scratch
    std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
    std::pmr::polymorphic_allocator<> allocator(&memory);
    std::pmr::vector<void*> pointers(objects.size(), allocator);
    for (std::size_t i = 0; i < objects.size(); ++i) {
      if (parameters[i].is_buffer()) {
        pointers[i] = host.data(objects[i]);
        continue;
      }
      if (parameters[i].type == Type::F64) {
        pointers[i] = allocator.new_object<double>(PyFloat_AsDouble(objects[i]));
      } else {
        pointers[i] = allocator.new_object<std::int64_t>(PyLong_AsLongLong(objects[i]));
      }
      if (PyErr_Occurred() != nullptr) throw nb::python_error();
    }
    host.profiler().poll();
    const GilRelease release;
    call(pointers.data(), host.pool());
  }
};

PyObject* launch(PyObject* self, PyObject* const* objects, Py_ssize_t count) noexcept {
  try {
    try {
      nb::inst_ptr<Launcher>(self)->launch({objects, static_cast<std::size_t>(count)});
      return nb::none().release().ptr();
    } catch (const Error&) {
      translate_current_exception();
    }
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

/// A plain builtin function, which the interpreter calls with no tuple of arguments and no overload resolution.
nb::object as_function(Launcher launched) {
  // The table has one type for every calling convention; the step through `void (*)()` says that this is meant.
  const auto entry = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&launch));
  static PyMethodDef definition{"kernel", entry, METH_FASTCALL, nullptr};
  const nb::object launcher = nb::cast(std::move(launched));
  PyObject* function = PyCFunction_New(&definition, launcher.ptr());
  if (function == nullptr) throw nb::python_error();
  return nb::steal(function);
}

nb::object function_of(const Host& host, const CompiledKernel& compiled) {
  const auto call = [compiled, name = compiled.kernel().name().c_str()](void* const* arguments, ThreadPool* pool) {
    const Profiler::Event event(name);
    api::call(compiled, arguments, pool, runtime::kNoScratchLimit);
  };
  return as_function({compiled.kernel(), call, host});
}

/// `text` has no kernels of its own, and no constants. Its locals are scratch memory, which all graphs share.
nb::object function_of_program(std::string_view text, const std::vector<std::pair<std::string, Launcher*>>& kernels,
                               const TorchFunctions& torch) {
  std::vector<std::pair<std::string, Kernel>> sources;
  std::vector<program::KernelCall> calls;
  for (const auto& [name, kernel] : kernels) {
    sources.emplace_back(name, kernel->signature);
    calls.push_back(kernel->call);
  }
  const Program parsed = program::parse(text, "<torch.compile>", sources);
  std::vector<OutsideFunction> products;
  for (const std::string& name : parsed.state().functions) products.push_back(library_product(name, torch));
  const CompiledProgram compiled(
      std::make_shared<CompiledProgram::State>(parsed, std::move(calls), program::Weights({}), std::move(products)));
  const auto call = [compiled](void* const* arguments, ThreadPool* pool) {
    program::call(compiled, arguments, {.pool = pool, .borrows_memory = true});
  };
  return as_function({parsed.signature(), call, kernels.at(0).second->host});
}

/// `objects` are as for `launch`, but a buffer is its address and how many bytes can be read there. A kernel may
/// declare more than it touches, so those can be fewer than its length.
bench::Inputs copy_arguments(const Kernel& kernel, const nb::list& objects) {
  const std::vector<Parameter>& parameters = kernel.parameters();
  if (objects.size() != parameters.size()) throw UsageError("wrong number of arguments");
  bench::Inputs inputs;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].is_buffer()) continue;
    const nb::object object = objects[i];
    inputs.numbers[parameters[i].name] = parameters[i].type == Type::F64
                                             ? Argument(PyFloat_AsDouble(object.ptr()))
                                             : Argument(std::int64_t{PyLong_AsLongLong(object.ptr())});
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
  }
  const Sizes sizes = kernel.infer_sizes(inputs.numbers);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].is_buffer()) continue;
    const auto [address, readable] = nb::cast<std::pair<std::uintptr_t, std::size_t>>(objects[i]);
    bench::Tensor tensor(parameters[i].type, kernel.shape_of(parameters[i].name, sizes));
    if (address != 0)
      std::memcpy(tensor.data(), std::bit_cast<void*>(address), std::min(readable, tensor.byte_count()));
    inputs.arrays.emplace(parameters[i].name, std::move(tensor));
  }
  return inputs;
}

TuneResult tune_on(Host& host, const Kernel& kernel, const nb::list& objects, const Options& options, double budget) {
  return tune_interruptibly(kernel, copy_arguments(kernel, objects).arguments(), options, budget, host.pool(),
                            runtime::kNoScratchLimit);
}

}  // namespace

void bind_host(nb::module_& module) {
  const nb::class_<Launcher> launcher(module, "Launcher");
  nb::class_<Profiler>(module, "Profiler").def(nb::init<nb::dict, nb::str, std::uintptr_t, std::uintptr_t>());
  nb::class_<Host>(module, "Host")
      .def(nb::init<std::uintptr_t, std::uintptr_t, std::uintptr_t, int, const Profiler&>(), nb::arg("data_pointer"),
           nb::arg("thread_count"), nb::arg("parallel_for"), nb::arg("wanted_threads"), nb::arg("profiler"))
      .def("function_of", &function_of)
      .def("tune", &tune_on);
  module.def("function_of_program", &function_of_program);
}

}  // namespace lanewise::python
