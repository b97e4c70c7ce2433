// A program's object is its kernels, tables that describe it, and the runtime that follows them. A stamp after the
// ELF file, which linkers ignore, tells `load_program` whether it may run these kernels in place of compiling.

#include <fmt/format.h>

#include <algorithm>

#include "aot/standalone.h"
#include "api/errors.h"
#include "api/kernel.h"
#include "api/targets.h"
#include "codegen/cpp_text.h"
#include "jit/cpu.h"
#include "jit/debugging.h"
#include "jit/loader.h"
#include "program/standalone.h"
#include "program/standalone_runtime.h"
#include "runtime/invoke.h"
#include "runtime/threads.h"

namespace lanewise::program {
namespace {

/// Each table ends in a spare entry, since C++ has no empty array.
constexpr std::string_view kTables = R"(
namespace lanewise::standalone {{
struct BufferRow {{
  const char* name;
  int position, type, element_bytes, rank, first_extent;
  bool is_written;
}};
constexpr const char* kName = {name};
constexpr int kParameterCount = {parameter_count}, kBufferCount = {buffer_count}, kNumberCount = {number_count};
constexpr int kLocalCount = {local_count}, kStepCount = {step_count}, kMostArguments = {most_arguments};
constexpr int kTypeCount = {type_count};
constexpr const char* kTypeNames[] = {{{type_names}}};
constexpr char kHeader[] = {header};
constexpr unsigned long kWeightBytes = {weight_bytes};
constexpr long kWeightOffsets[] = {{{weight_offsets}0}};
constexpr BufferRow kBuffers[] = {{{buffers}{{}}}};
constexpr int kExtents[] = {{{extents}0}};
constexpr int kPlan[] = {{{plan}0}};
constexpr int kSteps[] = {{{steps}0}};
constexpr Versions kNumbers = {numbers};
constexpr Versions kKernels[] = {{{kernels}{{}}}};
}}
)";

constexpr std::string_view kEntryPoints = R"(
namespace lanewise::standalone {{
extern "C" LANEWISE_ANY_CPU Outcome {prefix}_open(const char* weights, unsigned long bytes, Opened** result, Error* error) {{
  return open_program(weights, bytes, result, error);
}}
extern "C" LANEWISE_ANY_CPU void {prefix}_close(Opened* program) {{ close_program(program); }}
extern "C" Outcome {prefix}_run({parameters}Opened* program, const Pool* pool, Error* error) {{
  void* parameters[] = {{{arguments}nullptr}};
  return run_program(parameters, program, pool, error);
}}
extern "C" vec::Entry {prefix}_kernel(long position, bool general) {{
  return general ? kKernels[position].general : kKernels[position].usual;
}}
}}
)";

using KernelOf = vec::Entry (*)(long position, bool general);

/// Adds the kernel's functions to `cpp`, and gives its `Versions`.
std::string define(const Kernel& kernel, const api::Recipe& recipe, const std::string& stem, std::string& cpp) {
  const auto [text, usual, general] = aot::versions_of(kernel, recipe, stem);
  cpp += text;
  return fmt::format("{{{}, vec::{}, {}}}", codegen::quoted(kernel.name()).text, usual,
                     general.empty() ? "nullptr" : "vec::" + general);
}

std::string entries(const auto& numbers) {
  std::string text;
  for (const auto number : numbers) text += fmt::format("{},", number);
  return text;
}

std::string bytes_literal(std::string_view bytes) {
  std::string text = "\"";
  for (const unsigned char byte : bytes) text += fmt::format("\\{:03o}", byte);
  return text + "\"";
}

std::string plan_rows(std::span<const Local> plan) {
  std::string rows;
  for (const Local& local : plan) {
    rows += entries(std::array{local.position, local.bytes, local.rests_on.size()});
    for (const std::size_t below : local.rests_on) rows += entries(std::array{plan[below].position, plan[below].bytes});
  }
  return rows;
}

std::string step_rows(std::span<const Step> steps) {
  std::string rows;
  for (const Step& step : steps) {
    rows += entries(std::array{step.callee, step.arguments.size()});
    for (const auto& [kind, position] : step.arguments)
      rows += entries(std::array{static_cast<std::size_t>(kind), position});
  }
  return rows;
}

