#pragma once

// The public C++ interface of lanewise. Every function may be called from many threads at once, and the classes are
// cheap handles to immutable data.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lanewise {

std::string_view version();

// ---- Errors ----

/// The base of all that lanewise throws. By itself it is a fault in lanewise, not in its input.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Text that is not a valid kernel or schedule. The message has the file, line, column, cause and the line itself.
class SourceError : public Error {
 public:
  SourceError(const std::string& message, int line, int column) : Error(message), line_(line), column_(column) {}
  int line() const { return line_; }
  int column() const { return column_; }

 private:
  int line_;
  int column_;
};

/// A wrong option or argument. Nothing ran.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A kernel failed as it ran. The message has the kernel, the line or label, and the offending value.
class RunError : public Error {
 public:
  using Error::Error;
};

// ---- Kernels ----

enum class Type : std::uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, F8E4M3, F8E5M2 };

/// The name in `.loop` text.
std::string_view name_of(Type type);
/// Bytes in memory.
int size_of(Type type);

enum class ParameterKind : std::uint8_t { Size, Scalar, In, Out, InOut };

struct Parameter {
  std::string name;
  ParameterKind kind;
  Type type;

  bool is_buffer() const { return kind != ParameterKind::Size && kind != ParameterKind::Scalar; }
  bool is_written() const { return kind == ParameterKind::Out || kind == ParameterKind::InOut; }
};

using Shape = std::vector<std::int64_t>;

/// A view of dense, row-major memory that the caller owns.
struct Array {
  void* data = nullptr;
  Type type = Type::F32;
  Shape shape;
  bool writable = true;
};

/// A number is converted to its parameter's type: rounded for a float, and refused if an integer cannot hold it.
using Argument = std::variant<Array, bool, std::int64_t, std::uint64_t, double>;
using Arguments = std::map<std::string, Argument, std::less<>>;
using Sizes = std::map<std::string, std::int64_t, std::less<>>;

/// A verified kernel.
class Kernel {
 public:
  struct State;
  explicit Kernel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  const std::string& name() const;
  const std::vector<Parameter>& parameters() const;
  /// A message for each loop that lacks `in order` although its iterations provably depend on each other. It runs in
  /// order.
  const std::vector<std::string>& warnings() const;

  /// The sizes that are among `arguments`, or follow from the shapes of the arrays there. Some may be missing.
  Sizes infer_sizes(const Arguments& arguments) const;
  /// The shape that `buffer` has with these sizes.
  Shape shape_of(std::string_view buffer, const Sizes& sizes) const;

  /// This kernel with another schedule: steps, or one `schedule` block (see docs/schedules.md). Bad syntax is a
  /// `SourceError` here, and a step that cannot apply is one when the kernel is compiled, emitted or explained.
  [[nodiscard]] Kernel with_schedule(std::string_view text, std::string_view file_name = "<schedule>") const;

  /// For lanewise's own use.
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// The kernels of a `.loop` text, at least one. `file_name` is for messages only.
std::vector<Kernel> parse(std::string_view text, std::string_view file_name = "<text>");

// ---- Compiling ----

enum class Target : std::uint8_t { Native, Sse42, Avx2, Avx512, Neon };
enum class Vectorize : std::uint8_t { Auto, Always, Never };
enum class Bounds : std::uint8_t { Checked, Trusted };

/// Plans that `tune` of <lanewise/tune.hpp> found by timing, for any number of kernels and CPUs.
class TuningRecord {
 public:
  struct State;
  TuningRecord() = default;
  explicit TuningRecord(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// Reads what this or any earlier release wrote; all else is a `UsageError`. `file_name` is for messages only.
  static TuningRecord from_json(std::string_view text, std::string_view file_name = "<text>");
  std::string to_json() const;

  /// The entries of both. One of `newer` replaces one for the same kernel, CPU, target, threads and options.
  [[nodiscard]] TuningRecord merged(const TuningRecord& newer) const;

  /// For lanewise's own use.
  const State& state() const;

 private:
  std::shared_ptr<const State> state_;
};

struct Options {
  Target target = Target::Native;
  /// The size of the built-in thread pool, up to 1,024; 0 means a thread for each CPU that the process may use.
  int threads = 0;
  Vectorize vectorize = Vectorize::Auto;
  /// A loop stays scalar with more per-lane operations than this number, or this share. Unset: the target's own.
  std::optional<int> non_contiguous_limit;
  std::optional<double> non_contiguous_share;
  /// With `Trusted`, the caller vouches that every access is inside its buffer.
  Bounds bounds = Bounds::Checked;
  /// The same bits for any number of threads.
  bool deterministic = false;
  /// Allows `a * b + c` to be rounded once.
  bool contract = false;
  /// Whether compiled code is looked up in the cache, and added to it.
  bool cache = true;
  /// Optimizations to switch off, of `optimization_names()`.
  std::vector<std::string> disable;
  /// A kernel that has an entry here for this CPU and target gets that plan, unless `deterministic` is set.
  TuningRecord plan;
};

/// Whether `kernel` takes its plan from `options.plan`.
bool is_tuned(const Kernel& kernel, const Options& options);

std::vector<std::string_view> optimization_names();
/// Whether this CPU can run code for `target`.
bool can_run(Target target);

/// A host's own threads, in place of the built-in pool.
class ThreadPool {
 public:
  /// Runs the iterations `begin <= i < end`, and never throws.
  using Function = void (*)(void* context, std::int64_t begin, std::int64_t end);

