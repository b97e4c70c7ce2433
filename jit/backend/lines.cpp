// Line tables that speak of the kernel's own file alone.

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "jit/backend/stages.h"

namespace lanewise::jit::backend {
namespace {

/// The innermost line of the kernel's file that led to `location`, or 0.
unsigned kernel_line(const llvm::DILocation* location) {
  while (location != nullptr && location->getFilename() != kSourceName) location = location->getInlinedAt();
  return location != nullptr ? location->getLine() : 0;
}

}  // namespace

void keep_only_kernel_lines(llvm::Module& module) {
  llvm::DenseMap<const llvm::Instruction*, unsigned> lines;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      lines[&instruction] = kernel_line(instruction.getDebugLoc());
    }
  }
  llvm::StripDebugInfo(module);

  llvm::DIBuilder builder(module);
  llvm::DIFile* file = builder.createFile(kSourceName, "");
  builder.createCompileUnit(llvm::dwarf::DW_LANG_C_plus_plus, file, "", /*isOptimized=*/true, "", 0, "",
                            llvm::DICompileUnit::DebugDirectivesOnly);
  llvm::DISubroutineType* type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    llvm::DISubprogram* scope = builder.createFunction(file, function.getName(), "", file, 0, type, 0,
                                                       llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
    function.setSubprogram(scope);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instruction.setDebugLoc(llvm::DILocation::get(module.getContext(), lines.lookup(&instruction), 0, scope));
    }
  }
  builder.finalize();
}

}  // namespace lanewise::jit::backend
