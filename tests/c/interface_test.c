// The C interface, from C99. header_test.py tries the null pointers and bad enumerations.

#include <lanewise.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: failed; the last error is: %s\n", __FILE__, line, lw_last_error());
  exit(1);
}

#define EXPECT(condition) expect(condition, __LINE__)
#define OK(call) EXPECT((call) == LW_OK)
#define FAILS(call, status, message) EXPECT((call) == (status) && strstr(lw_last_error(), message) != NULL)

static const char* const kAxpy =
    "kernel axpy(size n, a: f32, in x: f32[n + 1], inout y: f32[n]) {\n"
    "  for i < n { check x[i] >= 0.0, \"negative\"; y[i] = a * x[i + 1] + y[i] }\n"
    "}\n";

static lw_kernel* parsed(const char* source) {
  lw_kernel* kernel;
  OK(lw_parse(source, NULL, &kernel));
  return kernel;
}

/// Frees the kernel, which the code must outlive.
static lw_compiled* compiled_from(lw_kernel* kernel) {
  lw_compiled* compiled;
  OK(lw_compile(kernel, NULL, &compiled));
  lw_kernel_free(kernel);
  return compiled;
}

static const char* data_of(const lw_text* text) {
  const char* data;
  size_t size;
  OK(lw_text_view(text, &data, &size));
  EXPECT(data[size] == '\0');
  return data;
}

/// Frees the text.
static int has(lw_text* text, const char* part) {
  const int found = strstr(data_of(text), part) != NULL;
  lw_text_free(text);
  return found;
}

static void test_parsing(void) {
  const char* two = "kernel a() {}\nkernel b() {}";
  lw_kernel* kernels[2] = {NULL, NULL};
  const char* name;
  size_t count;
  FAILS(lw_parse("kernel k() {\n  a = b\n}", "k.loop", kernels), LW_SOURCE_ERROR, "k.loop:2:7: error: unknown name");
  EXPECT(lw_last_error_line() == 2 && lw_last_error_column() == 7);
  FAILS(lw_parse(two, NULL, kernels), LW_USAGE_ERROR, "use lw_parse_all");
  EXPECT(lw_last_error_line() == 0);

  OK(lw_parse_all(NULL, 0, two, NULL, &count));
  EXPECT(count == 2);
  FAILS(lw_parse_all(kernels, 1, two, NULL, &count), LW_USAGE_ERROR, "room for 2, not 1");
  EXPECT(count == 0 && kernels[0] == NULL);
  OK(lw_parse_all(kernels, 2, two, NULL, &count));
  lw_kernel_free(kernels[0]);
  OK(lw_kernel_name(kernels[1], &name));
  EXPECT(strcmp(name, "b") == 0);
  lw_kernel_free(kernels[1]);
}

static void test_a_long_message_is_cut_between_characters(void) {
  char file_name[5001] = "";
  lw_kernel* kernel;
  for (int at = 0; at < 2500; ++at) strcat(file_name, "\xC3\xA9");
  for (int skipped = 0; skipped < 2; ++skipped) {
    file_name[1] = 'a', file_name[0] = 'a';
    FAILS(lw_parse("?", file_name + skipped, &kernel), LW_SOURCE_ERROR, "\xC3\xA9...");
  }
}

static void test_warnings(void) {
  lw_kernel* plain = parsed(kAxpy);
  lw_kernel* racing = parsed("kernel k(size n, inout y: f32[n]) { for 1 <= i < n { y[i] = y[i - 1] } }");
  const char* messages[2];
  size_t count;
  OK(lw_kernel_warnings(messages, 2, plain, &count));
  EXPECT(count == 0);
  OK(lw_kernel_warnings(messages, 2, racing, &count));
  EXPECT(count == 1 && strstr(messages[0], "the loop over 'i' needs 'in order'") != NULL);
  lw_kernel_free(plain);
  lw_kernel_free(racing);
}

