// Builds a kernel from C99, prints it, compiles it and runs it.

#include <lanewise.h>
#include <stdio.h>
#include <stdlib.h>

static void must(lw_status status) {
  if (status == LW_OK) return;
  fprintf(stderr, "%s\n", lw_last_error());
  exit(1);
}

static lw_kernel* build_dot_product(void) {
  lw_builder* b;
  lw_value zero, one, n, i, x_i, y_i, product, total;
  lw_buffer x, y, result;
  lw_kernel* kernel;

  must(lw_builder_create("dot_product", &b));
  must(lw_build_int(b, 0, &zero));
  must(lw_build_int(b, 1, &one));
  must(lw_build_size(b, "n", &n));
  must(lw_build_buffer(b, "x", LW_PARAMETER_IN, LW_F32, &n, 1, &x));
  must(lw_build_buffer(b, "y", LW_PARAMETER_IN, LW_F32, &n, 1, &y));
  must(lw_build_buffer(b, "result", LW_PARAMETER_OUT, LW_F32, &one, 1, &result));

  must(lw_build_begin_loop(b, "i", zero, n, &i));
  must(lw_build_load(b, x, &i, 1, &x_i));
  must(lw_build_load(b, y, &i, 1, &y_i));
  must(lw_build_binary(b, "*", x_i, y_i, &product));
  must(lw_build_reduce(&total, 1, b, LW_REDUCE_SUM, &product, 1));
  must(lw_build_end_loop(b));
  must(lw_build_store(b, result, &zero, 1, total));

  must(lw_builder_finish(b, &kernel));
  lw_builder_free(b);
  return kernel;
}

static void print_kernel(const lw_kernel* kernel) {
  lw_text* text;
  const char* data;
  size_t size;
  must(lw_kernel_text(kernel, &text));
  must(lw_text_view(text, &data, &size));
  fwrite(data, 1, size, stdout);
  lw_text_free(text);
}

int main(void) {
  int64_t n = 4;
  float x[] = {1, 2, 3, 4}, y[] = {5, 6, 7, 8}, result = 0;
  void* arguments[] = {&n, x, y, &result};

  lw_kernel* kernel = build_dot_product();
  lw_compiled* compiled;
  print_kernel(kernel);
  must(lw_compile(kernel, NULL, &compiled));
  must(lw_call(arguments, compiled, NULL));
  printf("x . y = %g\n", result);

  lw_compiled_free(compiled);
  lw_kernel_free(kernel);
  return 0;
}
