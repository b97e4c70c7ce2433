// Calls the encoder of test_export.py: rightly, and then in each wrong way. It prints a line for each.

#include <stdio.h>

#include "program.h"

static lw_aot_error error;

static void report(lw_status status) { printf("%d %s\n", status, status == LW_OK ? "" : error.message); }

int main(int argc, char** argv) {
  static int64_t file[4096];
  FILE* stream = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (stream == NULL) return 1;
  const size_t bytes = fread(file, 1, sizeof file, stream);
  fclose(stream);
  lwp_encoder* encoder = NULL;
  const lw_status opened = lwp_encoder_open(file, bytes, &encoder, &error);
  if (opened != LW_OK) {
    report(opened);
    return 1;
  }

  int64_t tokens[] = {1, 2, 3};
  float factors[] = {1, 0.5F, 2};
  float y[8];
  const int64_t shape[] = {1, 3};
  const int64_t output_shape[] = {1, 8};
  const lw_aot_array ids = {tokens, LW_AOT_I64, shape, 2};
  const lw_aot_array narrow_ids = {tokens, LW_AOT_I32, shape, 2};
  const lw_aot_array weights = {factors, LW_AOT_F32, shape, 2};
  const lw_aot_array output = {y, LW_AOT_F32, output_shape, 2};
  if (lwp_encoder_run(&output, 1, 3, &ids, &weights, encoder, NULL, &error) != LW_OK) return 1;
  for (int i = 0; i < 8; ++i) printf("%.9g%c", y[i], i < 7 ? ' ' : '\n');

  report(lwp_encoder_run(&output, 1, 3, &narrow_ids, &weights, encoder, NULL, &error));
  const int64_t two_rows[] = {2, 1};
  const lw_aot_array two_ids = {tokens, LW_AOT_I64, two_rows, 2};
  const lw_aot_array two_weights = {factors, LW_AOT_F32, two_rows, 2};
  report(lwp_encoder_run(&output, 2, 1, &two_ids, &two_weights, encoder, NULL, &error));
  report(lwp_encoder_run(&output, 1, 65, &ids, &weights, encoder, NULL, &error));
  lwp_encoder_close(encoder);

  report(lwp_encoder_open(file, bytes - 1, &encoder, &error));
  file[10] ^= 1;
  report(lwp_encoder_open(file, bytes, &encoder, &error));
  return 0;
}
