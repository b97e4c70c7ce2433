// Compiles a kernel and runs it, in C99.

#include <lanewise.h>
#include <stdio.h>

#define COUNT 1001

int main(void) {
  const char* source = "kernel scale(size n, in x: f32[n], out y: f32[n]) { for i < n { y[i] = x[i] * 3 } }";
  int64_t count = COUNT;
  float x[COUNT], y[COUNT] = {0};
  for (int i = 0; i < COUNT; ++i) x[i] = (float)i;

  lw_kernel* kernel = NULL;
  lw_compiled* compiled = NULL;
  void* arguments[] = {&count, x, y};
  if (lw_parse(source, NULL, &kernel) != LW_OK || lw_compile(kernel, NULL, &compiled) != LW_OK ||
      lw_call(arguments, compiled, NULL) != LW_OK) {
    fprintf(stderr, "%s\n", lw_last_error());
    return 1;
  }
  lw_compiled_free(compiled);
  lw_kernel_free(kernel);

  for (int i = 0; i < COUNT; ++i) {
    if (y[i] != 3 * x[i]) {
      fprintf(stderr, "y[%d] is %g\n", i, y[i]);
      return 1;
    }
  }
  return 0;
}
