// Programs from C.

#include <lanewise/program.h>

#include <lanewise/program.hpp>
#include "api/c/handles.h"

using namespace lanewise;
using namespace lanewise::api::c;

// NOLINTBEGIN(readability-identifier-naming): the names are those of C.
struct lw_program {
  Program program;
};

struct lw_program_builder {
  ProgramBuilder builder;
};

struct lw_compiled_program {
  CompiledProgram compiled;
};
// NOLINTEND(readability-identifier-naming)

namespace {

const Program& program_of(const lw_program* program) { return required(program, "program").program; }

ProgramBuilder& builder_of(lw_program_builder* builder) { return required(builder, "builder").builder; }

ProgramBuilder::Expressions expressions_of(const char* const* texts, size_t count, std::string_view name) {
  ProgramBuilder::Expressions expressions;
  for (const char* text : array_of(texts, count, name)) expressions.emplace_back(text_of(text, name));
  return expressions;
}

Constants constants_of(const lw_arguments* given) {
  Constants constants;
  if (given == nullptr) return constants;
  for (const auto& [name, argument] : given->arguments) {
    if (!std::holds_alternative<Array>(argument)) throw BadCall("the constant '" + name + "' must be an array");
    constants[name] = std::get<Array>(argument);
  }
  return constants;
}

OutsideFunction function_of(const lw_outside_function& function) {
  if (function.call == nullptr) refuse_null("a function's call");
  return [function, name = std::string(function.name)](std::span<void* const> arguments) {
    if (const int status = function.call(function.user, arguments.data(), arguments.size()); status != 0)
      throw RunError("the function '" + name + "' failed with " + std::to_string(status));
  };
}

}  // namespace

lw_status lw_program_parse(const char* source, const char* file_name, lw_program** program) {
  return returning(program,
                   [&] { return new lw_program{parse_program(text_of(source, "source"), file_name_of(file_name))}; });
}

void lw_program_free(lw_program* program) { delete program; }

lw_status lw_program_text(const lw_program* program, lw_text** text) {
  return returning(text, [&] { return new lw_text{program_of(program).text()}; });
}

lw_status lw_program_signature(const lw_program* program, lw_kernel** kernel) {
  return returning(kernel, [&] { return new lw_kernel{program_of(program).signature()}; });
}

lw_status lw_program_builder_create(const char* name, lw_program_builder** builder) {
  return returning(builder, [&] { return new lw_program_builder{ProgramBuilder(text_of(name, "name"))}; });
}

void lw_program_builder_free(lw_program_builder* builder) { delete builder; }

lw_status lw_program_build_parameter(lw_program_builder* builder, const char* name, lw_parameter_kind kind,
                                     lw_type type, const char* const* extents, size_t rank) {
  return guarded([&] {
    builder_of(builder).parameter(text_of(name, "name"), choice(kind, ParameterKind::InOut, "parameter kind"),
                                  type_of(type), expressions_of(extents, rank, "extents"));
  });
}

lw_status lw_program_build_constant(lw_program_builder* builder, const char* name, lw_type type, const int64_t* shape,
                                    size_t rank) {
  return guarded([&] {
    const std::span extents = array_of(shape, rank, "shape");
    builder_of(builder).constant(text_of(name, "name"), type_of(type), {extents.begin(), extents.end()});
  });
}

lw_status lw_program_build_local(lw_program_builder* builder, const char* name, lw_type type,
                                 const char* const* extents, size_t rank) {
  return guarded([&] {
    builder_of(builder).local(text_of(name, "name"), type_of(type), expressions_of(extents, rank, "extents"));
  });
}

lw_status lw_program_build_check(lw_program_builder* builder, const char* condition, const char* complaint) {
  return guarded([&] { builder_of(builder).check(text_of(condition, "condition"), text_of(complaint, "complaint")); });
}

lw_status lw_program_build_call(lw_program_builder* builder, const lw_kernel* kernel, const char* const* arguments,
                                size_t count) {
  return guarded([&] { builder_of(builder).call(kernel_of(kernel), expressions_of(arguments, count, "arguments")); });
}

lw_status lw_program_build_call_outside(lw_program_builder* builder, const char* function, const char* const* arguments,
                                        size_t count) {
  return guarded([&] {
    builder_of(builder).call_outside(text_of(function, "function"), expressions_of(arguments, count, "arguments"));
  });
}

lw_status lw_program_builder_finish(const lw_program_builder* builder, lw_program** program) {
  return returning(program, [&] { return new lw_program{required(builder, "builder").builder.finish()}; });
}

lw_status lw_program_compile(const lw_program* program, const lw_arguments* constants,
                             const lw_outside_function* functions, size_t count, const lw_options* options,
                             lw_compiled_program** compiled) {
  return returning(compiled, [&] {
    Bindings bindings{.constants = constants_of(constants)};
    for (const lw_outside_function& function : array_of(functions, count, "functions")) {
      const std::string name = text_of(function.name, "a function's name");
      bindings.functions[name] = function_of(function);
    }
    return new lw_compiled_program{compile(program_of(program), bindings, options_of(options))};
  });
}

void lw_compiled_program_free(lw_compiled_program* compiled) { delete compiled; }

lw_status lw_compiled_program_source(const lw_compiled_program* compiled, lw_program** program) {
  return returning(program, [&] { return new lw_program{required(compiled, "compiled").compiled.program()}; });
}

lw_status lw_program_run(const lw_arguments* arguments, const lw_compiled_program* compiled,
                         const lw_thread_pool* pool) {
  return guarded([&] { required(compiled, "compiled").compiled.run(arguments_of(arguments), HostPool(pool).get()); });
}

lw_status lw_program_save(const lw_program* program, const lw_arguments* constants, const char* folder,
                          const lw_options* options) {
  return guarded([&] {
    save_program(program_of(program), constants_of(constants), text_of(folder, "folder"), options_of(options));
  });
}

lw_status lw_program_load(const char* folder, const lw_options* options, lw_compiled_program** compiled) {
  return returning(
      compiled, [&] { return new lw_compiled_program{load_program(text_of(folder, "folder"), options_of(options))}; });
}
