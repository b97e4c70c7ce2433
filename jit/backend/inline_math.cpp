// Inlines the math functions. Each is one long chain of dependent instructions, and a processor looks too few
// instructions ahead to overlap several whole chains. So the instructions of independent calls are interleaved.

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>
#include <optional>
#include <vector>

#include "jit/backend/stages.h"

namespace lanewise::jit::backend {
namespace {

constexpr std::size_t kMostInStep = 4;
// Limits on inlining, in instructions.
constexpr std::size_t kLongestPath = 150;
constexpr std::size_t kMostGrowth = 1200;

/// What a function does for usual arguments, which take none of its unlikely branches.
struct UsualPath {
  struct Exit {
    llvm::Value* condition;
    bool leaves_if;
  };

  std::vector<llvm::Instruction*> instructions;
  /// The value that each phi has on this path.
  llvm::DenseMap<llvm::Value*, llvm::Value*> joins;
  std::vector<Exit> exits;
  llvm::Value* result = nullptr;

  llvm::Value* joined(llvm::Value* value) const {
    while (llvm::Value* incoming = joins.lookup(value)) value = incoming;
    return value;
  }
};

/// The block after this branch on the usual path; null if the branch does not say.
llvm::BasicBlock* follow(llvm::BranchInst& branch, UsualPath& path) {
  if (branch.isUnconditional()) return branch.getSuccessor(0);
  std::uint64_t taken = 0;
  std::uint64_t not_taken = 0;
  if (!llvm::extractBranchWeights(branch, taken, not_taken)) return nullptr;
  const bool leaves_if = taken < not_taken;
  path.exits.push_back({branch.getCondition(), leaves_if});
  return branch.getSuccessor(leaves_if ? 1 : 0);
}

/// Nothing, unless the path is short and can run for any arguments.
std::optional<UsualPath> usual_path(llvm::Function& function) {
  UsualPath path;
  llvm::SmallPtrSet<llvm::BasicBlock*, 8> seen;
  llvm::BasicBlock* previous = nullptr;
  for (llvm::BasicBlock* block = &function.getEntryBlock(); block != nullptr && seen.insert(block).second;) {
    for (llvm::Instruction& instruction : llvm::drop_end(*block)) {
      if (auto* join = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
        path.joins[join] = join->getIncomingValueForBlock(previous);
      } else if (!llvm::isa<llvm::AllocaInst, llvm::LifetimeIntrinsic>(instruction)) {
        if (instruction.mayHaveSideEffects() || instruction.mayReadFromMemory() || instruction.isIntDivRem() ||
            instruction.getType()->isPointerTy() || path.instructions.size() == kLongestPath)
          return std::nullopt;
        path.instructions.push_back(&instruction);
      }
    }
    if (auto* end = llvm::dyn_cast<llvm::ReturnInst>(block->getTerminator())) {
      path.result = end->getReturnValue();
      return path;
    }
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
    previous = std::exchange(block, branch != nullptr ? follow(*branch, path) : nullptr);
  }
  return std::nullopt;
}

using Calls = std::vector<llvm::CallInst*>;

/// `first` and later calls of its function that need none of each other's results, moved side by side.
Calls gather_calls(llvm::CallInst& first) {
  Calls calls{&first};
  llvm::SmallPtrSet<llvm::Value*, 16> derived{&first};
  std::vector<llvm::Instruction*> users;
  for (llvm::Instruction* next = first.getNextNode(); next != nullptr && calls.size() < kMostInStep;
       next = next->getNextNode()) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(next);
    if (llvm::any_of(next->operands(), [&](llvm::Value* operand) { return derived.contains(operand); })) {
      if (next->mayHaveSideEffects() || next->mayReadFromMemory()) break;
      users.push_back(next);
      derived.insert(next);
    } else if (call != nullptr && call->getCalledFunction() == first.getCalledFunction()) {
      calls.push_back(call);
      derived.insert(call);
    }
  }
  llvm::CallInst* last = calls.back();
  for (llvm::CallInst* call : llvm::drop_end(calls)) call->moveBefore(last->getIterator());
  for (llvm::Instruction* user : llvm::reverse(users)) {
    if (user->comesBefore(last)) user->moveAfter(last);
  }
  return calls;
}

/// The usual path, as it is copied for one call.
class Copy {
 public:
  Copy(const UsualPath& path, llvm::CallInst& call) : path_(path) {
    for (llvm::Argument& parameter : call.getCalledFunction()->args())
      values_[&parameter] = call.getArgOperand(parameter.getArgNo());
  }

