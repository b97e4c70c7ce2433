#pragma once

// The stages of `compile`, in order.

#include <memory>
#include <string>

#include "jit/backend/backend.h"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
}  // namespace llvm

namespace lanewise::jit::backend {

inline constexpr const char* kTriple = "x86_64-pc-linux-gnu";

constexpr const char* architecture(Isa isa) {
  switch (isa) {
    case Isa::Sse42: return "x86-64-v2";
    case Isa::Avx2: return "x86-64-v3";
    case Isa::Avx512: return "x86-64-v4";
  }
  return "";
}

/// Registers the target, and turns LLVM's fatal errors into exceptions. Only the first call does anything.
void initialize_llvm();

/// C++ to unoptimized IR.
std::unique_ptr<llvm::Module> translate(const Job& job, llvm::LLVMContext& context);

/// Links the math that `module` calls, inlines, and runs the passes.
void optimize(llvm::Module& module, const Job& job, llvm::TargetMachine& machine);

}  // namespace lanewise::jit::backend
