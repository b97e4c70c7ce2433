#ifndef LANEWISE_H
#define LANEWISE_H

// The C interface of lanewise, in C99. Every function follows one convention:
//
// - One that can fail returns an `lw_status`, and `lw_last_error` then says why.
// - Returned values are its last parameters. After a failure they are null or zero.
// - A buffer of the caller's that it fills is its first parameter, followed by its `capacity`. A failure leaves
//   it as it was.
// - A null pointer is an `LW_USAGE_ERROR`, except where a comment allows it, and for an array of no elements.
// - A returned handle is the caller's to free, in any order: no handle needs another to stay alive. The `_free`
//   functions accept null.
// - A handle that a function takes as `const` may be used by many threads at once.
// - A later release may add functions and constants, statuses included. It changes no number and no structure.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// ---- Errors ----

#ifndef LW_STATUS_DEFINED
#define LW_STATUS_DEFINED
typedef int32_t lw_status;
enum {
  LW_OK = 0,
  LW_RUN_ERROR = 1,        ///< The kernel failed. Its outputs are unspecified, and no other memory was touched.
  LW_OUT_OF_MEMORY = 2,    ///< Of the library's own memory, or of a kernel's scratch memory.
  LW_USAGE_ERROR = 3,      ///< A wrong option or argument. Nothing ran.
  LW_SOURCE_ERROR = 4,     ///< Text, or a call of a builder, breaks a rule of the IR.
  LW_INTERNAL_ERROR = 5,   ///< A fault in lanewise, or an exception out of a callback.
  LW_UNSUPPORTED_CPU = 6,  ///< This CPU lacks the target's instructions. Nothing ran.
};
#endif

const char* lw_version(void);

/// The message of this thread's last failure, or "". It lasts until this thread's next failure.
const char* lw_last_error(void);
/// Where that failure is in the text given to `lw_parse`, counted from 1; or else 0.
int lw_last_error_line(void);
int lw_last_error_column(void);

// ---- Text ----

typedef struct lw_text lw_text;

/// The bytes, which last as long as `text`. A zero follows them; an object file also has zeros among them.
lw_status lw_text_view(const lw_text* text, const char** data, size_t* size);
void lw_text_free(lw_text* text);

// ---- Kernels ----

typedef int32_t lw_type;
enum {
  LW_BOOL,
  LW_I8,
  LW_I16,
  LW_I32,
  LW_I64,
  LW_U8,
  LW_U16,
  LW_U32,
  LW_U64,
  LW_F16,
  LW_BF16,
  LW_F32,
  LW_F64,
  LW_F8E4M3,
  LW_F8E5M2
};

/// The name in `.loop` text, which lasts for ever, and the bytes in memory.
lw_status lw_type_info(lw_type type, const char** name, size_t* size);

typedef int32_t lw_parameter_kind;
enum { LW_PARAMETER_SIZE, LW_PARAMETER_SCALAR, LW_PARAMETER_IN, LW_PARAMETER_OUT, LW_PARAMETER_INOUT };

typedef struct lw_parameter {
  const char* name;  ///< Lasts as long as the kernel's handle.
  lw_parameter_kind kind;
  lw_type type;
} lw_parameter;

/// A verified kernel.
typedef struct lw_kernel lw_kernel;

/// The one kernel of a `.loop` text. `file_name` is for messages only, and may be null.
lw_status lw_parse(const char* source, const char* file_name, lw_kernel** kernel);
/// All kernels of a text. Here and below, a null buffer with a `capacity` of 0 asks only for the count, and any other
/// that is too small is an `LW_USAGE_ERROR`.
lw_status lw_parse_all(lw_kernel** kernels, size_t capacity, const char* source, const char* file_name, size_t* count);
void lw_kernel_free(lw_kernel* kernel);

/// The name lasts as long as the handle.
lw_status lw_kernel_name(const lw_kernel* kernel, const char** name);
lw_status lw_kernel_parameters(lw_parameter* parameters, size_t capacity, const lw_kernel* kernel, size_t* count);
/// A message for each loop that lacks `in order` although its iterations provably depend on each other. It runs in
/// order. The messages last as long as the handle.
lw_status lw_kernel_warnings(const char** messages, size_t capacity, const lw_kernel* kernel, size_t* count);
/// `.loop` text that parses to a kernel with the same meaning and schedule.
lw_status lw_kernel_text(const lw_kernel* kernel, lw_text** text);
/// A new kernel with another schedule: steps, or one `schedule` block. Bad syntax is an `LW_SOURCE_ERROR` here, and a
/// step that cannot apply is one when the kernel is compiled, emitted or explained.
lw_status lw_kernel_with_schedule(const lw_kernel* kernel, const char* schedule, const char* file_name,
                                  lw_kernel** scheduled);