static void test_inspecting(void) {
  lw_kernel* kernel = parsed(kAxpy);
  lw_parameter parameters[4];
  const char* names[64];
  size_t count;
  lw_text* text;
  OK(lw_kernel_parameters(parameters, 4, kernel, &count));
  EXPECT(count == 4 && strcmp(parameters[3].name, "y") == 0 && parameters[3].kind == LW_PARAMETER_INOUT);
  EXPECT(parameters[0].type == LW_I64 && parameters[1].kind == LW_PARAMETER_SCALAR);
  OK(lw_type_info(LW_BF16, names, &count));
  EXPECT(strcmp(names[0], "bf16") == 0 && count == 2);

  OK(lw_pass_names(names, 64, &count));
  OK(lw_emit_ir_after(&kernel, 1, names[0], NULL, &text));
  EXPECT(has(text, "kernel axpy("));
  FAILS(lw_emit_ir_after(&kernel, 1, "nothing", NULL, &text), LW_USAGE_ERROR, "no pass 'nothing'");
  OK(lw_emit(&kernel, 1, LW_FORMAT_CPP, NULL, &text));
  EXPECT(has(text, "lanewise_entry"));
  OK(lw_explain(&kernel, 1, LW_REPORT_JSON, NULL, &text));
  EXPECT(has(text, "\"lanes\""));
  OK(lw_explain(&kernel, 1, LW_REPORT_HTML, NULL, &text));
  EXPECT(has(text, "<html"));
  lw_kernel_free(kernel);
}

static int explains(const char* source, const lw_options* options, const char* part) {
  lw_kernel* kernel = parsed(source);
  lw_text* text;
  OK(lw_explain(&kernel, 1, LW_REPORT_TEXT, options, &text));
  lw_kernel_free(kernel);
  return has(text, part);
}

static void test_options(void) {
  lw_kernel* kernel = parsed(kAxpy);
  lw_options* options;
  lw_compiled* compiled;
  const char* names[64];
  size_t count;
  int answer;
  OK(lw_options_create(&options));
  FAILS(lw_options_set_threads(options, -1), LW_USAGE_ERROR, "from 0 to 1024");
  FAILS(lw_options_set_non_contiguous_limit(options, -1), LW_USAGE_ERROR, "limit");
  FAILS(lw_options_set_non_contiguous_share(options, 2), LW_USAGE_ERROR, "share");
  FAILS(lw_options_disable(options, "nothing"), LW_USAGE_ERROR, "no optimization 'nothing'");
  OK(lw_optimization_names(names, 64, &count));
  OK(lw_options_disable(options, names[count - 1]));

  for (int cache = 0; cache < 2; ++cache) {
    lw_compiled_free(compiled_from(parsed(kAxpy)));
    lw_options* plain;
    OK(lw_options_create(&plain));
    OK(lw_options_set_cache(plain, cache));
    OK(lw_compile(kernel, plain, &compiled));
    OK(lw_compiled_from_cache(compiled, &answer));
    EXPECT(answer == cache);
    lw_compiled_free(compiled);
    lw_options_free(plain);
  }

  OK(lw_can_run(LW_TARGET_NATIVE, &answer));
  EXPECT(answer == 1);
  OK(lw_options_set_target(options, LW_TARGET_NEON));
  FAILS(lw_compile(kernel, options, &compiled), LW_UNSUPPORTED_CPU, "cannot run code for the target neon");
  OK(lw_options_set_target(options, LW_TARGET_AVX512));
  EXPECT(explains(kAxpy, options, "avx512") && explains(kAxpy, options, "16 lanes"));
  OK(lw_options_set_vectorize(options, LW_VECTORIZE_NEVER));
  EXPECT(!explains(kAxpy, options, "16 lanes"));
  lw_options_free(options);
  lw_kernel_free(kernel);
}