  virtual ~ThreadPool() = default;
  /// Asked once in each call of a kernel. At 1, `parallel_for` is not used.
  virtual int threads() const = 0;
  /// Covers the range exactly once with calls of `function`, of about `grain` iterations or more each, and returns
  /// when all have ended.
  virtual void parallel_for(std::int64_t begin, std::int64_t end, std::int64_t grain, Function function,
                            void* context) = 0;
};

/// Machine code for a kernel, which is freed with the last copy. Without a `pool`, calls use the built-in one.
class CompiledKernel {
 public:
  struct State;
  explicit CompiledKernel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  const Kernel& kernel() const;
  bool from_cache() const;

  /// Runs on whole arrays, by name. Sizes follow from shapes where they can. A missing argument, a wrong type or
  /// shape, or an overlap with a written array is a `UsageError`.
  void run(const Arguments& arguments, ThreadPool* pool = nullptr) const;

  /// Runs with the least overhead: the caller vouches for types, lengths and overlaps. There is a pointer for each
  /// parameter, in order: to a buffer's first element, or to a size (`std::int64_t`) or a scalar (of its own type).
  void call(void* const* arguments, ThreadPool* pool = nullptr) const;

  /// For lanewise's own use.
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// A target that this CPU cannot run is a `UsageError`.
CompiledKernel compile(const Kernel& kernel, const Options& options = {});

/// Two kernels that do the work of one. `prepare` takes the constant buffers and their sizes, and is run once. `run`
/// takes its outputs, under the same names, after the other parameters; it lacks each constant that it no longer reads.
struct ConstantSplit {
  Kernel prepare;
  Kernel run;
};

/// Moves out of `kernel` what depends only on the `in` buffers named in `constants`, such as packing them for the
/// target's register tiles. Both kernels stay right on any target.
ConstantSplit split_constants(const Kernel& kernel, const std::vector<std::string>& constants,
                              const Options& options = {});

// ---- Inspecting; these work for any target ----

enum class Format : std::uint8_t { Cpp, Ir, Llvm, Assembly, Header, Object, Schedule };

/// One stage of compiling; `Ir` is the IR after the last pass. A lone kernel's entry point is `lanewise_entry`; among
/// several, each has `lanewise_entry_` and its name. `Header` and `Object` (bytes) give each kernel a C entry point:
/// see docs/aot.md. `Schedule` is the one that was chosen: see docs/schedules.md.
std::string emit(std::span<const Kernel> kernels, Format format, const Options& options = {});
/// The IR after `pass`, one of `pass_names()`.
std::string emit_ir_after(std::span<const Kernel> kernels, std::string_view pass, const Options& options = {});
std::vector<std::string_view> pass_names();

/// What became of each loop, and why: for people, and as the JSON of `lanewise explain --json`.
std::string explain(std::span<const Kernel> kernels, const Options& options = {});
std::string explain_json(std::span<const Kernel> kernels, const Options& options = {});
/// The same as one self-contained page, with the source, the C++ and the assembly side by side.
std::string explain_html(std::span<const Kernel> kernels, const Options& options = {});

inline std::string emit(const Kernel& kernel, Format format, const Options& options = {}) {
  return emit({&kernel, 1}, format, options);
}
inline std::string emit_ir_after(const Kernel& kernel, std::string_view pass, const Options& options = {}) {
  return emit_ir_after({&kernel, 1}, pass, options);
}
inline std::string explain(const Kernel& kernel, const Options& options = {}) { return explain({&kernel, 1}, options); }
inline std::string explain_json(const Kernel& kernel, const Options& options = {}) {
  return explain_json({&kernel, 1}, options);
}
inline std::string explain_html(const Kernel& kernel, const Options& options = {}) {
  return explain_html({&kernel, 1}, options);
}

}  // namespace lanewise
