// LLVM 22's instcombine merges a `select` into the masked load that feeds it, and puts the new load where the `select`
// was, even past a store to the same memory. It does so only for a load with one use, so each gets a second one.

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "jit/backend/stages.h"

namespace lanewise::jit::backend {
namespace {

bool calls(const llvm::Instruction& instruction, llvm::Intrinsic::ID intrinsic) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call != nullptr && call->getIntrinsicID() == intrinsic;
}

}  // namespace

void pin_masked_loads(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!calls(instruction, llvm::Intrinsic::masked_load)) continue;
    llvm::Function* use = llvm::Intrinsic::getOrInsertDeclaration(function.getParent(), llvm::Intrinsic::fake_use);
    llvm::IRBuilder<>(instruction.getNextNode()).CreateCall(use, {&instruction});
  }
}

void unpin_masked_loads(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (calls(instruction, llvm::Intrinsic::fake_use)) instruction.eraseFromParent();
  }
}

}  // namespace lanewise::jit::backend