static void test_running(void) {
  float x[] = {1, 2, 3, 4}, y[] = {10, 20, 30};
  int64_t four = 4, three = 3, found;
  lw_array x_array = {x, LW_F32, &four, 1, 1}, y_array = {y, LW_F32, &three, 1, 1};
  lw_compiled* compiled = compiled_from(parsed(kAxpy));
  lw_kernel* kernel;
  lw_arguments* arguments;
  size_t rank;
  OK(lw_compiled_kernel(compiled, &kernel));
  OK(lw_arguments_create(&arguments));
  FAILS(lw_kernel_infer_size(kernel, "n", arguments, &found), LW_USAGE_ERROR, "no size 'n' follows");
  OK(lw_arguments_set_array(arguments, "x", &x_array));
  OK(lw_kernel_infer_size(kernel, "n", arguments, &found));
  EXPECT(found == 3);
  OK(lw_kernel_shape(&found, 1, kernel, "x", arguments, &rank));
  EXPECT(found == 4 && rank == 1);

  OK(lw_arguments_set_array(arguments, "y", &y_array));
  FAILS(lw_run(arguments, compiled, NULL), LW_USAGE_ERROR, "'a' is not given");
  OK(lw_arguments_set_float(arguments, "a", 0.5));
  FAILS(lw_run(arguments, compiled, NULL), LW_USAGE_ERROR, "read-only");
  y_array.read_only = 0;
  OK(lw_arguments_set_array(arguments, "y", &y_array));
  OK(lw_run(arguments, compiled, NULL));
  EXPECT(y[0] == 11 && y[1] == 21.5F && y[2] == 32);
  OK(lw_arguments_set_uint(arguments, "n", UINT64_MAX));
  FAILS(lw_run(arguments, compiled, NULL), LW_USAGE_ERROR, "18446744073709551615");
  OK(lw_arguments_set_int(arguments, "n", 3));
  x[1] = -1;
  FAILS(lw_run(arguments, compiled, NULL), LW_RUN_ERROR, "kernel 'axpy', line 2: check failed: negative");
  lw_arguments_free(arguments);
  lw_kernel_free(kernel);
  lw_compiled_free(compiled);
}

static void run_halves(void* user, int64_t begin, int64_t end, int64_t grain, lw_task task, void* context) {
  const int64_t middle = begin + (end - begin) / 2;
  EXPECT(grain >= 1);
  task(context, middle, end);
  task(context, begin, middle);
  ++*(int*)user;
}

static void test_calling_with_a_pool(void) {
  int64_t n = 1 << 20;
  float a = 2;
  float *x = calloc(n + 1, sizeof(float)), *y = calloc(n, sizeof(float));
  void* arguments[] = {&n, &a, x, y};
  int calls = 0;
  lw_thread_pool pool = {2, run_halves, &calls};
  lw_compiled* compiled = compiled_from(parsed(kAxpy));
  x[1] = 3, x[n] = 4;
  OK(lw_call(arguments, compiled, &pool));
  EXPECT(calls > 0 && y[0] == 6 && y[n - 1] == 8);

  pool.parallel_for = NULL;
  FAILS(lw_call(arguments, compiled, &pool), LW_USAGE_ERROR, "parallel_for is null");
  pool.threads = 0;
  FAILS(lw_call(arguments, compiled, &pool), LW_USAGE_ERROR, "at least 1 thread");
  pool.threads = 1;
  OK(lw_call(arguments, compiled, &pool));
  EXPECT(y[0] == 12);
  arguments[1] = NULL;
  FAILS(lw_call(arguments, compiled, NULL), LW_USAGE_ERROR, "lw_call: arguments[1] is null");
  lw_compiled_free(compiled);
  free(x), free(y);
}

static void test_splitting_off_constants(void) {
  lw_kernel* whole = parsed(
      "kernel k(in w: f32[2], in x: f32[2], out y: f32[2]) { local t: f32[2]; for i < 2 { t[i] = w[i] * 3.0 }; "
      "for i < 2 { y[i] = t[i] + x[i] } }");
  const char* names[] = {"w", "y"};
  lw_kernel *prepare, *run;
  FAILS(lw_kernel_split_constants(whole, names, 2, NULL, &prepare, &run), LW_USAGE_ERROR, "'y' cannot be constant");
  OK(lw_kernel_split_constants(whole, names, 1, NULL, &prepare, &run));
  lw_kernel_free(whole);
  float w[] = {1, 2}, x[] = {10, 20}, t[2], y[2];
  void* once[] = {w, t};
  void* each_time[] = {x, y, t};
  lw_compiled *first = compiled_from(prepare), *second = compiled_from(run);
  OK(lw_call(once, first, NULL));
  OK(lw_call(each_time, second, NULL));
  EXPECT(y[0] == 13 && y[1] == 26);
  lw_compiled_free(first), lw_compiled_free(second);
}

