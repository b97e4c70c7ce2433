#include <fmt/core.h>

#include <chrono>
#include <cstring>
#include <utility>

#include "api/arguments.h"
#include "api/errors.h"
#include "api/kernel.h"
#include "ir/interpreter.h"
#include "program/compiled.h"
#include "program/memory_plan.h"
#include "runtime/invoke.h"

namespace lanewise {
namespace program {
namespace {

std::string about_a_program(std::string_view message) {
  constexpr std::string_view kKernel = "kernel";
  return message.starts_with(kKernel) ? fmt::format("program{}", message.substr(kKernel.size())) : std::string(message);
}

/// Fills the table of numbers and places the locals, unless the frame's last call had these sizes and scalars.
void plan(const Program::State& program, void* const* arguments, Frame& frame) {
  const std::vector<Parameter>& parameters = program.signature.parameters();
  frame.planned_for.resize(parameters.size());
  for (std::size_t at = 0; at < parameters.size(); ++at) {
    if (parameters[at].is_buffer()) continue;
    std::uint64_t bits = 0;
    std::memcpy(&bits, arguments[at], size_of(parameters[at].type));
    if (std::exchange(frame.planned_for[at], bits) != bits) frame.is_planned = false;
  }
  if (frame.is_planned) return;

  frame.numbers.resize(program.number_count);
  frame.offsets.resize(program.locals.size());
  frame.arguments.assign(arguments, arguments + parameters.size());
  frame.arguments.push_back(frame.numbers.data());
  // Compiling so small a kernel would take longer than all the runs of it.
  const auto failure =
      api::with_public_errors([&] { return ir::interpret(program.numbers.state().ir, frame.arguments); });
  if (failure) throw UsageError(about_a_program(failure->message));
  frame.bytes = place(program.locals, frame.numbers, frame.offsets);
  frame.is_planned = true;
}

void run_steps(const CompiledProgram::State& compiled, void* const* parameters, Frame& frame, std::byte* locals,
               const CallOptions& options) {
  const auto address_of = [&](const Operand& operand) -> void* {
    switch (operand.kind) {
      case Operand::Kind::Parameter: return parameters[operand.position];
      case Operand::Kind::Constant: return compiled.weights.data(operand.position);
      case Operand::Kind::Local: return locals + frame.offsets[operand.position];
      case Operand::Kind::Number: break;
    }
    return &frame.numbers[operand.position];
  };
  using Clock = std::chrono::steady_clock;
  const std::vector<Step>& steps = compiled.program.state().steps;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const Step& step = steps[at];
    frame.arguments.clear();
    for (const Operand& operand : step.arguments) frame.arguments.push_back(address_of(operand));
    const Clock::time_point start = options.seconds.empty() ? Clock::time_point() : Clock::now();
    if (step.is_outside) {
      compiled.functions[step.callee](frame.arguments);
    } else {
      compiled.kernels[step.callee](frame.arguments.data(), options.pool);
    }
    if (!options.seconds.empty()) options.seconds[at] = std::chrono::duration<double>(Clock::now() - start).count();
  }
}

}  // namespace

SpareFrames::~SpareFrames() {
  for (const std::atomic<Frame*>& slot : slots_) delete slot.load();
}

std::unique_ptr<Frame> SpareFrames::take() {
  for (std::atomic<Frame*>& slot : slots_) {
    if (slot.load(std::memory_order_relaxed) == nullptr) continue;
    if (Frame* frame = slot.exchange(nullptr)) return std::unique_ptr<Frame>(frame);
  }
  return std::make_unique<Frame>();
}

void SpareFrames::put(std::unique_ptr<Frame> frame) {
  for (std::size_t at = 0; frame && at < slots_.size(); ++at) frame.reset(slots_[at].exchange(frame.release()));
}

void as_program(const std::function<void()>& work) {
  try {
    work();
  } catch (const UsageError& error) {
    throw UsageError(about_a_program(error.what()));
  } catch (const RunError& error) {
    throw UsageError(about_a_program(error.what()));
  }
}

void call(const CompiledProgram& compiled, void* const* arguments, const CallOptions& options) {
  const CompiledProgram::State& state = compiled.state();
  std::unique_ptr<Frame> frame = state.frames.take();
  plan(state.program.state(), arguments, *frame);
  if (options.borrows_memory && frame->bytes > 0) {
    const std::unique_ptr<void, decltype(&runtime::release_scratch)> memory(runtime::acquire_scratch(frame->bytes),
                                                                            runtime::release_scratch);
    if (!memory)
      throw runtime::ScratchError(
          fmt::format("a program needs {} bytes, which the system does not have", frame->bytes));
    run_steps(state, arguments, *frame, static_cast<std::byte*>(memory.get()), options);
  } else {
    if (frame->memory.size() < frame->bytes) {
      frame->memory = {};  // So that the two are never held at once.
      frame->memory = Memory(frame->bytes);
    }
    run_steps(state, arguments, *frame, frame->memory.data(), options);
  }
  state.frames.put(std::move(frame));
}

void run(const CompiledProgram& compiled, const Arguments& arguments, const CallOptions& options) {
  std::optional<api::BoundArguments> bound;
  as_program([&] { bound.emplace(compiled.program().signature(), arguments); });
  call(compiled, bound->pointers().data(), options);
}

std::int64_t bytes_of_locals(const Program& program, const Arguments& arguments) {
  Frame frame;
  as_program(
      [&] { plan(program.state(), api::BoundArguments(program.signature(), arguments).pointers().data(), frame); });
  return frame.bytes;
}

}  // namespace program

void CompiledProgram::run(const Arguments& arguments, ThreadPool* pool) const {
  program::run(*this, arguments, {.pool = pool});
}

void CompiledProgram::call(void* const* arguments, ThreadPool* pool) const {
  program::call(*this, arguments, {.pool = pool});
}

}  // namespace lanewise
