// Clang marks the operations that may fuse. These passes take marks away.

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include "jit/backend/stages.h"

namespace lanewise::jit::backend {
namespace {

/// Whether some lanes of `value` may come straight from a product without a mark.
bool holds_unmarked_product(const llvm::Value* value, int depth = 0) {
  constexpr int kMaxDepth = 8;
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction == nullptr) return false;
  if (instruction->getOpcode() == llvm::Instruction::FMul) return !instruction->hasAllowContract();
  if (!llvm::isa<llvm::UnaryOperator, llvm::ShuffleVectorInst, llvm::ExtractElementInst>(instruction)) return false;
  return depth == kMaxDepth || llvm::any_of(instruction->operand_values(), [&](const llvm::Value* operand) {
           return holds_unmarked_product(operand, depth + 1);
         });
}

}  // namespace

void forbid_contraction(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (llvm::isa<llvm::FPMathOperator>(instruction)) instruction.setHasAllowContract(false);
  }
}

void unmark_sums_of_unmarked_products(llvm::Function& function) {
  for (llvm::Instruction& sum : llvm::instructions(function)) {
    if (sum.getOpcode() != llvm::Instruction::FAdd && sum.getOpcode() != llvm::Instruction::FSub) continue;
    if (sum.hasAllowContract() &&
        (holds_unmarked_product(sum.getOperand(0)) || holds_unmarked_product(sum.getOperand(1))))
      sum.setHasAllowContract(false);
  }
}

}  // namespace lanewise::jit::backend
