#ifndef LANEWISE_PROGRAM_H
#define LANEWISE_PROGRAM_H

// Programs from C, under the convention of lanewise.h. See docs/programs.md.

#include <lanewise.h>

#ifdef __cplusplus
extern "C" {
#endif

/// A verified program.
typedef struct lw_program lw_program;

/// `file_name` is for messages only, and may be null.
lw_status lw_program_parse(const char* source, const char* file_name, lw_program** program);
void lw_program_free(lw_program* program);
lw_status lw_program_text(const lw_program* program, lw_text** text);
/// A new kernel that does nothing, with the program's name and parameters. It infers sizes and gives shapes.
lw_status lw_program_signature(const lw_program* program, lw_kernel** kernel);

// ---- Building. Extents, conditions and arguments are names or expressions as the text spells them. ----

typedef struct lw_program_builder lw_program_builder;

lw_status lw_program_builder_create(const char* name, lw_program_builder** builder);
void lw_program_builder_free(lw_program_builder* builder);
/// A size or a scalar has a `rank` of 0.
lw_status lw_program_build_parameter(lw_program_builder* builder, const char* name, lw_parameter_kind kind,
                                     lw_type type, const char* const* extents, size_t rank);
lw_status lw_program_build_constant(lw_program_builder* builder, const char* name, lw_type type, const int64_t* shape,
                                    size_t rank);
lw_status lw_program_build_local(lw_program_builder* builder, const char* name, lw_type type,
                                 const char* const* extents, size_t rank);
lw_status lw_program_build_check(lw_program_builder* builder, const char* condition, const char* complaint);
lw_status lw_program_build_call(lw_program_builder* builder, const lw_kernel* kernel, const char* const* arguments,
                                size_t count);
/// A buffer's name follows "in", "out" or "inout".
lw_status lw_program_build_call_outside(lw_program_builder* builder, const char* function, const char* const* arguments,
                                        size_t count);
lw_status lw_program_builder_finish(const lw_program_builder* builder, lw_program** program);

// ---- Compiling and running ----

typedef struct lw_outside_function {
  const char* name;
  /// Takes a pointer for each argument, to a buffer or a number. Other than 0 ends the call with an `LW_RUN_ERROR`.
  int (*call)(void* user, void* const* arguments, size_t count);
  void* user;
} lw_outside_function;

/// Machine code and constants.
typedef struct lw_compiled_program lw_compiled_program;

/// Copies the `constants`, which may be null if there are none.
lw_status lw_program_compile(const lw_program* program, const lw_arguments* constants,
                             const lw_outside_function* functions, size_t count, const lw_options* options,
                             lw_compiled_program** compiled);
void lw_compiled_program_free(lw_compiled_program* compiled);
/// A new handle to the program that was compiled.
lw_status lw_compiled_program_source(const lw_compiled_program* compiled, lw_program** program);
/// As `lw_run`.
lw_status lw_program_run(const lw_arguments* arguments, const lw_compiled_program* compiled,
                         const lw_thread_pool* pool);

/// Writes the text, the constants, a C header and an object to `folder`, whole or not at all.
lw_status lw_program_save(const lw_program* program, const lw_arguments* constants, const char* folder,
                          const lw_options* options);
lw_status lw_program_load(const char* folder, const lw_options* options, lw_compiled_program** compiled);

#ifdef __cplusplus
}
#endif

#endif  // LANEWISE_PROGRAM_H
