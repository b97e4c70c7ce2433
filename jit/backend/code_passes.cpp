// The passes of code generation, changed where LLVM 22 would make wrong code for AVX-512.

#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/LegacyPassManager.h>

#include "jit/backend/stages.h"

namespace lanewise::jit::backend {
namespace {

/// LLVM would fold a masked load into its user. That is wrong if the user moves lanes, and a later pass may unfold it
/// as a load without a mask. It folds no load of which it knows nothing.
class KeepMaskedLoads : public llvm::MachineFunctionPass {
 public:
  KeepMaskedLoads() : MachineFunctionPass(identity) {}

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    const llvm::TargetInstrInfo& table = *function.getSubtarget().getInstrInfo();
    for (llvm::MachineBasicBlock& block : function) {
      for (llvm::MachineInstr& instruction : block) {
        const bool zeroes_by_mask = table.getName(instruction.getOpcode()).ends_with("rmkz");
        if (instruction.canFoldAsLoad() && zeroes_by_mask) instruction.dropMemRefs(function);
      }
    }
    return true;
  }

 private:
  static inline char identity = 0;
};

class Avx512Passes : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override {
    std::unique_ptr<llvm::Pass> owned(pass);
    // This one only shortens encodings. It can delete the instruction that sets a mask which is still needed.
    if (pass->getPassName().starts_with("Compressing EVEX")) return;
    if (pass->getPassID() == &llvm::PeepholeOptimizerLegacyID) PassManager::add(new KeepMaskedLoads);
    PassManager::add(owned.release());
  }
};

}  // namespace

std::unique_ptr<llvm::legacy::PassManager> make_code_passes(Isa isa) {
  if (isa == Isa::Avx512) return std::make_unique<Avx512Passes>();
  return std::make_unique<llvm::legacy::PassManager>();
}

}  // namespace lanewise::jit::backend
