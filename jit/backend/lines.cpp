// Line tables that refer only to the kernel's own file.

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

/// Tasks and outlined nests are lambdas, whose own names say nothing.
std::string name_of(const llvm::Function& function, const std::optional<DebugNames>& debug) {
  if (debug && function.hasExternalLinkage()) return debug->function;
  if (debug && function.getName().starts_with("_Z")) return debug->function + "_part";
  return function.getName().str();
}

}  // namespace

void keep_only_kernel_lines(llvm::Module& module, const std::optional<DebugNames>& debug) {
  llvm::DenseMap<const llvm::Value*, unsigned> lines;
  for (llvm::Function& function : module) {
    const llvm::DISubprogram* own = function.getSubprogram();
    if (debug && own != nullptr && own->getFilename() == kSourceName) lines[&function] = own->getLine();
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      lines[&instruction] = kernel_line(instruction.getDebugLoc());
    }
  }
  llvm::StripDebugInfo(module);

  llvm::DIBuilder builder(module);
  llvm::DIFile* file = builder.createFile(debug ? debug->file : kSourceName, "");
  builder.createCompileUnit(llvm::dwarf::DW_LANG_C_plus_plus, file, "", /*isOptimized=*/true, "", 0, "",
                            debug ? llvm::DICompileUnit::FullDebug : llvm::DICompileUnit::DebugDirectivesOnly);
  llvm::DISubroutineType* type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    const unsigned first_line = lines.lookup(&function);
    llvm::DISubprogram* scope =
        builder.createFunction(file, name_of(function, debug), "", file, first_line, type, first_line,
                               llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
    function.setSubprogram(scope);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instruction.setDebugLoc(llvm::DILocation::get(module.getContext(), lines.lookup(&instruction), 0, scope));
    }
  }
  builder.finalize();
}

}  // namespace lanewise::jit::backend
