// Hides from LLVM 22 the patterns of IR that it would compile wrongly. code_passes.cpp does so for machine code.

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

#include "jit/backend/stages.h"

namespace lanewise::jit::backend {
namespace {

using namespace llvm::PatternMatch;  // NOLINT(google-build-using-namespace)

bool calls(const llvm::Instruction& instruction, llvm::Intrinsic::ID intrinsic) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call != nullptr && call->getIntrinsicID() == intrinsic;
}

/// The use costs no instruction, and stops what LLVM does only to a value with one use.
void use_again(llvm::Instruction& value) {
  llvm::Function* use = llvm::Intrinsic::getOrInsertDeclaration(value.getModule(), llvm::Intrinsic::fake_use);
  llvm::IRBuilder<>(value.getNextNode()).CreateCall(use, {&value});
}

void replace_other_uses(llvm::Instruction& value, llvm::Value* user) {
  value.replaceUsesWithIf(user, [&](const llvm::Use& use) { return use.getUser() != user; });
}

void fence(llvm::Instruction& real) {
  replace_other_uses(real, llvm::IRBuilder<>(real.getNextNode()).CreateArithmeticFence(&real, real.getType()));
}

void hide_bits(llvm::Instruction& integer) {
  auto* signature = llvm::FunctionType::get(integer.getType(), {integer.getType()}, /*isVarArg=*/false);
  auto* nothing = llvm::InlineAsm::get(signature, "", "=r,0", /*hasSideEffects=*/false);
  replace_other_uses(integer, llvm::IRBuilder<>(integer.getNextNode()).CreateCall(nothing, {&integer}));
}

bool has_low_byte_of_minus_one_or_two(const llvm::Instruction& instruction) {
  const llvm::Type* type = instruction.getType();
  const bool is_integer =
      type->isIntegerTy(8) || type->isIntegerTy(16) || type->isIntegerTy(32) || type->isIntegerTy(64);
  return is_integer && llvm::isa<llvm::BinaryOperator, llvm::SelectInst>(instruction) &&
         llvm::computeKnownBits(&instruction, instruction.getDataLayout()).One.extractBits(7, 1).isAllOnes();
}

bool joins_bits(llvm::Instruction& instruction) {
  const auto some_bits = m_And(m_Value(), m_Value());
  return calls(instruction, llvm::Intrinsic::copysign) || match(&instruction, m_BinOp(some_bits, some_bits));
}

/// Multiplies in 32 bits, if this shifts a 64-bit product of 16-bit numbers.
void narrow_shifted_product(llvm::Instruction& shift) {
  llvm::Value* left = nullptr;
  llvm::Value* right = nullptr;
  if (!match(&shift, m_Shr(m_Mul(m_Value(left), m_Value(right)), m_Constant()))) return;
  const auto fits = [&](llvm::Value* factor) {
    return llvm::ComputeMaxSignificantBits(factor, shift.getDataLayout()) <= 16;
  };
  if (!fits(left) || !fits(right)) return;
  llvm::IRBuilder<> builder(&shift);
  llvm::Type* narrow = shift.getType()->getWithNewBitWidth(32);
  llvm::Value* product = builder.CreateMul(builder.CreateTrunc(left, narrow), builder.CreateTrunc(right, narrow));
  shift.setOperand(0, builder.CreateSExt(product, shift.getType()));
}

}  // namespace

void shield_from_instcombine(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    // It would merge a `select` into the load, and put the new load where the `select` was, even past a store.
    if (calls(instruction, llvm::Intrinsic::masked_load)) use_again(instruction);
    // It would take `x < 0 ? 0 : f64(x)` for a maximum, and lose the sign of a zero.
    if (llvm::isa<llvm::FPExtInst, llvm::FPTruncInst>(instruction)) fence(instruction);
  }
}

void remove_shields(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const bool is_fence = calls(instruction, llvm::Intrinsic::arithmetic_fence);
    if (is_fence) instruction.replaceAllUsesWith(instruction.getOperand(0));
    if (is_fence || calls(instruction, llvm::Intrinsic::fake_use)) instruction.eraseFromParent();
  }
}

void shield_from_x86_selection(llvm::Function& function, bool has_mask_registers) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    // A `select` by the complement of such a byte would take the wrong side.
    if (has_low_byte_of_minus_one_or_two(instruction)) hide_bits(instruction);
    const llvm::Type* type = instruction.getType();
    if (!type->isVectorTy() || type->getScalarSizeInBits() < 32) continue;
    // It would use `pmulhw`, and shift in zeros where the product's sign belongs.
    if (type->isIntOrIntVectorTy(64)) narrow_shifted_product(instruction);
    // A `vpternlog` that took in both a mask and a load would get the wrong truth table.
    if (has_mask_registers && joins_bits(instruction)) use_again(instruction);
  }
}

}  // namespace lanewise::jit::backend