std::string kernels_and_tables(const Program::State& program, const WeightsLayout& layout, const api::Recipe& recipe) {
  std::string cpp;
  const std::string numbers = define(program.numbers, recipe, "numbers", cpp);
  std::string kernels;
  std::size_t most_arguments = 0;
  for (std::size_t at = 0; at < program.kernels.size(); ++at) {
    kernels += define(program.kernels[at], recipe, fmt::format("{}_{}", at, program.kernels[at].name()), cpp) + ",";
    most_arguments = std::max(most_arguments, program.kernels[at].parameters().size());
  }

  const std::vector<Parameter>& parameters = program.signature.parameters();
  std::string buffers;
  std::vector<std::size_t> extents;
  for (std::size_t at = 0; at < parameters.size(); ++at) {
    const Parameter& parameter = parameters[at];
    if (!parameter.is_buffer()) continue;
    buffers += fmt::format("{{{}, {}, {}, {}, {}, {}, {}}},", codegen::quoted(parameter.name).text, at,
                           static_cast<int>(parameter.type), size_of(parameter.type), program.extents[at].size(),
                           extents.size(), parameter.is_written());
    extents.insert(extents.end(), program.extents[at].begin(), program.extents[at].end());
  }
  constexpr int kTypeCount = static_cast<int>(Type::F8E5M2) + 1;
  std::string type_names;
  for (int type = 0; type < kTypeCount; ++type) type_names += fmt::format("\"{}\",", name_of(static_cast<Type>(type)));

  using fmt::arg;
  return cpp + fmt::format(kTables, arg("name", codegen::quoted(program.signature.name()).text),
                           arg("parameter_count", parameters.size()),
                           arg("buffer_count", std::ranges::count_if(parameters, &Parameter::is_buffer)),
                           arg("number_count", program.number_count), arg("local_count", program.locals.size()),
                           arg("step_count", program.steps.size()), arg("most_arguments", most_arguments),
                           arg("type_count", kTypeCount), arg("type_names", type_names),
                           arg("header", bytes_literal(layout.header)), arg("weight_bytes", layout.bytes),
                           arg("weight_offsets", entries(layout.offsets)), arg("buffers", buffers),
                           arg("extents", entries(extents)), arg("plan", plan_rows(program.locals)),
                           arg("steps", step_rows(program.steps)), arg("numbers", numbers), arg("kernels", kernels));
}

std::string entry_points(const Program& program) {
  const std::vector<Parameter>& all = program.signature().parameters();
  std::string parameters;
  for (const std::size_t at : c_order(program)) parameters += fmt::format("{} p{}, ", aot::passed_type(all[at]), at);
  std::string arguments;
  for (std::size_t at = 0; at < all.size(); ++at)
    arguments += fmt::format("{}p{}, ", all[at].is_buffer() ? "" : "&", at);
  return fmt::format(kEntryPoints, fmt::arg("prefix", prefix_of(program)), fmt::arg("parameters", parameters),
                     fmt::arg("arguments", arguments));
}

/// Whether the CPU's dot-product instructions, which no object has, might serve one of the kernels.
bool misses_instructions(const Program& program, const heuristics::Settings& settings) {
  const auto is_served = [&](const Parameter& parameter) {
    const Type type = parameter.type;
    return type == Type::BF16 ? settings.dots_bf16 : settings.dots_bytes && (type == Type::I8 || type == Type::U8);
  };
  return std::ranges::any_of(program.kernels(),
                             [&](const Kernel& kernel) { return std::ranges::any_of(kernel.parameters(), is_served); });
}

std::string stamp(std::string_view code, const Program& program, const Options& options) {
  const api::Recipe recipe = api::resolve(options);
  Digest digest;
  digest.add(version());
  digest.add(options.target == Target::Native ? jit::host_cpu().name : "generic");
  digest.add(api::cache_key(recipe));
  for (const Kernel& kernel : program.kernels()) digest.add(api::cache_key(api::for_kernel(recipe, kernel)));
  digest.add(program.text());
  digest.add(code);
  return digest.text();
}

}  // namespace

std::string c_object(const Program& program, const WeightsLayout& layout, const Options& options) {
  const Options own = options_for(program, options);
  const std::string code = aot::object_of(own, [&](const api::Recipe& recipe) {
    return kernels_and_tables(program.state(), layout, recipe).append(kStandaloneRuntime) + entry_points(program);
  });
  return code + stamp(code, program, own);
}

std::optional<std::vector<KernelCall>> kernels_in(std::string_view object, const Program& program,
                                                  const Options& options) {
  const Options own = options_for(program, options);
  const api::Recipe recipe = api::resolve(own);
  api::require_runnable(recipe.machine.isa);
  const std::string_view code = object.substr(0, object.size() - std::min(object.size(), Digest().text().size()));
  if (!options.cache || jit::is_debugging() || misses_instructions(program, recipe.settings) ||
      !object.ends_with(stamp(code, program, own)))
    return std::nullopt;

  const jit::LoadedCode loaded = api::with_public_errors(
      [&] { return jit::LoadedCode(code, program.signature().name(), prefix_of(program) + "_kernel"); });
  const auto kernel_of = reinterpret_cast<KernelOf>(loaded.address());
  ThreadPool* const own_pool = &runtime::built_in_pool(recipe.threads);
  std::vector<KernelCall> calls;
  for (const Kernel& kernel : program.kernels()) {
    const long position = std::ssize(calls);
    const std::array versions = {kernel_of(position, false), kernel_of(position, true)};
    calls.emplace_back([loaded, versions, own_pool, name = kernel.name()](void* const* arguments, ThreadPool* pool) {
      for (const vec::Entry entry : versions) {
        if (runtime::invoke(entry, arguments, pool != nullptr ? *pool : *own_pool, name, runtime::kNoScratchLimit))
          return;
      }
    });
  }
  return calls;
}

}  // namespace lanewise::program
