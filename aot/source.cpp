// The C++ behind the entry points, and what it needs outside the built-in compiler.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "aot/standalone.h"
#include "api/compile.h"
#include "api/errors.h"
#include "api/kernel.h"
#include "codegen/cpp_text.h"
#include "ir/analysis/walk.h"
#include "vec/math/interface.h"

namespace lanewise::aot {
namespace {

/// One kernel's versions. A name that is first declared `static` stays so.
constexpr std::string_view kVersion = R"(namespace lanewise::vec {{
extern "C" {{
static Status {name}(void* const* arguments, Runtime* runtime);
}}
}}  // namespace lanewise::vec

{cpp}
)";

constexpr std::string_view kEither = R"(namespace lanewise::vec {{
extern "C" {{
static Status {name}(void* const* arguments, Runtime* runtime) {{
  const Status status = {first}(arguments, runtime);
  return status == kUnusualSizes ? {second}(arguments, runtime) : status;
}}
}}
}}  // namespace lanewise::vec

)";

constexpr std::string_view kEntryPoint = R"(namespace lanewise::standalone {{
extern "C" LANEWISE_ANY_CPU Outcome {function}({parameters}const Pool* pool, Error* error) {{
  static constexpr Versions kVersions{{{name}, {usual}, {general}}};
  void* const arguments[] = {{{arguments}}};
  return enter(kVersions, arguments, pool, error);
}}
}}  // namespace lanewise::standalone
)";

/// LLVM takes cubic time to merge the stores that fill `arguments`, so a long entry point is left unoptimized.
constexpr std::size_t kMostOptimizedParameters = 64;
constexpr std::string_view kUnoptimized = R"(#ifdef __clang__
#pragma clang optimize off
#endif
{}#ifdef __clang__
#pragma clang optimize on
#endif
)";

std::string entry_point(const Signature& signature, const std::string& usual, const std::string& general) {
  const std::vector<Parameter>& all = signature.kernel.parameters();
  std::string parameters;
  std::vector<std::string> arguments(std::max<std::size_t>(all.size(), 1), "nullptr");
  for (const std::size_t position : signature.order) {
    parameters += fmt::format("{} p{}, ", passed_type(all[position]), position);
    arguments[position] = fmt::format("{}p{}", all[position].is_buffer() ? "" : "&", position);
  }
  const std::string text =
      fmt::format(kEntryPoint, fmt::arg("function", signature.function), fmt::arg("parameters", parameters),
                  fmt::arg("name", codegen::quoted(signature.kernel.name()).text), fmt::arg("usual", "vec::" + usual),
                  fmt::arg("general", general.empty() ? "nullptr" : "vec::" + general),
                  fmt::arg("arguments", fmt::format("{}", fmt::join(arguments, ", "))));
  return all.size() > kMostOptimizedParameters ? fmt::format(kUnoptimized, text) : text;
}

std::string definition(const Signature& signature, const api::Recipe& recipe) {
  const auto [text, usual, general] = versions_of(signature.kernel, recipe, signature.function);
  return text + entry_point(signature, usual, general);
}

std::string definitions(std::span<const Signature> signatures, const api::Recipe& recipe) {
  std::string text;
  for (const Signature& signature : signatures) text += (text.empty() ? "" : "\n") + definition(signature, recipe);
  return text;
}

bool calls_math(const Kernel& kernel) {
#define LANEWISE_NAME(name) #name,
  static constexpr auto kFunctions = std::to_array<std::string_view>(
      {LANEWISE_MATH_UNARY(LANEWISE_NAME) LANEWISE_MATH_BINARY(LANEWISE_NAME) "frexp_exponent", "ldexp", "randn"});
#undef LANEWISE_NAME
  bool found = false;
  ir::for_each_node(kernel.state().ir.body, [&](ir::Expr node) {
    found = found || std::ranges::find(kFunctions, ir::info(node->op).vec_function) != kFunctions.end();
  });
  return found;
}