// ---- Building a kernel without text ----

/// A call that fails leaves the meaning of the kernel as it was, and the builder stays usable.
typedef struct lw_builder lw_builder;

/// These three are passed by value and never freed. Zeros, or one of another builder, are an `LW_SOURCE_ERROR`.
typedef struct lw_value {
  uint64_t id;
} lw_value;
typedef struct lw_buffer {
  uint64_t id;
} lw_buffer;
typedef struct lw_variable {
  uint64_t id;
} lw_variable;

typedef int32_t lw_reduction;
enum {
  LW_REDUCE_SUM,
  LW_REDUCE_PROD,
  LW_REDUCE_MIN,
  LW_REDUCE_MAX,
  LW_REDUCE_ANY,
  LW_REDUCE_XOR,
  LW_REDUCE_ARGMIN,
  LW_REDUCE_ARGMAX,
  LW_REDUCE_WELFORD,
  LW_REDUCE_DOT,
};

/// The kernel and its parameters have names that are valid in `.loop` text. Other names are any text.
lw_status lw_builder_create(const char* kernel_name, lw_builder** builder);
/// The verified kernel. Nothing more can be built, and the builder is still to be freed.
lw_status lw_builder_finish(lw_builder* builder, lw_kernel** kernel);
void lw_builder_free(lw_builder* builder);

/// Errors in what is built from now on, here or at run time, name this label as their place.
lw_status lw_build_label(lw_builder* builder, const char* label);

// Parameters, in the order of these calls. A buffer's `kind` is `LW_PARAMETER_IN`, `_OUT` or `_INOUT`.
lw_status lw_build_size(lw_builder* builder, const char* name, lw_value* value);
lw_status lw_build_scalar(lw_builder* builder, const char* name, lw_type type, lw_value* value);
lw_status lw_build_buffer(lw_builder* builder, const char* name, lw_parameter_kind kind, lw_type type,
                          const lw_value* extents, size_t rank, lw_buffer* buffer);
/// Uninitialised scratch memory for the rest of the open block.
lw_status lw_build_local(lw_builder* builder, const char* name, lw_type type, const lw_value* extents, size_t rank,
                         lw_buffer* buffer);

// Literals. As in text, a number's type is that of what stands beside it, or else `i64` or `f32`.
lw_status lw_build_bool(lw_builder* builder, int truth, lw_value* value);
lw_status lw_build_int(lw_builder* builder, int64_t number, lw_value* value);
lw_status lw_build_uint(lw_builder* builder, uint64_t number, lw_value* value);
lw_status lw_build_float(lw_builder* builder, double number, lw_value* value);

/// An operator or function as `.loop` text spells it: "+", "//", "exp", "select". The two results of `frexp` are
/// "frexp_mantissa" and "frexp_exponent".
lw_status lw_build_operation(lw_builder* builder, const char* name, const lw_value* operands, size_t count,
                             lw_value* value);
/// The same for one operand, and for two.
lw_status lw_build_unary(lw_builder* builder, const char* name, lw_value x, lw_value* value);
lw_status lw_build_binary(lw_builder* builder, const char* name, lw_value a, lw_value b, lw_value* value);
/// Of a literal, this is the constant of that type.
lw_status lw_build_cast(lw_builder* builder, lw_type type, lw_value x, lw_value* value);
lw_status lw_build_bitcast(lw_builder* builder, lw_type type, lw_value x, lw_value* value);
/// The same value under a name, for those who read the kernel.
lw_status lw_build_let(lw_builder* builder, const char* name, lw_value x, lw_value* value);
lw_status lw_value_type(const lw_builder* builder, lw_value value, lw_type* type);

// One subscript is a flat offset; otherwise there is one for each extent.
lw_status lw_build_load(lw_builder* builder, lw_buffer buffer, const lw_value* subscripts, size_t count,
                        lw_value* value);
lw_status lw_build_store(lw_builder* builder, lw_buffer buffer, const lw_value* subscripts, size_t count,
                         lw_value value);
/// The `+=` of text.
lw_status lw_build_store_add(lw_builder* builder, lw_buffer buffer, const lw_value* subscripts, size_t count,
                             lw_value value);
/// Makes the kernel fail unless `condition` holds. `message` may be null.
lw_status lw_build_check(lw_builder* builder, lw_value condition, const char* message);

