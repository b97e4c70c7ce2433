// Options, arguments, compiling and running from C.

#include "api/c/handles.h"
#include "api/recipe.h"

using namespace lanewise;
using namespace lanewise::api::c;

static_assert(LW_TARGET_NEON == static_cast<int>(Target::Neon) &&
                  LW_VECTORIZE_NEVER == static_cast<int>(Vectorize::Never) &&
                  LW_BOUNDS_TRUSTED == static_cast<int>(Bounds::Trusted),
              "C and C++ list these in one order");

struct lw_compiled {  // NOLINT(readability-identifier-naming)
  CompiledKernel compiled;
  /// The positions of the sizes and scalars among the parameters.
  std::vector<std::size_t> numbers;
  bool has_parameters;
};

namespace {

/// Changes a copy first, so that a wrong value is refused where it is given and leaves no trace.
template <class Change>
lw_status change(lw_options* options, Change apply,
                 const std::source_location& function = std::source_location::current()) {
  return guarded(
      [&] {
        Options changed = required(options, "options").options;
        apply(changed);
        api::resolve(changed);
        options->options = std::move(changed);
      },
      function);
}

void set(lw_arguments* arguments, const char* name, Argument argument) {
  required(arguments, "arguments").arguments.insert_or_assign(text_of(name, "name"), std::move(argument));
}

}  // namespace

lw_status lw_options_create(lw_options** options) {
  return returning(options, [] { return new lw_options; });
}

void lw_options_free(lw_options* options) { delete options; }

lw_status lw_options_set_target(lw_options* options, lw_target target) {
  return change(options, [&](Options& all) { all.target = choice(target, Target::Neon, "target"); });
}

lw_status lw_options_set_threads(lw_options* options, int threads) {
  return change(options, [&](Options& all) { all.threads = threads; });
}

lw_status lw_options_set_vectorize(lw_options* options, lw_vectorize vectorize) {
  return change(options, [&](Options& all) { all.vectorize = choice(vectorize, Vectorize::Never, "vectorize mode"); });
}

lw_status lw_options_set_non_contiguous_limit(lw_options* options, int limit) {
  return change(options, [&](Options& all) { all.non_contiguous_limit = limit; });
}

lw_status lw_options_set_non_contiguous_share(lw_options* options, double share) {
  return change(options, [&](Options& all) { all.non_contiguous_share = share; });
}

lw_status lw_options_set_bounds(lw_options* options, lw_bounds bounds) {
  return change(options, [&](Options& all) { all.bounds = choice(bounds, Bounds::Trusted, "bounds mode"); });
}

lw_status lw_options_set_deterministic(lw_options* options, int deterministic) {
  return change(options, [&](Options& all) { all.deterministic = deterministic != 0; });
}

lw_status lw_options_set_contract(lw_options* options, int contract) {
  return change(options, [&](Options& all) { all.contract = contract != 0; });
}

lw_status lw_options_set_cache(lw_options* options, int cache) {
  return change(options, [&](Options& all) { all.cache = cache != 0; });
}

lw_status lw_options_disable(lw_options* options, const char* optimization) {
  return change(options, [&](Options& all) { all.disable.emplace_back(text_of(optimization, "optimization")); });
}

lw_status lw_options_set_plan(lw_options* options, const lw_record* record) {
  return change(options, [&](Options& all) { all.plan = required(record, "record").record; });
}

lw_status lw_can_run(lw_target target, int* answer) {
  return returning(answer, [&] { return can_run(choice(target, Target::Neon, "target")); });
}

lw_status lw_arguments_create(lw_arguments** arguments) {
  return returning(arguments, [] { return new lw_arguments; });
}

void lw_arguments_free(lw_arguments* arguments) { delete arguments; }

lw_status lw_arguments_set_array(lw_arguments* arguments, const char* name, const lw_array* array) {
  return guarded([&] {
    const lw_array& view = required(array, "array");
    const std::span shape = array_of(view.shape, view.rank, "the array's shape");
    set(arguments, name, Array{view.data, type_of(view.type), {shape.begin(), shape.end()}, view.read_only == 0});
  });
}

lw_status lw_arguments_set_bool(lw_arguments* arguments, const char* name, int truth) {
  return guarded([&] { set(arguments, name, truth != 0); });
}

lw_status lw_arguments_set_int(lw_arguments* arguments, const char* name, int64_t number) {
  return guarded([&] { set(arguments, name, number); });
}

lw_status lw_arguments_set_uint(lw_arguments* arguments, const char* name, uint64_t number) {
  return guarded([&] { set(arguments, name, number); });
}

lw_status lw_arguments_set_float(lw_arguments* arguments, const char* name, double number) {
  return guarded([&] { set(arguments, name, number); });
}

lw_status lw_compile(const lw_kernel* kernel, const lw_options* options, lw_compiled** compiled) {
  return returning(compiled, [&] {
    const std::vector<Parameter>& parameters = kernel_of(kernel).parameters();
    std::vector<std::size_t> numbers;
    for (std::size_t position = 0; position < parameters.size(); ++position) {
      if (!parameters[position].is_buffer()) numbers.push_back(position);
    }
    return new lw_compiled{compile(kernel->kernel, options_of(options)), std::move(numbers), !parameters.empty()};
  });
}

void lw_compiled_free(lw_compiled* compiled) { delete compiled; }

lw_status lw_compiled_kernel(const lw_compiled* compiled, lw_kernel** kernel) {
  return returning(kernel, [&] { return new lw_kernel{required(compiled, "compiled").compiled.kernel()}; });
}

lw_status lw_compiled_from_cache(const lw_compiled* compiled, int* answer) {
  return returning(answer, [&] { return required(compiled, "compiled").compiled.from_cache(); });
}

lw_status lw_run(const lw_arguments* arguments, const lw_compiled* compiled, const lw_thread_pool* pool) {
  return guarded([&] { required(compiled, "compiled").compiled.run(arguments_of(arguments), HostPool(pool).get()); });
}

lw_status lw_call(void* const* arguments, const lw_compiled* compiled, const lw_thread_pool* pool) {
  return guarded([&] {
    if (required(compiled, "compiled").has_parameters && arguments == nullptr) refuse_null("arguments");
    for (const std::size_t position : compiled->numbers) {
      if (arguments[position] == nullptr) refuse_null("arguments[" + std::to_string(position) + "]");
    }
    compiled->compiled.call(arguments, HostPool(pool).get());
  });
}
