#include <fmt/core.h>

#include "aot/standalone.h"
#include "codegen/cpp_text.h"
#include "program/standalone.h"

namespace lanewise::program {
namespace {

constexpr std::string_view kAbout =
    R"(// A program compiled ahead of time by lanewise. Link program.o; one for SSE4.2 also needs -lm.
//
// Open it with the bytes of weights.safetensors, and run it as often as needed, on any number of threads at once.
// Arrays are dense and row-major, and a written one overlaps no other. A wrong type, shape or size, and weights of
// another program, are an LW_USAGE_ERROR.
)";

/// `lw_aot_array` mirrors `Array` in standalone_runtime.h, and the types are in the order of `Type`.
constexpr std::string_view kDeclarations = R"(
#ifndef LW_AOT_ARRAY_DEFINED
#define LW_AOT_ARRAY_DEFINED
enum {{
  LW_AOT_BOOL, LW_AOT_I8, LW_AOT_I16, LW_AOT_I32, LW_AOT_I64, LW_AOT_U8, LW_AOT_U16, LW_AOT_U32, LW_AOT_U64,
  LW_AOT_F16, LW_AOT_BF16, LW_AOT_F32, LW_AOT_F64, LW_AOT_F8E4M3, LW_AOT_F8E5M2
}};
typedef struct lw_aot_array {{
  void* data;
  int32_t type;
  const int64_t* shape;
  size_t rank;
}} lw_aot_array;
#endif

#ifndef {prefix}_DEFINED
#define {prefix}_DEFINED
typedef struct {prefix} {prefix};
#endif

// The weights are not copied, and must last until the program is closed. They are aligned to 8 bytes at least; 64 is
// faster. The error may be null.
lw_status {prefix}_open(const void* weights, size_t bytes, {prefix}** program, lw_aot_error* error);
// Accepts null.
void {prefix}_close({prefix}* program);

lw_status {prefix}_run(
{parameters})";

}  // namespace

std::vector<std::size_t> c_order(const Program& program) {
  return aot::signatures({&program.signature(), 1}).front().order;
}

std::string c_header(const Program& program) {
  const Kernel& signature = program.signature();
  std::string parameters;
  const auto add = [&](const std::string& type, const std::string& comment) {
    parameters += fmt::format("    {:<23} // {}\n", type, codegen::commented(comment));
  };
  for (const std::size_t position : c_order(program)) {
    const Parameter& parameter = signature.parameters()[position];
    add(parameter.is_buffer() ? "const lw_aot_array*," : aot::c_type(parameter) + ",",
        aot::declaration_of(signature, position));
  }
  add(prefix_of(program) + "*,", "open");
  add("const lw_thread_pool*,", "or null");
  add("lw_aot_error*);", "or null");
  return aot::header_of(
      kAbout, fmt::format(kDeclarations, fmt::arg("prefix", prefix_of(program)), fmt::arg("parameters", parameters)));
}

}  // namespace lanewise::program