/// `for begin <= name < end`.
lw_status lw_build_begin_loop(lw_builder* builder, const char* name, lw_value begin, lw_value end, lw_value* variable);
/// A further range of the loop just begun. One `lw_build_end_loop` ends all.
lw_status lw_build_add_range(lw_builder* builder, const char* name, lw_value begin, lw_value end, lw_value* variable);
lw_status lw_build_end_loop(lw_builder* builder);
/// Folds over all ranges of the innermost open loop. The results, which are (value), (best, position) or
/// (mean, m2, count), must fit the buffer, and can be used after that loop.
lw_status lw_build_reduce(lw_value* results, size_t capacity, lw_builder* builder, lw_reduction kind,
                          const lw_value* operands, size_t count);

/// Makes the innermost open block, a loop, run `in order`. Call it first in the body.
lw_status lw_build_in_order(lw_builder* builder);
/// Ends that loop if `condition` holds. Right after `lw_build_in_order`, this is `while ~condition`.
lw_status lw_build_break_if(lw_builder* builder, lw_value condition);

// The `var` of text, for the rest of the open block; the value that it has now; and `:=`.
lw_status lw_build_var(lw_builder* builder, const char* name, lw_value first, lw_variable* variable);
lw_status lw_build_read(lw_builder* builder, lw_variable variable, lw_value* value);
lw_status lw_build_assign(lw_builder* builder, lw_variable variable, lw_value value);

/// The fold of `x` over this iteration of the innermost open loop and the earlier ones. `kind` is `LW_REDUCE_SUM`,
/// `_PROD`, `_MIN` or `_MAX`.
lw_status lw_build_scan(lw_builder* builder, lw_reduction kind, lw_value x, lw_value* value);
/// The same for a tuple of `count` values and any associative combination, which this opens. It gives the combination's
/// `2 * count` operands: the earlier tuple, and then the later one.
lw_status lw_build_begin_scan(lw_value* operands, size_t capacity, lw_builder* builder, const lw_value* values,
                              const lw_value* identities, size_t count);
/// Takes the combined tuple, and gives the scan's `count` results.
lw_status lw_build_end_scan(lw_value* results, size_t capacity, lw_builder* builder, const lw_value* combined,
                            size_t count);

/// Sorts the first `count` keys, stably and in place, and moves the elements of `payloads` with them. Only the first
/// `keep` positions are specified afterwards; pass `count` for all. NaN is the greatest key, and -0 equals +0.
lw_status lw_build_sort(lw_builder* builder, lw_buffer keys, const lw_buffer* payloads, size_t payload_count,
                        lw_value count, int descending, lw_value keep);
/// How many of the `count` ascending elements from offset `first` are less than `x`, or with `right` not greater.
lw_status lw_build_search(lw_builder* builder, lw_buffer buffer, lw_value first, lw_value count, lw_value x, int right,
                          lw_value* value);

// A statement is `begin_if`, perhaps `begin_else`, and `end_if`.
// A value is `begin_if`, `begin_else_value` and `end_if_value`.
lw_status lw_build_begin_if(lw_builder* builder, lw_value condition);
lw_status lw_build_begin_else(lw_builder* builder);
lw_status lw_build_end_if(lw_builder* builder);
lw_status lw_build_begin_else_value(lw_builder* builder, lw_value then_value);
lw_status lw_build_end_if_value(lw_builder* builder, lw_value else_value, lw_value* value);

// ---- Options ----

/// Wherever a function takes `const lw_options*`, null means the defaults.
typedef struct lw_options lw_options;

typedef int32_t lw_target;
enum { LW_TARGET_NATIVE, LW_TARGET_SSE42, LW_TARGET_AVX2, LW_TARGET_AVX512, LW_TARGET_NEON };
typedef int32_t lw_vectorize;
enum { LW_VECTORIZE_AUTO, LW_VECTORIZE_ALWAYS, LW_VECTORIZE_NEVER };
typedef int32_t lw_bounds;
enum { LW_BOUNDS_CHECKED, LW_BOUNDS_TRUSTED };

lw_status lw_options_create(lw_options** options);
void lw_options_free(lw_options* options);

