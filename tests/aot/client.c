// A C99 program on three objects of the same kernels, which `lanewise_add_kernels` has built for three targets.

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <xmmintrin.h>

#include "client.h"
#include "narrow_client.h"
#include "wide_client.h"

static int failures = 0;
static lw_aot_error error;

static void expect(bool holds, const char* what, int line) {
  if (holds) return;
  printf("line %d: %s is false; the last message was: %s\n", line, what, error.message);
  ++failures;
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define EXPECT_FAILURE(call, status, text) EXPECT((call) == (status) && strcmp(error.message, text) == 0)

static void takes_written_buffers_first(void) {
  const float x[3] = {0, 1, 2};
  float y[3] = {0};
  int8_t counts[3] = {-1, 5, 127};
  EXPECT(lwk_main(y, counts, 3, 2.0F, x, NULL, NULL) == LW_OK);
  EXPECT(y[0] == 2 && fabsf(y[2] - 2 * expf(2)) < 1e-5);
  EXPECT(narrow_main(y, counts, 3, 4.0F, x, NULL, NULL) == LW_OK);
  EXPECT(y[0] == 4 && counts[0] == 1 && counts[1] == 7 && counts[2] == -127);
}

static void passes_every_type(void) {
  const double wanted[13] = {1, -2, 200, -300, 60000, -5, 4e9, -6e12, 0x1p63, 1.5, -2, 0.25, 0.1};
  double y[13] = {0};
  EXPECT(lwk_every_scalar(y, true, -2, 200, -300, 60000, -5, 4000000000U, -6000000000000, UINT64_C(1) << 63, 0x3E00,
                          0xC000, 0.25F, 0.1, NULL, &error) == LW_OK);
  for (int i = 0; i < 13; ++i) EXPECT(y[i] == wanted[i]);
}

static void runs_unusual_sizes(void) {
  const int64_t steps[] = {3, (INT64_C(1) << 40) + 1};
  for (int k = 0; k < 2; ++k) {
    int64_t y[50] = {0};
    EXPECT(lwk_hash(y, 50, steps[k], NULL, &error) == LW_OK);
    for (int i = 0; i < 50; ++i) EXPECT(y[i] == i * steps[k] % 1000003);
  }
}

static void runs_sizes_other_than_the_hints(void) {
  const int64_t steps[] = {3, (INT64_C(1) << 40) + 1};
  for (int d = 1; d <= 3; ++d) {
    for (int k = 0; k < 2; ++k) {
      int64_t y[60] = {0};
      EXPECT(lwk_hash_rows(y, 20, d, steps[k], NULL, &error) == LW_OK);
      for (int i = 0; i < 20 * d; ++i) EXPECT(y[i] == (i / d + i % d) * steps[k] % 1000003);
    }
  }
}

static void names_the_cause(void) {
  const float table[4] = {0};
  const int64_t ids[] = {INT64_MIN, 77};
  float y[1];
  EXPECT_FAILURE(lwk_look_up(y, -1, 2, ids, table, NULL, &error), LW_RUN_ERROR,
                 "kernel 'look_up', line 23: size n is -1; it must be from 0 to 2^48");
  EXPECT_FAILURE(lwk_look_up(y, 1, INT64_C(1) << 32, ids, table, NULL, &error), LW_RUN_ERROR,
                 "kernel 'look_up', line 23: the length of table is over 2^48");
  EXPECT_FAILURE(lwk_look_up(y, 1, 2, ids, table, NULL, &error), LW_RUN_ERROR,
                 "kernel 'look_up', line 26: offset -9223372036854775808 is outside table, which has 4 elements");
  EXPECT_FAILURE(lwk_look_up(y, 1, 9, ids + 1, table, NULL, &error), LW_RUN_ERROR,
                 "kernel 'look_up', line 25: check failed: not {value}");
  EXPECT(lwk_look_up(y, 1, 2, ids, table, NULL, NULL) == LW_RUN_ERROR);
}

static void provides_scratch(void) {
  const int64_t ids[] = {0, 10};
  int64_t y[2] = {0};
  EXPECT(lwk_scratch(y, 2, 1001, ids, NULL, &error) == LW_OK && y[0] == 1000 * 1000 && y[1] == 10 * 10 + 990 * 990);
  EXPECT_FAILURE(lwk_scratch(y, 2, INT64_C(1) << 40, ids, NULL, &error), LW_OUT_OF_MEMORY,
                 "kernel 'scratch' needs more scratch memory than the limit of 4 GiB");
}

static void in_two_halves(void* user, int64_t begin, int64_t end, int64_t grain, lw_task task, void* context) {
  EXPECT(grain >= 1);
  ++*(int*)user;
  task(context, (begin + end) / 2, end);
  task(context, begin, (begin + end) / 2);
}

static void uses_the_pool(void) {
  enum { kCount = 1 << 20 };
  static int64_t ids[kCount];
  static float y[kCount];
  const float table[1] = {7};
  int uses = 0;
  lw_thread_pool pool = {2, in_two_halves, &uses};
  EXPECT(lwk_look_up(y, kCount, 1, ids, table, &pool, &error) == LW_OK && uses == 1);
  EXPECT(y[0] == 7 && y[kCount - 1] == 7);
  ids[kCount - 1] = 1;
  EXPECT(lwk_look_up(y, kCount, 1, ids, table, &pool, &error) == LW_RUN_ERROR && uses == 2);
  pool.parallel_for = NULL;
  EXPECT(lwk_exp(&pool, &error) == LW_USAGE_ERROR);
  pool.threads = 1;
  EXPECT(lwk_exp(&pool, &error) == LW_OK);
  pool.threads = 0;
  EXPECT(lwk_exp(&pool, &error) == LW_USAGE_ERROR);
}

/// Stands for a worker that flushes denormals.
static void while_flushing(void* user, int64_t begin, int64_t end, int64_t grain, lw_task task, void* context) {
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  in_two_halves(user, begin, end, grain, task, context);
  EXPECT(_MM_GET_FLUSH_ZERO_MODE() == _MM_FLUSH_ZERO_ON);
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_OFF);
}

static void runs_tasks_in_the_callers_float_mode(void) {
  enum { kCount = 1 << 20 };
  static float x[kCount];
  static float y[kCount];
  int uses = 0;
  const lw_thread_pool pool = {2, while_flushing, &uses};
  x[0] = 0x1p-126F;
  EXPECT(lwk_halve(y, kCount, x, &pool, &error) == LW_OK && uses == 1 && y[0] == 0x1p-127F);
}

static void tests_the_cpu(void) {
  int64_t y[2] = {-1, -1};
  if (__builtin_cpu_supports("avx512vl")) {
    EXPECT(wide_hash(y, 2, 5, NULL, &error) == LW_OK && y[1] == 5);
  } else {
    EXPECT_FAILURE(wide_hash(y, 2, 5, NULL, &error), LW_UNSUPPORTED_CPU,
                   "kernel 'hash' needs a CPU with AVX-512 (x86-64-v4)");
    EXPECT(y[1] == -1);
  }
}

int main(void) {
  takes_written_buffers_first();
  passes_every_type();
  runs_unusual_sizes();
  runs_sizes_other_than_the_hints();
  names_the_cause();
  provides_scratch();
  uses_the_pool();
  runs_tasks_in_the_callers_float_mode();
  tests_the_cpu();
  return failures == 0 ? 0 : 1;
}