static void test_running_out_of_scratch_memory(void) {
  int64_t n = INT64_C(1) << 40, at = 0;
  void* arguments[] = {&n, &at};
  lw_compiled* compiled = compiled_from(
      parsed("kernel k(size n, inout at: i64[1]) { local t: i64[n]; t[at[0]] = 1; at[0] = t[at[0] // 2] }"));
  FAILS(lw_call(arguments, compiled, NULL), LW_OUT_OF_MEMORY, "scratch memory");
  lw_compiled_free(compiled);
}

/// Builds every kind of statement, and runs the result.
static void test_building(void) {
  lw_builder* b;
  lw_value n, limit, zero, half, yes, i, j, v, big, negated, chosen, pair[2], best[2], bits;
  lw_buffer x, y, count, t;
  lw_type type;
  lw_kernel* kernel;
  OK(lw_builder_create("built", &b));
  OK(lw_build_size(b, "n", &n));
  OK(lw_build_scalar(b, "limit", LW_F32, &limit));
  OK(lw_build_buffer(b, "x", LW_PARAMETER_IN, LW_F32, &n, 1, &x));
  OK(lw_build_buffer(b, "y", LW_PARAMETER_OUT, LW_F32, &n, 1, &y));
  OK(lw_build_buffer(b, "count", LW_PARAMETER_INOUT, LW_I32, &n, 1, &count));
  OK(lw_build_local(b, "t", LW_F32, &n, 1, &t));
  OK(lw_build_uint(b, 0, &zero));
  OK(lw_build_float(b, 0.5, &half));
  OK(lw_build_bool(b, 7, &yes));
  OK(lw_build_check(b, yes, NULL));

  OK(lw_build_begin_loop(b, "i", zero, n, &i));
  OK(lw_build_load(b, x, &i, 1, &v));
  OK(lw_build_binary(b, ">", v, limit, &big));
  OK(lw_build_begin_if(b, big));
  OK(lw_build_unary(b, "-", v, &negated));
  OK(lw_build_begin_else_value(b, negated));
  OK(lw_build_end_if_value(b, half, &chosen));
  OK(lw_build_let(b, "chosen", chosen, &pair[0]));
  OK(lw_build_store(b, t, &i, 1, pair[0]));
  pair[1] = i;
  FAILS(lw_build_reduce(best, 1, b, LW_REDUCE_ARGMIN, pair, 2), LW_USAGE_ERROR, "room for 2");
  OK(lw_build_reduce(best, 2, b, LW_REDUCE_ARGMIN, pair, 2));
  OK(lw_build_end_loop(b));
  FAILS(lw_build_load(b, x, &i, 1, &v), LW_SOURCE_ERROR, "outside its scope");

  OK(lw_build_begin_loop(b, "i", zero, n, &i));
  OK(lw_build_add_range(b, "j", zero, i, &j));
  v = j;
  OK(lw_build_load(b, t, &v, 1, &v));  // A result may replace an input.
  OK(lw_build_bitcast(b, LW_I32, v, &bits));
  OK(lw_build_binary(b, "<", bits, zero, &big));
  OK(lw_build_begin_if(b, big));
  OK(lw_build_begin_else(b));
  OK(lw_build_cast(b, LW_I32, yes, &v));
  OK(lw_build_store_add(b, count, &i, 1, v));
  OK(lw_build_end_if(b));
  FAILS(lw_builder_finish(b, &kernel), LW_SOURCE_ERROR, "still open");
  OK(lw_build_end_loop(b));
  OK(lw_build_label(b, "the end"));
  FAILS(lw_build_binary(b, "&", half, half, &v), LW_SOURCE_ERROR, "kernel 'built', at the end: error:");
  OK(lw_build_store(b, y, &best[1], 1, best[0]));
  OK(lw_value_type(b, best[1], &type));
  EXPECT(type == LW_I64);
  OK(lw_builder_finish(b, &kernel));
  FAILS(lw_build_size(b, "m", &v), LW_SOURCE_ERROR, "finished");
  lw_builder_free(b);

  OK(lw_builder_create("other", &b));
  OK(lw_build_size(b, "n", &v));
  FAILS(lw_build_unary(b, "-", n, &v), LW_SOURCE_ERROR, "does not come from this builder");
  lw_builder_free(b);

  int64_t length = 4;
  float threshold = 2, in[] = {1, 3, 2, 5}, out[] = {0, 0, 0, 0};
  int32_t counts[] = {10, 10, 10, 10};
  void* arguments[] = {&length, &threshold, in, out, counts};
  lw_compiled* compiled = compiled_from(kernel);
  OK(lw_call(arguments, compiled, NULL));
  EXPECT(out[0] == 0 && out[1] == 0 && out[2] == 0 && out[3] == -5);
  EXPECT(counts[0] == 10 && counts[1] == 11 && counts[2] == 11 && counts[3] == 12);
  lw_compiled_free(compiled);
}

