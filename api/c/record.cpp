// Tuning records from C. The search itself is in tune/c_interface.cpp.

#include "api/c/handles.h"

using namespace lanewise;
using namespace lanewise::api::c;

lw_status lw_record_from_json(const char* json, const char* file_name, lw_record** record) {
  return returning(
      record, [&] { return new lw_record{TuningRecord::from_json(text_of(json, "json"), file_name_of(file_name))}; });
}

lw_status lw_record_to_json(const lw_record* record, lw_text** json) {
  return returning(json, [&] { return new lw_text{required(record, "record").record.to_json()}; });
}

lw_status lw_record_merge(const lw_record* older, const lw_record* newer, lw_record** merged) {
  return returning(
      merged, [&] { return new lw_record{required(older, "older").record.merged(required(newer, "newer").record)}; });
}

void lw_record_free(lw_record* record) { delete record; }

lw_status lw_is_tuned(const lw_kernel* kernel, const lw_options* options, int* answer) {
  return returning(answer, [&] { return is_tuned(kernel_of(kernel), options_of(options)); });
}
