#include "jit/backend/targets.h"

#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/TargetSelect.h>

#include <mutex>
#include <new>

#include "jit/backend/fail.h"
#include "jit/backend/stages.h"
#include "jit/error.h"

namespace lanewise::jit::backend {
namespace {

void initialize_x86() {
#if LANEWISE_LLVM_X86
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86AsmParser();
#endif
}

void initialize_aarch64() {
#if LANEWISE_LLVM_AARCH64
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeAArch64AsmParser();
#endif
}

Target x86(const char* level, const char* features, const char* common_cpu, unsigned spill_alignment,
           bool has_mask_registers) {
  static std::once_flag once;
  std::call_once(once, initialize_x86);
  return {.triple = "x86_64-pc-linux-gnu",
          .cpu = level,
          .features = features,
          .common_cpu = common_cpu,
          .flags = {"-mprefer-vector-width=512"},
          .loop_alignment = 32,
          .spill_alignment = spill_alignment,
          .intel_syntax = true,
          .has_mask_registers = has_mask_registers};
}

/// ARMv8.0-A, which every AArch64 processor runs.
Target aarch64() {
  static std::once_flag once;
  std::call_once(once, initialize_aarch64);
  return {.triple = "aarch64-unknown-linux-gnu",
          .cpu = "generic",
          .features = "+neon",
          .common_cpu = "neoverse-n1",
          .flags = {"-target-feature", "+neon", "-target-abi", "aapcs", "-fno-signed-char"},
          .has_structure_accesses = true};
}

}  // namespace

void fail(const std::string& message) { throw Error(message); }

void initialize_llvm() {
  static std::once_flag once;
  std::call_once(once, [] {
  // The list of targets has no lock, so it is complete before anything reads it.
#if LANEWISE_LLVM_X86
    LLVMInitializeX86TargetInfo();
#endif
#if LANEWISE_LLVM_AARCH64
    LLVMInitializeAArch64TargetInfo();
#endif
    // Without these, LLVM ends the host's process.
    llvm::install_fatal_error_handler([](void*, const char* reason, bool) { fail(reason); });
    llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
  });
}

Target prepare_target(Isa isa) {
  initialize_llvm();
  // The plan has already chosen between a gather and a load for each lane; LLVM must not overrule it.
  constexpr const char* kKeepGathers = "+fast-gather";
  switch (isa) {
    case Isa::Sse42: return x86("x86-64-v2", "", "skylake", /*spill_alignment=*/0, /*has_mask_registers=*/false);
    case Isa::Avx2:
      return x86("x86-64-v3", kKeepGathers, "skylake", /*spill_alignment=*/32, /*has_mask_registers=*/false);
    case Isa::Avx512:
      return x86("x86-64-v4", kKeepGathers, "icelake-server", /*spill_alignment=*/64, /*has_mask_registers=*/true);
    case Isa::Neon: break;
  }
  return aarch64();
}

}  // namespace lanewise::jit::backend