/// Sums the sorted keys that are under 10, and puts a 5 after those sums.
static void test_building_in_order(void) {
  int64_t keys[4] = {12, 3, 5, 1};
  int64_t tags[4] = {0, 1, 2, 3};
  int64_t sums[4] = {0};
  int64_t length = 4;
  void* const arguments[] = {&length, keys, tags, sums};
  lw_builder* b;
  lw_kernel* kernel;
  lw_compiled* compiled;
  lw_buffer k, t, s;
  lw_variable last;
  lw_value n, zero, five, ten, i, key, is_large, top, operands[2], sum, total, found, now;
  OK(lw_builder_create("ordered", &b));
  OK(lw_build_size(b, "n", &n));
  OK(lw_build_buffer(b, "k", LW_PARAMETER_INOUT, LW_I64, &n, 1, &k));
  OK(lw_build_buffer(b, "t", LW_PARAMETER_INOUT, LW_I64, &n, 1, &t));
  OK(lw_build_buffer(b, "s", LW_PARAMETER_OUT, LW_I64, &n, 1, &s));
  OK(lw_build_int(b, 0, &zero));
  OK(lw_build_int(b, 5, &five));
  OK(lw_build_int(b, 10, &ten));
  FAILS(lw_build_sort(b, k, &k, 1, n, 0, n), LW_SOURCE_ERROR, "'k' is in this sort twice");
  OK(lw_build_sort(b, k, &t, 1, n, 0, n));
  OK(lw_build_var(b, "last", zero, &last));

  OK(lw_build_begin_loop(b, "i", zero, n, &i));
  FAILS(lw_build_assign(b, last, i), LW_SOURCE_ERROR, "mark that loop 'in order'");
  OK(lw_build_in_order(b));
  OK(lw_build_load(b, k, &i, 1, &key));
  OK(lw_build_binary(b, ">=", key, ten, &is_large));
  OK(lw_build_break_if(b, is_large));
  FAILS(lw_build_scan(b, LW_REDUCE_XOR, key, &top), LW_SOURCE_ERROR, "give any other a combination");
  OK(lw_build_scan(b, LW_REDUCE_MAX, key, &top));
  OK(lw_build_assign(b, last, top));
  FAILS(lw_build_begin_scan(operands, 1, b, &key, &zero, 1), LW_USAGE_ERROR, "room for 2, not 1");
  OK(lw_build_begin_scan(operands, 2, b, &key, &zero, 1));
  OK(lw_build_binary(b, "+", operands[0], operands[1], &sum));
  OK(lw_build_end_scan(&total, 1, b, &sum, 1));
  OK(lw_build_store(b, s, &i, 1, total));
  OK(lw_build_end_loop(b));

  OK(lw_build_read(b, last, &now));
  OK(lw_build_search(b, k, zero, n, now, 1, &found));
  OK(lw_build_store(b, s, &found, 1, five));
  OK(lw_builder_finish(b, &kernel));
  lw_builder_free(b);
  compiled = compiled_from(kernel);
  OK(lw_call(arguments, compiled, NULL));
  lw_compiled_free(compiled);
  EXPECT(keys[0] == 1 && keys[3] == 12 && tags[0] == 3 && tags[1] == 1 && tags[2] == 2 && tags[3] == 0);
  EXPECT(sums[0] == 1 && sums[1] == 4 && sums[2] == 9 && sums[3] == 5);
}

static int abandon(void* user, int candidates, double seconds, double speedup) {
  EXPECT(seconds >= 0 && speedup > 0);
  *(int*)user = candidates;
  return 1;
}

