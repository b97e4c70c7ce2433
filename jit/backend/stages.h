#pragma once

// The stages of `compile` and `precompile`.

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/StringRef.h>

#include <memory>
#include <string>

#include "jit/backend/backend.h"

namespace llvm {
class Function;
class LLVMContext;
class Module;
class TargetMachine;
namespace legacy {
class PassManager;
}  // namespace legacy
}  // namespace llvm

namespace lanewise::jit::backend {

inline constexpr const char* kSourceName = "kernel.cpp";

/// Registers the targets, and turns LLVM's fatal errors into exceptions. Only the first call does anything.
void initialize_llvm();

/// C++ to unoptimized IR.
std::unique_ptr<llvm::Module> translate(const Job& job, llvm::LLVMContext& context);

/// Writes the precompiled header. Returns unoptimized IR, in which the functions that the header leaves without a body
/// are the only external ones.
std::unique_ptr<llvm::Module> translate_prelude(const std::map<std::string, std::string>& headers, Isa isa,
                                                const std::string& output_path, llvm::LLVMContext& context);

/// Does ahead of time as much of `optimize` as can be done without the callers.
void optimize_instances(llvm::Module& module, llvm::TargetMachine& machine);

using FunctionSet = llvm::SmallPtrSet<llvm::Function*, 32>;

/// Inlines calls of `math`, as far as a budget goes. It leaves dead instructions behind.
void inline_math(llvm::Module& module, const FunctionSet& math);

/// Keeps masks in full-width lanes, for targets without mask registers. It leaves dead instructions behind.
void widen_masks(llvm::Function& function);

/// Joins the loads or stores of interleaved fields, for NEON. It leaves dead instructions behind.
void join_structure_accesses(llvm::Function& function);

void forbid_contraction(llvm::Function& function);
/// For NEON, whose code generator looks only at the sum's mark, and would fuse the last product of a math function.
void unmark_sums_of_unmarked_products(llvm::Function& function);

/// Between these two, instcombine does not see the patterns that it gets wrong.
void shield_from_instcombine(llvm::Function& function);
void remove_shields(llvm::Function& function);
/// The same for x86's instruction selection. No pass over the IR can follow.
void shield_from_x86_selection(llvm::Function& function, bool has_mask_registers);
/// An empty pipeline for code generation, which will leave out or guard the faulty passes that it is given.
std::unique_ptr<llvm::legacy::PassManager> make_code_passes(Isa isa);

bool is_huge(const llvm::Function& function);
/// Keeps the parameters on the stack if there are hundreds. Each would cost the register allocator time in every block.
void spill_many_parameters(llvm::Function& function);
/// Instruction selection and register allocation take quadratic time in the length of a block.
void split_long_blocks(llvm::Function& function);
/// Whether an optional pass of code generation does so in the size of a function.
bool takes_quadratic_time(llvm::StringRef pass);

/// Links the instances and the math that `module` calls, inlines, and runs the passes.
void optimize(llvm::Module& module, const Job& job, llvm::TargetMachine& machine);

/// Replaces the line tables by one for the source alone, in which inlined code has the line of its call. With
/// `debug`, it comes with all else that a debugger needs to break in a function and to unwind it.
void keep_only_kernel_lines(llvm::Module& module, const std::optional<DebugNames>& debug);

}  // namespace lanewise::jit::backend
