// Parsing and inspecting kernels from C.

#include <lanewise/builder.hpp>
#include "api/c/handles.h"
#include "jit/fork_guard.h"

using namespace lanewise;
using namespace lanewise::api::c;

static_assert(LW_F8E5M2 == static_cast<int>(Type::F8E5M2) &&
                  LW_PARAMETER_INOUT == static_cast<int>(ParameterKind::InOut),
              "C and C++ list these in one order");

namespace {

std::vector<Kernel> parse_text(const char* source, const char* file_name) {
  return parse(text_of(source, "source"), file_name_of(file_name));
}

/// A copy in which each name has a zero after it.
class Names {
 public:
  explicit Names(const std::vector<std::string_view>& names) : names_(names.begin(), names.end()) {
    for (const std::string& name : names_) pointers_.push_back(name.c_str());
  }

  const std::vector<const char*>& pointers() const { return pointers_; }

 private:
  std::vector<std::string> names_;
  std::vector<const char*> pointers_;
};

/// Never destroyed, so that the names last for ever.
template <std::vector<std::string_view> (*List)()>
const std::vector<const char*>& lasting() {
  const jit::ForkGuard guard;
  static const auto* const names = new Names(List());
  return names->pointers();
}

std::vector<std::string_view> type_names() {
  std::vector<std::string_view> names;
  for (lw_type type = LW_BOOL; type <= LW_F8E5M2; ++type) names.push_back(name_of(type_of(type)));
  return names;
}

}  // namespace

// It views a string literal, which has a zero after it.
const char* lw_version() { return version().data(); }  // NOLINT(bugprone-suspicious-stringview-data-usage)

lw_status lw_text_view(const lw_text* text, const char** data, size_t* size) {
  return returning(data, size, [&] {
    const std::string& bytes = required(text, "text").bytes;
    return std::pair(bytes.c_str(), bytes.size());
  });
}

void lw_text_free(lw_text* text) { delete text; }

lw_status lw_type_info(lw_type type, const char** name, size_t* size) {
  return returning(name, size, [&] {
    const int bytes = size_of(type_of(type));
    return std::pair(lasting<type_names>()[type], bytes);
  });
}

lw_status lw_parse(const char* source, const char* file_name, lw_kernel** kernel) {
  return returning(kernel, [&] {
    const std::vector<Kernel> all = parse_text(source, file_name);
    if (all.size() > 1) throw BadCall("the text has " + std::to_string(all.size()) + " kernels; use lw_parse_all");
    return new lw_kernel{all.front()};
  });
}

lw_status lw_parse_all(lw_kernel** kernels, size_t capacity, const char* source, const char* file_name, size_t* count) {
  return returning(count, [&] {
    std::vector<std::unique_ptr<lw_kernel>> handles;
    for (const Kernel& kernel : parse_text(source, file_name)) {
      handles.push_back(std::make_unique<lw_kernel>(lw_kernel{kernel}));
    }
    if (wants_elements(kernels, capacity, handles.size())) {
      std::ranges::transform(handles, kernels, [](auto& handle) { return handle.release(); });
    }
    return handles.size();
  });
}

void lw_kernel_free(lw_kernel* kernel) { delete kernel; }

lw_status lw_kernel_name(const lw_kernel* kernel, const char** name) {
  return returning(name, [&] { return kernel_of(kernel).name().c_str(); });
}

lw_status lw_kernel_parameters(lw_parameter* parameters, size_t capacity, const lw_kernel* kernel, size_t* count) {
  return filling(parameters, capacity, count, [&] {
    std::vector<lw_parameter> all;
    for (const Parameter& each : kernel_of(kernel).parameters()) {
      all.push_back({each.name.c_str(), static_cast<lw_parameter_kind>(each.kind), static_cast<lw_type>(each.type)});
    }
    return all;
  });
}

lw_status lw_kernel_text(const lw_kernel* kernel, lw_text** text) {
  return returning(text, [&] { return new lw_text{to_text(kernel_of(kernel))}; });
}

lw_status lw_kernel_with_schedule(const lw_kernel* kernel, const char* schedule, const char* file_name,
                                  lw_kernel** scheduled) {
  return returning(scheduled, [&] {
    const char* name = file_name != nullptr ? file_name : "<schedule>";
    return new lw_kernel{kernel_of(kernel).with_schedule(text_of(schedule, "schedule"), name)};
  });
}

lw_status lw_kernel_split_constants(const lw_kernel* kernel, const char* const* constants, size_t count,
                                    const lw_options* options, lw_kernel** prepare, lw_kernel** run) {
  return returning(prepare, run, [&] {
    std::vector<std::string> names;
    if (count > 0 && constants == nullptr) refuse_null("constants");
    for (const char* name : std::span(constants, count)) names.emplace_back(text_of(name, "a constant's name"));
    const ConstantSplit split = split_constants(kernel_of(kernel), names, options_of(options));
    auto first = std::make_unique<lw_kernel>(lw_kernel{split.prepare});
    auto* second = new lw_kernel{split.run};
    return std::pair(first.release(), second);
  });
}

lw_status lw_kernel_infer_size(const lw_kernel* kernel, const char* name, const lw_arguments* arguments,
                               int64_t* size) {
  return returning(size, [&] {
    const Sizes sizes = kernel_of(kernel).infer_sizes(arguments_of(arguments));
    if (const auto found = sizes.find(text_of(name, "name")); found != sizes.end()) return found->second;
    throw UsageError("kernel '" + kernel->kernel.name() + "': no size '" + name + "' follows from the arguments");
  });
}

lw_status lw_kernel_shape(int64_t* shape, size_t capacity, const lw_kernel* kernel, const char* name,
                          const lw_arguments* arguments, size_t* rank) {
  return filling(shape, capacity, rank, [&] {
    const Sizes sizes = kernel_of(kernel).infer_sizes(arguments_of(arguments));
    return kernel->kernel.shape_of(text_of(name, "name"), sizes);
  });
}

lw_status lw_optimization_names(const char** names, size_t capacity, size_t* count) {
  return filling(names, capacity, count, lasting<optimization_names>);
}

lw_status lw_pass_names(const char** names, size_t capacity, size_t* count) {
  return filling(names, capacity, count, lasting<pass_names>);
}
