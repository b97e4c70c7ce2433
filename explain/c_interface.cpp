// The reports, from C.

#include "api/c/handles.h"

using namespace lanewise;
using namespace lanewise::api::c;

lw_status lw_explain(lw_kernel* const* kernels, size_t count, lw_report report, const lw_options* options,
                     lw_text** text) {
  return returning(text, [&] {
    const std::vector<Kernel> all = kernels_of(kernels, count);
    switch (report) {
      case LW_REPORT_TEXT: return new lw_text{explain(all, options_of(options))};
      case LW_REPORT_JSON: return new lw_text{explain_json(all, options_of(options))};
      case LW_REPORT_HTML: return new lw_text{explain_html(all, options_of(options))};
      default: refuse_choice("report", report);
    }
  });
}