// A value that is refused leaves the options as they were.
lw_status lw_options_set_target(lw_options* options, lw_target target);
/// The size of the built-in thread pool, up to 1,024; 0 means a thread for each CPU that the process may use.
lw_status lw_options_set_threads(lw_options* options, int threads);
lw_status lw_options_set_vectorize(lw_options* options, lw_vectorize vectorize);
/// A loop stays scalar with more per-lane operations than this number, or this share.
lw_status lw_options_set_non_contiguous_limit(lw_options* options, int limit);
lw_status lw_options_set_non_contiguous_share(lw_options* options, double share);
/// With `LW_BOUNDS_TRUSTED`, the caller vouches that every access is inside its buffer.
lw_status lw_options_set_bounds(lw_options* options, lw_bounds bounds);
/// The same bits for any number of threads.
lw_status lw_options_set_deterministic(lw_options* options, int deterministic);
/// Allows `a * b + c` to be rounded once.
lw_status lw_options_set_contract(lw_options* options, int contract);
lw_status lw_options_set_cache(lw_options* options, int cache);
/// Switches off one of `lw_optimization_names`.
lw_status lw_options_disable(lw_options* options, const char* optimization);

/// The names last for ever.
lw_status lw_optimization_names(const char** names, size_t capacity, size_t* count);
/// Whether this CPU can run code for `target`.
lw_status lw_can_run(lw_target target, int* answer);

// ---- Arguments ----

/// Arrays and numbers, by name. Setting a name again replaces its argument.
typedef struct lw_arguments lw_arguments;

/// A view of dense, row-major memory that the caller owns. The shape is copied; the data is not.
typedef struct lw_array {
  void* data;
  lw_type type;
  const int64_t* shape;
  size_t rank;
  int read_only;
} lw_array;

lw_status lw_arguments_create(lw_arguments** arguments);
void lw_arguments_free(lw_arguments* arguments);

lw_status lw_arguments_set_array(lw_arguments* arguments, const char* name, const lw_array* array);
// A number is converted to its parameter's type: rounded for a float, and refused if an integer cannot hold it.
lw_status lw_arguments_set_bool(lw_arguments* arguments, const char* name, int truth);
lw_status lw_arguments_set_int(lw_arguments* arguments, const char* name, int64_t number);
lw_status lw_arguments_set_uint(lw_arguments* arguments, const char* name, uint64_t number);
lw_status lw_arguments_set_float(lw_arguments* arguments, const char* name, double number);

/// A size that is among `arguments`, or follows from the shapes of the arrays there.
lw_status lw_kernel_infer_size(const lw_kernel* kernel, const char* name, const lw_arguments* arguments, int64_t* size);
/// The shape that the buffer `name` has with those sizes.
lw_status lw_kernel_shape(int64_t* shape, size_t capacity, const lw_kernel* kernel, const char* name,
                          const lw_arguments* arguments, size_t* rank);

// ---- Compiling and running ----

#ifndef LW_THREAD_POOL_DEFINED
#define LW_THREAD_POOL_DEFINED
/// Runs the iterations `begin <= i < end`.
typedef void (*lw_task)(void* context, int64_t begin, int64_t end);

/// A host's own threads.
typedef struct lw_thread_pool {
  /// At least 1. At 1, `parallel_for` is not used and may be null.
  int threads;
  /// Covers the range exactly once with calls of `task`, of about `grain` iterations or more each, and returns when
  /// all have ended.
  void (*parallel_for)(void* user, int64_t begin, int64_t end, int64_t grain, lw_task task, void* context);
  void* user;
} lw_thread_pool;
#endif

/// Machine code for a kernel, which is freed with the handle.
typedef struct lw_compiled lw_compiled;

lw_status lw_compile(const lw_kernel* kernel, const lw_options* options, lw_compiled** compiled);
/// Two new kernels that do the work of `kernel`. `prepare` does what depends only on the `count` `in` buffers named in
/// `constants`, such as packing them, and is run once. `run` takes its outputs as its last inputs.
lw_status lw_kernel_split_constants(const lw_kernel* kernel, const char* const* constants, size_t count,
                                    const lw_options* options, lw_kernel** prepare, lw_kernel** run);
void lw_compiled_free(lw_compiled* compiled);

/// A new handle to the kernel that was compiled.
lw_status lw_compiled_kernel(const lw_compiled* compiled, lw_kernel** kernel);
lw_status lw_compiled_from_cache(const lw_compiled* compiled, int* answer);

// A kernel fills the caller's arrays, so its arguments come first. A null `pool` means the built-in one.

