// A light pipeline. The source arrives vectorized, unrolled and simplified: what is left is to dissolve the wrappers.

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <vector>

#include "jit/backend/fail.h"
#include "jit/backend/stages.h"
#include "jit/backend/targets.h"

namespace lanewise::jit::backend {
namespace {

/// Run on each wrapper before it is inlined, so that its stack slots are removed once and not at every use.
constexpr const char* kWrapperPasses = "sroa";

/// Run on each instance, at build time. They must leave `__builtin_constant_p` open.
constexpr const char* kInstancePasses =
    "early-cse,simplifycfg,instcombine<no-verify-fixpoint>,loop(loop-rotate,loop-unroll-full),"
    "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";

/// Run on each function that remains, with everything inlined.
constexpr const char* kKernelPasses =
    "lower-expect,sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm<no-allowspeculation>,loop-rotate,licm<allowspeculation>),loop(indvars,loop-unroll-full),"
    "sroa,lower-constant-intrinsics,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";

/// For a huge function. In `instcombine` and the loop passes, each use of a value looks at all its other uses and at
/// every branch on it, which takes quadratic time.
constexpr const char* kHugeKernelPasses =
    "lower-expect,sroa,early-cse,lower-constant-intrinsics,instsimplify,simplifycfg,adce";

/// In instructions.
constexpr unsigned kSmallFunction = 60;

void check(llvm::Error error) {
  if (error) fail(llvm::toString(std::move(error)));
}

/// Runs pipelines that are given in the syntax of `opt -passes`.
class PassRunner {
 public:
  explicit PassRunner(llvm::TargetMachine& machine) : builder_(&machine) {
    builder_.registerModuleAnalyses(module_analyses_);
    builder_.registerFunctionAnalyses(function_analyses_);
    builder_.registerLoopAnalyses(loop_analyses_);
    builder_.crossRegisterProxies(loop_analyses_, function_analyses_, call_graph_analyses_, module_analyses_);
  }

  template <typename Manager>
  Manager parse(const char* pipeline) {
    Manager passes;
    check(builder_.parsePassPipeline(passes, pipeline));
    return passes;
  }

  void run(llvm::FunctionPassManager& passes, llvm::Function& function) {
    passes.run(function, function_analyses_);
    // Inlining changes functions without telling the analyses.
    function_analyses_.clear(function, function.getName());
  }

  void run_on_all(const char* pipeline, llvm::Module& module, const FunctionSet& except) {
    auto passes = parse<llvm::FunctionPassManager>(pipeline);
    for (llvm::Function& function : module) {
      if (!function.isDeclaration() && !except.contains(&function)) run(passes, function);
    }
  }

  void remove_unused(llvm::Module& module) {
    parse<llvm::ModulePassManager>("globaldce").run(module, module_analyses_);
  }

 private:
  llvm::PassBuilder builder_;
  llvm::LoopAnalysisManager loop_analyses_;
  llvm::FunctionAnalysisManager function_analyses_;
  llvm::CGSCCAnalysisManager call_graph_analyses_;
  llvm::ModuleAnalysisManager module_analyses_;
};

/// The direct calls of functions that have a body.
std::vector<llvm::CallBase*> calls_in(llvm::Function& function) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call && call->getCalledFunction() && !call->getCalledFunction()->isDeclaration()) calls.push_back(call);
  }
  return calls;
}

void inline_call(llvm::CallBase& call) {
  llvm::InlineFunctionInfo info;
  // A call that cannot be inlined stays a call.
  static_cast<void>(llvm::InlineFunction(call, info, /*MergeAttributes=*/true));
}

bool is_wrapper(const llvm::Function& function) {
  return function.hasFnAttribute(llvm::Attribute::AlwaysInline) || function.hasLinkOnceLinkage() ||
         (function.hasLocalLinkage() && function.hasOneUse()) || function.getInstructionCount() <= kSmallFunction;
}

/// Inlines templates, inline functions and small ones, from the leaves up. It needs none of the analyses that make
/// LLVM's own inliner slow.
class WrapperInliner {
 public:
  /// The functions of `flat` have been through this before.
  WrapperInliner(PassRunner& runner, const FunctionSet& flat)
      : runner_(runner),
        passes_(runner.parse<llvm::FunctionPassManager>(kWrapperPasses)),
        started_(flat),
        finished_(flat) {}

  void flatten(llvm::Function& function) {
    if (function.isDeclaration() || !started_.insert(&function).second) return;
    // Inlining moves the rest of the call's block, which is short when the later calls go first.
    const std::vector<llvm::CallBase*> calls = calls_in(function);
    for (llvm::CallBase* call : llvm::reverse(calls)) {
      llvm::Function& callee = *call->getCalledFunction();
      flatten(callee);
      const bool recursive = !finished_.contains(&callee);
      if (!recursive && !call->isNoInline() && is_wrapper(callee)) inline_call(*call);
    }
    runner_.run(passes_, function);
    finished_.insert(&function);
  }

 private:
  PassRunner& runner_;
  llvm::FunctionPassManager passes_;
  FunctionSet started_;
  FunctionSet finished_;
};

/// Objects for different ISAs may meet in one program, where none must call another's copy of a function.
void make_internal(llvm::GlobalObject& object) {
  object.setLinkage(llvm::GlobalValue::InternalLinkage);
  object.setComdat(nullptr);
}

