#include "python/native/library_product.h"

#include <array>
#include <bit>

#include "python/native/profiler.h"

namespace lanewise::python {
namespace {

// Those that return a number give 0 for success.
using Wrap = std::int32_t (*)(void* data, std::int64_t rank, const std::int64_t* sizes, const std::int64_t* strides,
                              std::int64_t offset, std::int32_t type, std::int32_t device, std::int32_t device_index,
                              void** tensor);
using Release = std::int32_t (*)(void* tensor);
using LastError = const char* (*)();
using Plain = std::int32_t (*)(void* result, void* left, void* right);
using Biased = std::int32_t (*)(void* result, void* bias, void* left, void* right, double beta, double alpha);

using Tensor = std::unique_ptr<void, Release>;

/// Takes the next of an outside call's arguments.
template <class Number>
Number next_number(void* const*& next) {
  return *static_cast<const Number*>(*next++);
}

class LibraryProduct {
 public:
  LibraryProduct(const std::string& name, const TorchFunctions& functions)
      : event_name_("aten::" + name),
        has_bias_(name.find("add") != std::string::npos),
        product_(functions.at("aoti_torch_cpu_" + name + "_out")),
        wrap_(std::bit_cast<Wrap>(functions.at("aoti_torch_create_tensor_from_blob"))),
        release_(std::bit_cast<Release>(functions.at("aoti_torch_delete_tensor_object"))),
        last_error_(std::bit_cast<LastError>(functions.at("torch_exception_get_what_without_backtrace"))) {}

  void operator()(std::span<void* const> arguments) const {
    const Profiler::Event event(event_name_.c_str());
    void* const* next = arguments.data();
    const Tensor result = next_tensor(next);
    const Tensor first = next_tensor(next);
    const Tensor second = next_tensor(next);
    if (!has_bias_) return require(std::bit_cast<Plain>(product_)(result.get(), first.get(), second.get()));
    const Tensor third = next_tensor(next);
    const auto beta = next_number<double>(next);
    const auto alpha = next_number<double>(next);
    require(std::bit_cast<Biased>(product_)(result.get(), first.get(), second.get(), third.get(), beta, alpha));
  }

 private:
  Tensor next_tensor(void* const*& next) const {
    constexpr std::int32_t kCpu = 0;
    void* const data = *next++;
    const auto type = static_cast<std::int32_t>(next_number<std::int64_t>(next));
    const auto offset = next_number<std::int64_t>(next);
    const auto rank = next_number<std::int64_t>(next);
    std::array<std::int64_t, 6> axes{};
    for (std::int64_t at = 0; at < 2 * rank; ++at) axes.at(at) = next_number<std::int64_t>(next);
    void* tensor = nullptr;
    require(wrap_(data, rank, axes.data(), axes.data() + rank, offset, type, kCpu, -1, &tensor));
    return {tensor, release_};
  }

  void require(std::int32_t status) const {
    if (status != 0) throw RunError(event_name_ + ": " + last_error_());
  }

  std::string event_name_;
  bool has_bias_;
  std::uintptr_t product_;
  Wrap wrap_;
  Release release_;
  LastError last_error_;
};

}  // namespace

OutsideFunction library_product(const std::string& name, const TorchFunctions& functions) {
  return LibraryProduct(name, functions);
}

}  // namespace lanewise::python