/// Runs on whole arrays. Sizes follow from shapes where they can. A missing argument, a wrong type or shape, or an
/// overlap with a written array is an `LW_USAGE_ERROR`.
lw_status lw_run(const lw_arguments* arguments, const lw_compiled* compiled, const lw_thread_pool* pool);
/// Runs with the least overhead: the caller vouches for the buffers' addresses, types, lengths and overlaps. There is
/// a pointer for each parameter, in order: to a buffer's first element, a size (`int64_t`) or a scalar of its own type.
lw_status lw_call(void* const* arguments, const lw_compiled* compiled, const lw_thread_pool* pool);

// ---- Inspecting; these work for any target ----

// They only read the kernels, which threads may share. C would not convert `lw_kernel**` to an array of const handles.

typedef int32_t lw_format;
enum {
  LW_FORMAT_CPP,
  LW_FORMAT_IR,
  LW_FORMAT_LLVM,
  LW_FORMAT_ASSEMBLY,
  LW_FORMAT_HEADER,
  LW_FORMAT_OBJECT,
  LW_FORMAT_SCHEDULE
};
typedef int32_t lw_report;
enum { LW_REPORT_TEXT, LW_REPORT_JSON, LW_REPORT_HTML };

/// One stage of compiling.
lw_status lw_emit(lw_kernel* const* kernels, size_t count, lw_format format, const lw_options* options, lw_text** text);
/// The IR after `pass`, one of `lw_pass_names`.
lw_status lw_emit_ir_after(lw_kernel* const* kernels, size_t count, const char* pass, const lw_options* options,
                           lw_text** text);
/// The names last for ever.
lw_status lw_pass_names(const char** names, size_t capacity, size_t* count);
/// What became of each loop, and why.
lw_status lw_explain(lw_kernel* const* kernels, size_t count, lw_report report, const lw_options* options,
                     lw_text** text);

// ---- Tuning ----

/// Plans that were found by timing, for any number of kernels and CPUs.
typedef struct lw_record lw_record;

/// Reads what this or any earlier release wrote. `file_name` is for messages only, and may be null.
lw_status lw_record_from_json(const char* json, const char* file_name, lw_record** record);
lw_status lw_record_to_json(const lw_record* record, lw_text** json);
/// The entries of both. One of `newer` replaces one for the same kernel, CPU, target, threads and options.
lw_status lw_record_merge(const lw_record* older, const lw_record* newer, lw_record** merged);
void lw_record_free(lw_record* record);

/// A kernel that has an entry in `record` for this CPU and target gets that plan, except in deterministic mode.
lw_status lw_options_set_plan(lw_options* options, const lw_record* record);
/// Whether `kernel` takes its plan from the record of `options`.
lw_status lw_is_tuned(const lw_kernel* kernel, const lw_options* options, int* answer);

/// Hears of each candidate: how many have been tried, in how long, and the best speed-up so far. If it returns other
/// than 0, the search is abandoned with an `LW_USAGE_ERROR`.
typedef struct lw_progress {
  int (*report)(void* user, int candidates, double seconds, double speedup);
  void* user;
} lw_progress;

typedef struct lw_tune_options lw_tune_options;

lw_status lw_tune_options_create(lw_tune_options** tune_options);
void lw_tune_options_free(lw_tune_options* tune_options);
/// For the search and the confirmation together.
lw_status lw_tune_options_set_budget(lw_tune_options* tune_options, double seconds);
// These two copy the structure. Null means the built-in threads, and no reports.
lw_status lw_tune_options_set_pool(lw_tune_options* tune_options, const lw_thread_pool* pool);
lw_status lw_tune_options_set_progress(lw_tune_options* tune_options, const lw_progress* progress);

/// The outcome of a search.
typedef struct lw_tuning lw_tuning;

/// Searches for the fastest plan on copies of `arguments`, which are never changed. `tune_options` may be null.
lw_status lw_tune(const lw_kernel* kernel, const lw_arguments* arguments, const lw_options* options,
                  const lw_tune_options* tune_options, lw_tuning** tuning);
void lw_tuning_free(lw_tuning* tuning);

/// A new record with one entry, for this kernel and CPU, also if the default plan stays.
lw_status lw_tuning_record(const lw_tuning* tuning, lw_record** record);
/// How the plan differs from the default, for people; "" if it does not. It lasts as long as the handle.
lw_status lw_tuning_choices(const lw_tuning* tuning, const char** choices);
/// One run with each plan.
lw_status lw_tuning_times(const lw_tuning* tuning, double* default_ns, double* tuned_ns);
/// The plans that were tried, and those of them that failed or gave other outputs than the default.
lw_status lw_tuning_counts(const lw_tuning* tuning, int* candidates, int* rejected);

#ifdef __cplusplus
}
#endif

#endif  // LANEWISE_H
