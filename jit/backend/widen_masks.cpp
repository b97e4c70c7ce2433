// Without mask registers, LLVM keeps a vector of `i1` in the narrowest lanes that fill 16 bytes. So a mask that crosses
// a block, or joins comparisons of different widths, is packed and then unpacked again at each use. This pass computes
// such a mask in lanes of the width that its user needs. It runs last, because instcombine would undo it.

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <utility>
#include <vector>

#include "jit/backend/stages.h"

namespace lanewise::jit::backend {
namespace {

/// Spares the stack: further back in a chain of logic, a mask is just extended.
constexpr int kMaxDepth = 100;

bool is_mask(const llvm::Value* value) {
  return value->getType()->isVectorTy() && value->getType()->isIntOrIntVectorTy(1);
}

/// Whether `value` only combines or moves the lanes of other masks.
bool is_mask_logic(const llvm::Value* value) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction == nullptr || !is_mask(value)) return false;
  return instruction->isBitwiseLogicOp() || llvm::isa<llvm::SelectInst, llvm::ShuffleVectorInst, llvm::PHINode>(value);
}

/// The bits of the lanes that `user` applies its mask to, or 0 if it only tests the mask.
unsigned lane_bits_of(const llvm::Instruction& user) {
  const llvm::Type* data = user.getType()->isVoidTy() ? user.getOperand(0)->getType() : user.getType();
  const unsigned bits = data->isVectorTy() ? data->getScalarSizeInBits() : 0;
  return bits >= 8 ? bits : 0;
}

class Widener {
 public:
  /// `mask` with each lane as `bits` equal bits, computed where `mask` is.
  llvm::Value* widen(llvm::Value* mask, unsigned bits) {
    if (llvm::Value* known = wide_.lookup({mask, bits})) return known;
    ++depth_;
    llvm::Value* result = build(mask, bits);
    --depth_;
    return wide_[{mask, bits}] = result;
  }

 private:
  llvm::Value* build(llvm::Value* mask, unsigned bits) {
    llvm::Type* type = mask->getType()->getWithNewBitWidth(bits);
    llvm::IRBuilder<> builder(mask->getContext());
    auto* source = llvm::dyn_cast<llvm::Instruction>(mask);
    if (source != nullptr) builder.SetInsertPoint(*source->getInsertionPointAfterDef());
    if (!is_mask_logic(mask) || depth_ > kMaxDepth) return builder.CreateSExt(mask, type);
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(mask)) return build_phi(*phi, type);

    const auto operand = [&](unsigned i) { return widen(source->getOperand(i), bits); };
    if (auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(mask)) {
      return builder.CreateShuffleVector(operand(0), operand(1), shuffle->getShuffleMask());
    }
    if (auto* logic = llvm::dyn_cast<llvm::BinaryOperator>(mask)) {
      return builder.CreateBinOp(logic->getOpcode(), operand(0), operand(1));
    }
    llvm::Value* condition = source->getOperand(0);
    if (is_mask(condition)) condition = builder.CreateIsNeg(operand(0));
    return builder.CreateSelect(condition, operand(1), operand(2));
  }

  llvm::Value* build_phi(llvm::PHINode& phi, llvm::Type* type) {
    const unsigned bits = type->getScalarSizeInBits();
    llvm::PHINode* result = llvm::PHINode::Create(type, phi.getNumIncomingValues(), "", phi.getIterator());
    wide_[{&phi, bits}] = result;  // A loop leads back here.
    for (llvm::Use& incoming : phi.incoming_values())
      result->addIncoming(widen(incoming, bits), phi.getIncomingBlock(incoming));
    return result;
  }

  llvm::DenseMap<std::pair<llvm::Value*, unsigned>, llvm::Value*> wide_;
  int depth_ = 0;
};

}  // namespace

void widen_masks(llvm::Function& function) {
  std::vector<llvm::Use*> uses;
  for (llvm::Instruction& user : llvm::instructions(function)) {
    if (is_mask_logic(&user)) continue;
    for (llvm::Use& use : user.operands()) {
      const auto* mask = llvm::dyn_cast<llvm::Instruction>(use.get());
      if (mask == nullptr || !is_mask(mask) || lane_bits_of(user) == 0) continue;
      if (is_mask_logic(mask) || mask->getParent() != user.getParent()) uses.push_back(&use);
    }
  }
  Widener widener;
  for (llvm::Use* use : uses) {
    auto* user = llvm::cast<llvm::Instruction>(use->getUser());
    llvm::Value* wide = widener.widen(use->get(), lane_bits_of(*user));
    use->set(llvm::IRBuilder<>(user).CreateIsNeg(wide));
  }
}

}  // namespace lanewise::jit::backend
