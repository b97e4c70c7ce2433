#pragma once

#include <array>
#include <atomic>

#include "program/memory.h"
#include "program/program.h"

namespace lanewise {
namespace program {

/// Runs a kernel. Without a pool, it uses the built-in one.
using KernelCall = std::function<void(void* const* arguments, ThreadPool* pool)>;

/// A program's constants, in one block.
class Weights {
 public:
  /// Uninitialised.
  explicit Weights(std::span<const Constant> constants);

  std::byte* data(std::size_t constant) const { return memory_.data() + offsets_[constant]; }

 private:
  std::vector<std::int64_t> offsets_;
  Memory memory_;
};

/// What one call needs for itself. It is kept for the next, which mostly has the same sizes.
struct Frame {
  bool is_planned = false;
  std::vector<std::uint64_t> planned_for;  ///< The sizes and scalars, by the positions of their parameters.
  std::vector<std::int64_t> numbers;
  std::vector<std::int64_t> offsets;
  std::int64_t bytes = 0;
  Memory memory;
  std::vector<void*> arguments;
};

/// Frames between calls. It has no lock, so a `fork()` cannot catch one held.
class SpareFrames {
 public:
  SpareFrames() = default;
  SpareFrames(const SpareFrames&) = delete;
  SpareFrames& operator=(const SpareFrames&) = delete;
  ~SpareFrames();

  std::unique_ptr<Frame> take();
  void put(std::unique_ptr<Frame> frame);

 private:
  std::array<std::atomic<Frame*>, 64> slots_{};
};

/// `options`, with what the program's text asks for.
Options options_for(const Program& program, Options options);

/// The arrays for the program's constants, in order. Throws a `UsageError` unless they are exactly those.
std::vector<const Array*> match_constants(const Program& program, const Constants& constants);

std::vector<KernelCall> compile_kernels(const Program& program, const Options& options);

struct CallOptions {
  ThreadPool* pool = nullptr;
  /// Takes the locals from the thread's scratch memory, which all programs and kernels share.
  bool borrows_memory = false;
  /// If not empty, it gets the seconds of each step.
  std::span<double> seconds;
};

void call(const CompiledProgram& compiled, void* const* arguments, const CallOptions& options);
/// The same, after the checks of `CompiledProgram::run`.
void run(const CompiledProgram& compiled, const Arguments& arguments, const CallOptions& options);

/// The bytes of the locals in such a call.
std::int64_t bytes_of_locals(const Program& program, const Arguments& arguments);

/// Calls `work`, whose messages about a program's signature would call it a kernel.
void as_program(const std::function<void()>& work);

}  // namespace program

struct CompiledProgram::State {
  State(Program source, std::vector<program::KernelCall> calls, program::Weights constants,
        std::vector<OutsideFunction> outside = {})
      : program(std::move(source)),
        kernels(std::move(calls)),
        weights(std::move(constants)),
        functions(std::move(outside)) {}

  Program program;
  std::vector<program::KernelCall> kernels;
  program::Weights weights;
  std::vector<OutsideFunction> functions;
  mutable program::SpareFrames frames;
};

}  // namespace lanewise
