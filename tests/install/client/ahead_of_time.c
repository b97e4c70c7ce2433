// Runs the kernel of scale.loop, which lanewise_add_kernels has compiled.

#include <stddef.h>

#include "scale.h"

#define COUNT 1001

int main(void) {
  float x[COUNT], y[COUNT] = {0};
  for (int i = 0; i < COUNT; ++i) x[i] = (float)i;
  if (lwk_scale(y, COUNT, x, NULL, NULL) != LW_OK) return 1;
  for (int i = 0; i < COUNT; ++i) {
    if (y[i] != 3 * x[i]) return 2;
  }
  return 0;
}