  llvm::Value* operator[](llvm::Value* original) const {
    original = path_.joined(original);
    return values_.lookup_or(original, original);
  }

  void add(llvm::Instruction& original, llvm::IRBuilder<>& builder) {
    llvm::Instruction* copy = original.clone();
    // A later test now runs even where an earlier one leaves the path.
    copy->dropPoisonGeneratingAnnotations();
    copy->dropUBImplyingAttrsAndMetadata();
    for (llvm::Use& operand : copy->operands()) operand = (*this)[operand];
    values_[&original] = builder.Insert(copy);
  }

 private:
  const UsualPath& path_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> values_;
};

/// The instructions that the tests for unusual arguments need.
llvm::SmallPtrSet<llvm::Value*, 16> needed_by_exits(const UsualPath& path) {
  llvm::SmallPtrSet<llvm::Value*, 16> needed;
  for (const UsualPath::Exit& exit : path.exits) needed.insert(path.joined(exit.condition));
  for (llvm::Instruction* instruction : llvm::reverse(path.instructions)) {
    if (!needed.contains(instruction)) continue;
    for (llvm::Value* operand : instruction->operands()) needed.insert(path.joined(operand));
  }
  return needed;
}

/// The calls themselves remain, behind one test for unusual arguments.
void inline_in_step(const UsualPath& path, const Calls& calls) {
  llvm::IRBuilder<> builder(calls.front());
  std::vector<Copy> copies;
  for (llvm::CallInst* call : calls) copies.emplace_back(path, *call);
  // What the test does not need goes after it. LLVM would sink it there anyway, and lose the interleaving.
  const auto needed = needed_by_exits(path);
  const auto copy_part = [&](bool ahead_of_test) {
    for (llvm::Instruction* instruction : path.instructions) {
      if (needed.contains(instruction) != ahead_of_test) continue;
      for (Copy& copy : copies) copy.add(*instruction, builder);
    }
  };
  copy_part(true);
  llvm::Value* unusual = builder.getFalse();
  for (const auto& [condition, leaves_if] : path.exits) {
    for (const Copy& copy : copies)
      unusual = builder.CreateOr(leaves_if ? copy[condition] : builder.CreateNot(copy[condition]), unusual);
  }
  llvm::Instruction* rare_end = nullptr;
  llvm::Instruction* usual_end = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(unusual, calls.front()->getIterator(), &rare_end, &usual_end,
                                      llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
  builder.SetInsertPoint(usual_end);
  copy_part(false);
  llvm::BasicBlock* after = calls.front()->getParent();
  for (auto [call, copy] : llvm::zip(calls, copies)) {
    call->moveBefore(rare_end->getIterator());
    llvm::PHINode* result = llvm::PHINode::Create(call->getType(), 2, "", after->begin());
    call->replaceAllUsesWith(result);
    result->addIncoming(copy[path.result], usual_end->getParent());
    result->addIncoming(call, call->getParent());
  }
}

}  // namespace

void inline_math(llvm::Module& module, const FunctionSet& math) {
  std::map<llvm::Function*, UsualPath> paths;
  for (llvm::Function* function : math) {
    if (auto path = usual_path(*function)) paths.emplace(function, std::move(*path));
  }
  if (paths.empty()) return;

  // The deepest loops are served first, until the budget is spent.
  std::multimap<unsigned, llvm::CallInst*, std::greater<>> by_depth;
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || math.contains(&function)) continue;
    const llvm::LoopInfo loops{llvm::DominatorTree(function)};
    for (llvm::BasicBlock& block : function) {
      for (llvm::Instruction& instruction : block) {
        auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        if (call != nullptr && paths.contains(call->getCalledFunction()) && !call->isNoInline())
          by_depth.emplace(loops.getLoopDepth(&block), call);
      }
    }
  }

  llvm::SmallPtrSet<llvm::CallInst*, 32> done;
  std::size_t growth = 0;
  for (const auto& [depth, call] : by_depth) {
    if (done.contains(call) || growth >= kMostGrowth) continue;
    const UsualPath& path = paths.at(call->getCalledFunction());
    const Calls calls = gather_calls(*call);
    done.insert_range(calls);
    growth += calls.size() * path.instructions.size();
    inline_in_step(path, calls);
  }
}

}  // namespace lanewise::jit::backend
