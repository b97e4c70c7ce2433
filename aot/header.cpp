#include <fmt/core.h>

#include "aot/standalone.h"
#include "api/kernel.h"
#include "api/shapes.h"
#include "codegen/cpp_text.h"

namespace lanewise::aot {
namespace {

constexpr std::string_view kAboutKernels = R"(// Kernels compiled ahead of time by lanewise. Link their object, and -lm.
//
// A function takes the buffers that its kernel writes, then the kernel's other parameters, then a pool and an error.
// Buffers are dense and row-major, and a written one overlaps no other. Any thread may call at any time.
// The parameters' names are in comments, where no macro or keyword can disturb them.
)";

/// Its types mirror those of lanewise.h and vec/standalone/entry.h.
constexpr std::string_view kOpening = R"(
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The guards let this header be included beside others like it, and beside lanewise.h.

#ifndef LW_STATUS_DEFINED
#define LW_STATUS_DEFINED
typedef int32_t lw_status;
enum {
  LW_OK = 0,
  LW_RUN_ERROR = 1,      // A size, an index, a division or a check failed. The written buffers are unspecified.
  LW_OUT_OF_MEMORY = 2,  // Scratch memory was refused. The written buffers are unspecified.
  LW_USAGE_ERROR = 3,    // The pool is not valid. Nothing ran.
  LW_SOURCE_ERROR = 4,
  LW_INTERNAL_ERROR = 5,
  LW_UNSUPPORTED_CPU = 6,  // This CPU lacks instructions of the object's target. Nothing ran.
};
#endif

#ifndef LW_THREAD_POOL_DEFINED
#define LW_THREAD_POOL_DEFINED
// Runs the iterations begin <= i < end.
typedef void (*lw_task)(void* context, int64_t begin, int64_t end);
// The caller's threads. Without a pool, a kernel runs on the calling thread.
typedef struct lw_thread_pool {
  int threads;
  // Covers the range exactly once with calls of task, of about grain iterations or more each, and returns when all
  // have ended.
  void (*parallel_for)(void* user, int64_t begin, int64_t end, int64_t grain, lw_task task, void* context);
  void* user;
} lw_thread_pool;
#endif

#ifndef LW_AOT_ERROR_DEFINED
#define LW_AOT_ERROR_DEFINED
// Written only when a call fails.
typedef struct lw_aot_error {
  char message[512];
} lw_aot_error;
#endif
)";

constexpr std::string_view kClosing = R"(
#ifdef __cplusplus
}
#endif
)";

std::string prototype(const Signature& signature) {
  struct Row {
    std::string type;
    std::string comment;
  };
  std::vector<Row> rows;
  rows.reserve(signature.order.size() + 2);
  for (const std::size_t position : signature.order) {
    rows.push_back({c_type(signature.kernel.parameters()[position]) + ",", declaration_of(signature.kernel, position)});
  }
  rows.push_back({"const lw_thread_pool*,", "or null"});
  rows.push_back({"lw_aot_error*);", "or null"});

  std::string text =
      fmt::format("\n// kernel {}\nlw_status {}(\n", codegen::commented(signature.kernel.name()), signature.function);
  for (const auto& [type, comment] : rows) text += fmt::format("    {:<23} // {}\n", type, codegen::commented(comment));
  return text;
}

}  // namespace

std::string declaration_of(const Kernel& kernel, std::size_t position) {
  const Parameter& parameter = kernel.parameters()[position];
  if (parameter.kind == ParameterKind::Size) return "size " + parameter.name;
  if (!parameter.is_buffer()) return fmt::format("{}: {}", parameter.name, name_of(parameter.type));
  const char* kind = parameter.kind == ParameterKind::In    ? "in"
                     : parameter.kind == ParameterKind::Out ? "out"
                                                            : "inout";
  return fmt::format("{} {}: {}", kind, parameter.name, api::describe(*kernel.state().ir.params[position].buffer));
}

std::string header_of(std::string_view about, std::string_view declarations) {
  return fmt::format("{}{}{}{}", about, kOpening, declarations, kClosing);
}

std::string c_header(std::span<const Signature> signatures) {
  std::string text;
  for (const Signature& signature : signatures) text += prototype(signature);
  return header_of(kAboutKernels, text);
}

}  // namespace lanewise::aot
