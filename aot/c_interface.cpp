// A kernel's code, from C.

#include "api/c/handles.h"

using namespace lanewise;
using namespace lanewise::api::c;

static_assert(LW_FORMAT_SCHEDULE == static_cast<int>(Format::Schedule), "C and C++ list these in one order");

lw_status lw_emit(lw_kernel* const* kernels, size_t count, lw_format format, const lw_options* options,
                  lw_text** text) {
  return returning(text, [&] {
    const Format stage = choice(format, Format::Schedule, "format");
    return new lw_text{emit(kernels_of(kernels, count), stage, options_of(options))};
  });
}

lw_status lw_emit_ir_after(lw_kernel* const* kernels, size_t count, const char* pass, const lw_options* options,
                           lw_text** text) {
  return returning(text, [&] {
    return new lw_text{emit_ir_after(kernels_of(kernels, count), text_of(pass, "pass"), options_of(options))};
  });
}