bool is_c_function(const llvm::GlobalObject& object) {
  return llvm::isa<llvm::Function>(object) && object.hasExternalLinkage() && !object.getName().starts_with("_Z");
}

/// On AArch64 a `Vec` is returned as its own named type, and the linker confuses named types of one layout. A call
/// whose type then differs from its function's could not be inlined.
void repair_calls_of(llvm::Function& function) {
  for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    if (!call || call->getCalledOperand() != &function || call->getType() == function.getReturnType()) continue;
    llvm::IRBuilder<> builder(call);
    llvm::Value* result = builder.CreateCall(&function, llvm::SmallVector<llvm::Value*>(call->args()));
    call->replaceAllUsesWith(builder.CreateAggregateCast(result, call->getType()));
    call->eraseFromParent();
  }
}

/// Adds the functions of `bitcode` that `module` calls, and returns them. The bodies of the others are never read.
FunctionSet link_needed(llvm::Module& module, std::string_view bitcode) {
  const auto is_missing = [](const llvm::Function& function) {
    return function.isDeclaration() && !function.isIntrinsic();
  };
  if (llvm::none_of(module, is_missing)) return {};

  auto library = llvm::getLazyBitcodeModule(llvm::MemoryBufferRef(bitcode, "prelude"), module.getContext());
  check(library.takeError());
  FunctionSet own;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) own.insert(&function);
  }
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded)) {
    fail("cannot link the kernel with the vector library");
  }

  FunctionSet linked;
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || own.contains(&function)) continue;
    make_internal(function);
    repair_calls_of(function);
    linked.insert(&function);
  }
  return linked;
}

/// Gives every function the machine's own settings, wherever it came from.
void retarget(llvm::Module& module, const Job& job, const llvm::TargetMachine& machine) {
  for (llvm::Function& function : module) {
    if (function.isIntrinsic()) continue;
    // An ahead-of-time entry point tests the CPU, so it must run on any.
    if (function.getFnAttribute("target-cpu").getValueAsString() == "x86-64") continue;
    function.addFnAttr("target-cpu", machine.getTargetCPU());
    function.addFnAttr("target-features", machine.getTargetFeatureString());
    function.addFnAttr("tune-cpu", job.tuning);
    // Functions that differ in this would each need a subtarget, which is slow to build.
    function.removeFnAttr("min-legal-vector-width");
  }
}

/// LLVM does not realign the stack for spills alone, so they would cross cache lines at some callers' stack depths.
void align_spills(llvm::Function& function, unsigned bytes) {
  const auto is_vector = [](const llvm::Instruction& instruction) { return instruction.getType()->isVectorTy(); };
  if (llvm::any_of(llvm::instructions(function), is_vector))
    function.addFnAttr(llvm::Attribute::getWithStackAlignment(function.getContext(), llvm::Align(bytes)));
}

}  // namespace

void optimize_instances(llvm::Module& module, llvm::TargetMachine& machine) {
  PassRunner runner(machine);
  runner.remove_unused(module);
  WrapperInliner inliner(runner, {});
  for (llvm::Function& function : module) inliner.flatten(function);
  runner.remove_unused(module);
  runner.run_on_all(kInstancePasses, module, {});
  // Every compile reads all the attributes, and these long ones would be most of that work. `retarget` restores them.
  for (llvm::Function& function : module) function.removeFnAttr("target-features");
}

void optimize(llvm::Module& module, const Job& job, llvm::TargetMachine& machine) {
  PassRunner runner(machine);
  const FunctionSet instances = link_needed(module, job.prelude.instances);
  retarget(module, job, machine);
  WrapperInliner inliner(runner, instances);
  for (llvm::Function& function : module) inliner.flatten(function);
  runner.remove_unused(module);
  if (!job.options.contract) llvm::for_each(module, forbid_contraction);

  const FunctionSet math = link_needed(module, job.prelude.math);
  retarget(module, job, machine);
  inline_math(module, math);
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (!object.isDeclaration() && !object.hasAppendingLinkage() && !is_c_function(object)) make_internal(object);
  }
  FunctionSet finished = math;
  auto huge_passes = runner.parse<llvm::FunctionPassManager>(kHugeKernelPasses);
  for (llvm::Function& function : module) {
    if (is_huge(function) && finished.insert(&function).second) runner.run(huge_passes, function);
  }
  llvm::for_each(module, shield_from_instcombine);
  runner.run_on_all(kKernelPasses, module, /*except=*/finished);
  llvm::for_each(module, remove_shields);
  const Target target = prepare_target(job.options.isa);
  if (!target.has_mask_registers) {
    for (llvm::Function& function : module) {
      if (math.contains(&function)) continue;
      widen_masks(function);
      if (target.has_structure_accesses) join_structure_accesses(function);
    }
    runner.run_on_all("adce", module, /*except=*/math);
  }
  runner.remove_unused(module);
  if (job.options.contract && job.options.isa == Isa::Neon) llvm::for_each(module, unmark_sums_of_unmarked_products);
  if (machine.getTargetTriple().isX86()) {
    for (llvm::Function& function : module) shield_from_x86_selection(function, target.has_mask_registers);
  }
  for (llvm::Function& function : module) {
    if (target.spill_alignment > 0 && !math.contains(&function)) align_spills(function, target.spill_alignment);
  }
  llvm::for_each(module, spill_many_parameters);
  for (llvm::Function& function : llvm::make_filter_range(module, is_huge)) split_long_blocks(function);
}

}  // namespace lanewise::jit::backend