struct Architecture {
  std::string_view macro;
  std::string_view flag;
};

Architecture architecture_of(const api::Recipe& recipe) {
  switch (recipe.settings.isa) {
    case heuristics::Isa::Sse42: return {"SSE42", "-march=x86-64-v2"};
    case heuristics::Isa::Avx2: return {"AVX2", "-march=x86-64-v3"};
    case heuristics::Isa::Avx512: return {"AVX512", "-march=x86-64-v4 -mprefer-vector-width=512"};
    case heuristics::Isa::Neon: break;
  }
  return {"NEON", "-march=armv8-a"};
}

}  // namespace

std::string passed_type(const Parameter& parameter) {
  if (parameter.is_buffer()) return "void*";
  if (parameter.type == Type::Bool) return "bool";
  const auto type = static_cast<ir::Type>(parameter.type);
  return fmt::format("vec::{}", name_of(is_half(type) ? unsigned_twin(type) : type));
}

Versions versions_of(const Kernel& kernel, const api::Recipe& recipe, const std::string& stem) {
  std::string text;
  const auto add_version = [&](const std::string& name, const api::Recipe& version) {
    const codegen::Generated generated = api::generate(kernel, version, name);
    text += fmt::format(kVersion, fmt::arg("name", name), fmt::arg("cpp", generated.cpp));
    return generated.report;
  };
  const std::string usual = "lanewise_usual_" + stem;
  if (add_version(usual, recipe).assumptions.empty()) return {text, usual, ""};
  const std::vector<api::Recipe> later = api::later_versions(kernel, recipe);
  const std::string general = "lanewise_general_" + stem;
  add_version(general, later.back());
  if (later.size() == 1) return {text, usual, general};
  const std::string unfixed = "lanewise_unfixed_" + stem;
  const std::string either = "lanewise_later_" + stem;
  add_version(unfixed, later.front());
  text += fmt::format(kEither, fmt::arg("name", either), fmt::arg("first", unfixed), fmt::arg("second", general));
  return {text, usual, either};
}

std::string compiler_flags(const api::Recipe& recipe) {
  return fmt::format("-std=c++20 -O2 {} -fwrapv -ffp-contract=off -fno-math-errno -fno-strict-aliasing -Wno-psabi",
                     architecture_of(recipe).flag);
}

std::string for_any_compiler(std::string_view cpp, std::span<const Kernel> kernels, const api::Recipe& recipe) {
  // xsimd takes seconds to parse, so a file that calls no math function goes without.
  const bool needs_math = std::ranges::any_of(kernels, calls_math);
  return fmt::format("#define LANEWISE_PLANNED_FOR_{}\n#include \"vec/standalone/prologue.h\"\n\n{}{}",
                     architecture_of(recipe).macro, cpp, needs_math ? "\n#include \"vec/standalone/math.h\"\n" : "");
}

std::string c_source(std::span<const Signature> signatures, const Options& options) {
  std::vector<Kernel> kernels;
  for (const Signature& signature : signatures) kernels.push_back(signature.kernel);
  const api::Recipe recipe = api::resolve(options);
  return for_any_compiler(definitions(signatures, recipe), kernels, recipe);
}

std::string c_object(std::span<const Signature> signatures, const Options& options) {
  return object_of(options, [&](const api::Recipe& recipe) { return definitions(signatures, recipe); });
}

std::string object_of(const Options& options, const std::function<std::string(const api::Recipe&)>& write_cpp) {
  api::Recipe recipe = api::resolve(options);
  // An object tests only for its level of x86-64, and no level has these instructions.
  recipe.settings.dots_bytes = recipe.settings.dots_bf16 = false;
  const std::string cpp = write_cpp(recipe);
  // A named target gives the same object on every machine.
  const jit::Tuning tuning = options.target == Target::Native ? jit::Tuning::Host : jit::Tuning::Generic;
  return api::with_public_errors([&] { return jit::compile(cpp, recipe.machine, jit::Output::Object, tuning); });
}

}  // namespace lanewise::aot
