// Keeps compile time about linear for a function with very many instructions or parameters, at some cost in the
// quality of its code.

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include <array>
#include <vector>

#include "jit/backend/stages.h"

namespace lanewise::jit::backend {
namespace {

// In instructions.
constexpr unsigned kHugeFunction = 30'000;
constexpr unsigned kLongestBlock = 500;

constexpr std::size_t kMostLiveParameters = 256;

}  // namespace

bool is_huge(const llvm::Function& function) { return function.getInstructionCount() > kHugeFunction; }

void spill_many_parameters(llvm::Function& function) {
  if (function.isDeclaration()) return;
  std::vector<llvm::Instruction*> parameters;
  for (llvm::Instruction& instruction : function.getEntryBlock()) {
    if (llvm::isa<llvm::LoadInst>(instruction) && instruction.isUsedOutsideOfBlock(instruction.getParent()))
      parameters.push_back(&instruction);
  }
  if (parameters.size() <= kMostLiveParameters) return;
  for (llvm::Instruction* parameter : parameters) llvm::DemoteRegToStack(*parameter);
}

void split_long_blocks(llvm::Function& function) {
  std::vector<llvm::Instruction*> cuts;
  for (llvm::BasicBlock& block : function) {
    unsigned length = 0;
    for (llvm::Instruction& instruction : block) {
      // An `alloca` outside the first block would be made at run time.
      length = llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction) ? 0 : length + 1;
      if (length > 0 && length % kLongestBlock == 0) cuts.push_back(&instruction);
    }
  }
  // A cut moves the rest of its block, which is short when the later cuts go first.
  for (llvm::Instruction* cut : llvm::reverse(cuts)) cut->getParent()->splitBasicBlock(cut);
}

bool takes_quadratic_time(llvm::StringRef pass) {
  constexpr auto kPasses = std::to_array<llvm::StringRef>({"codegenprepare", "loop-reduce", "early-machinelicm",
                                                           "machinelicm", "machine-combiner", "machine-cse",
                                                           "machine-sink", "post-RA-sched", "postmisched"});
  return llvm::is_contained(kPasses, pass);
}

}  // namespace lanewise::jit::backend
