#pragma once

// Programs: kernels that run one after another, with constants and one plan for the memory between them. See
// docs/programs.md. As in lanewise.hpp, the classes but the builder are cheap handles to immutable data.

#include <filesystem>
#include <functional>

#include <lanewise/lanewise.hpp>

namespace lanewise {

/// A verified program.
class Program {
 public:
  struct State;
  explicit Program(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// A kernel that does nothing, with the program's name and parameters. It infers sizes and gives shapes.
  const Kernel& signature() const;
  /// Those that run, once neighbouring calls are fused.
  const std::vector<Kernel>& kernels() const;
  const std::string& text() const;

  /// For lanewise's own use.
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// `file_name` is for messages only.
Program parse_program(std::string_view text, std::string_view file_name = "<text>");

/// Builds a program, a statement at a time. Extents, conditions and arguments are names or expressions as the text
/// spells them, such as "rows * 4". One that is more than that is a `SourceError` at once; all else is checked by
/// `finish`.
class ProgramBuilder {
 public:
  using Expressions = std::vector<std::string>;

  explicit ProgramBuilder(const std::string& program_name);

  /// A size or a scalar has no extents.
  void parameter(const std::string& name, ParameterKind kind, Type type = Type::I64, const Expressions& extents = {});
  void constant(const std::string& name, Type type, const Shape& shape);
  /// Memory that lasts from the first call that names it to the last.
  void local(const std::string& name, Type type, const Expressions& extents);
  /// Refuses the sizes and scalars for which `condition` is false.
  void check(const std::string& condition, const std::string& message);
  /// There is an argument for each of the kernel's parameters, in order.
  void call(const Kernel& kernel, const Expressions& arguments);
  /// Calls one of `Bindings::functions`. A buffer's name follows "in", "out" or "inout".
  void call_outside(const std::string& function, const Expressions& arguments);

  Program finish() const;

 private:
  std::string name_;
  Expressions parameters_;
  std::string body_;
  std::string kernels_;
  std::map<std::string, std::string> names_by_text_;
};

/// Takes a pointer for each argument: to a buffer's first element, or to a number of the expression's own type.
/// What it throws leaves the program's call.
using OutsideFunction = std::function<void(std::span<void* const> arguments)>;
using Constants = std::map<std::string, Array, std::less<>>;

/// What a program's text only names.
struct Bindings {
  Constants constants;
  std::map<std::string, OutsideFunction, std::less<>> functions;
};

/// Machine code and constants. It keeps the memory of its locals between calls.
class CompiledProgram {
 public:
  struct State;
  explicit CompiledProgram(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  const Program& program() const;

  /// As `CompiledKernel::run`. Sizes that a `check` of the program refuses are a `UsageError` too.
  void run(const Arguments& arguments, ThreadPool* pool = nullptr) const;
  /// As `CompiledKernel::call`.
  void call(void* const* arguments, ThreadPool* pool = nullptr) const;

  /// For lanewise's own use.
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// Copies the constants.
CompiledProgram compile(const Program& program, const Bindings& bindings = {}, const Options& options = {});

/// Writes the text, the constants, a C header and an object to `folder`, whole or not at all: see docs/export.md.
/// The folder is new, is empty, or holds an earlier program and nothing else. Outside calls are a `UsageError`.
void save_program(const Program& program, const Constants& constants, const std::filesystem::path& folder,
                  const Options& options = {});
/// The result has no further need of the folder.
CompiledProgram load_program(const std::filesystem::path& folder, const Options& options = {});

}  // namespace lanewise