static void test_tuning(void) {
  float y[256] = {0};
  const int64_t length = 256;
  const lw_array y_array = {y, LW_F32, &length, 1, 0};
  int heard = 0, candidates, rejected, answer;
  const lw_progress progress = {abandon, &heard};
  const lw_thread_pool pool = {1, NULL, NULL};
  double default_ns, tuned_ns;
  const char* choices;
  lw_kernel* kernel = parsed("kernel ramp(size n, out y: f32[n]) { for i < n { y[i] = f32(i) } }");
  lw_arguments* arguments;
  lw_tune_options* how;
  lw_tuning* tuning;
  OK(lw_arguments_create(&arguments));
  OK(lw_arguments_set_array(arguments, "y", &y_array));
  OK(lw_tune_options_create(&how));
  OK(lw_tune_options_set_budget(how, 600));
  OK(lw_tune_options_set_progress(how, &progress));
  FAILS(lw_tune(kernel, arguments, NULL, how, &tuning), LW_USAGE_ERROR, "abandoned");
  EXPECT(heard > 0);

  OK(lw_tune_options_set_progress(how, NULL));
  OK(lw_tune_options_set_pool(how, &pool));
  OK(lw_tune_options_set_budget(how, 0.01));
  FAILS(lw_tune_options_set_budget(how, -1), LW_USAGE_ERROR, "not -1");
  FAILS(lw_tune_options_set_budget(how, NAN), LW_USAGE_ERROR, "not nan");
  OK(lw_tune(kernel, arguments, NULL, how, &tuning));
  OK(lw_tuning_times(tuning, &default_ns, &tuned_ns));
  OK(lw_tuning_counts(tuning, &candidates, &rejected));
  OK(lw_tuning_choices(tuning, &choices));
  EXPECT(y[1] == 0 && default_ns > 0 && tuned_ns > 0 && rejected == 0 && (*choices != '\0' || default_ns == tuned_ns));

  lw_record *found, *read, *merged;
  lw_text* json;
  lw_options* options;
  OK(lw_tuning_record(tuning, &found));
  OK(lw_record_to_json(found, &json));
  FAILS(lw_record_from_json("[", "plans.json", &read), LW_USAGE_ERROR, "plans.json");
  OK(lw_record_from_json(data_of(json), NULL, &read));
  OK(lw_record_merge(found, read, &merged));
  OK(lw_options_create(&options));
  OK(lw_options_set_threads(options, 1));
  OK(lw_is_tuned(kernel, options, &answer));
  EXPECT(!answer);
  OK(lw_options_set_plan(options, merged));
  lw_record_free(found), lw_record_free(read), lw_record_free(merged);
  OK(lw_is_tuned(kernel, options, &answer));
  EXPECT(answer);
  lw_options_free(options), lw_text_free(json), lw_tuning_free(tuning), lw_tune_options_free(how);
  lw_arguments_free(arguments), lw_kernel_free(kernel);
}

static void test_schedules(void) {
  lw_kernel* plain = parsed(kAxpy);
  lw_kernel* kernel;
  lw_compiled* compiled;
  lw_text* text;
  FAILS(lw_kernel_with_schedule(plain, "\n splat i", NULL, &kernel), LW_SOURCE_ERROR, "<schedule>:2:2: error");
  OK(lw_kernel_with_schedule(plain, "split j by 4", "mine", &kernel));
  FAILS(lw_compile(kernel, NULL, &compiled), LW_SOURCE_ERROR, "mine:1:1: error");
  lw_kernel_free(kernel);

  OK(lw_kernel_with_schedule(plain, "split i by 48", NULL, &kernel));
  OK(lw_emit(&plain, 1, LW_FORMAT_SCHEDULE, NULL, &text));
  EXPECT(!has(text, "split i by 48"));
  lw_kernel_free(plain);
  OK(lw_emit(&kernel, 1, LW_FORMAT_SCHEDULE, NULL, &text));
  EXPECT(has(text, "split i by 48"));
  OK(lw_kernel_text(kernel, &text));
  EXPECT(has(text, "split i by 48"));
  lw_compiled_free(compiled_from(kernel));
}

int main(void) {
  EXPECT(strchr(lw_version(), '.') != NULL && lw_last_error()[0] == '\0');
  test_parsing();
  test_a_long_message_is_cut_between_characters();
  test_warnings();
  test_inspecting();
  test_options();
  test_running();
  test_calling_with_a_pool();
  test_splitting_off_constants();
  test_running_out_of_scratch_memory();
  test_building();
  test_building_in_order();
  test_tuning();
  test_schedules();
  return 0;
}
