// From source to output: the stages in order, and machine code generation.

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>

#include <optional>

#include "jit/backend/fail.h"
#include "jit/backend/stages.h"
#include "jit/backend/targets.h"

namespace lanewise::jit::backend {
namespace {

constexpr int kIntelSyntax = 1;

/// Keeps errors and drops the rest. Without it, LLVM prints them and exits.
class ErrorCollector : public llvm::DiagnosticHandler {
 public:
  explicit ErrorCollector(std::string& errors) : stream_(errors) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    if (diagnostic.getSeverity() == llvm::DS_Error) {
      llvm::DiagnosticPrinterRawOStream printer(stream_);
      diagnostic.print(printer);
      stream_ << '\n';
    }
    return true;
  }

 private:
  llvm::raw_string_ostream stream_;
};

/// Turns off the passes of code generation that would do harm.
class PassGate : public llvm::OptPassGate {
 public:
  PassGate(bool is_x86, bool has_huge_function) : is_x86_(is_x86), has_huge_function_(has_huge_function) {}

  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*unit*/) const override {
    // With x86's few registers, the scheduler saves some by running one chain of instructions after another. That
    // undoes the interleaving that unrolling and `inline_math` are for.
    if (is_x86_ && pass == "machine-scheduler") return false;
    return !has_huge_function_ || !takes_quadratic_time(pass);
  }

 private:
  bool is_x86_;
  bool has_huge_function_;
};

std::unique_ptr<llvm::TargetMachine> make_machine(Isa isa) {
  const Target target = prepare_target(isa);
  const llvm::Triple triple(target.triple);
  std::string error;
  const llvm::Target* generator = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!generator) fail(error);

  llvm::TargetOptions options;
  options.LoopAlignment = target.loop_alignment;
  if (target.intel_syntax) options.MCOptions.OutputAsmVariant = kIntelSyntax;
  options.MCOptions.AsmVerbose = true;
  return std::unique_ptr<llvm::TargetMachine>(generator->createTargetMachine(
      triple, target.cpu, target.features, options, llvm::Reloc::PIC_, llvm::CodeModel::Small));
}

std::string emit(llvm::Module& module, llvm::TargetMachine& machine, Isa isa, Output output) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (output == Output::LlvmIr) {
    module.print(stream, nullptr);
  } else {
    const auto type =
        output == Output::Object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
    // LLVM writes this directive only when a global option has chosen the syntax.
    if (output != Output::Object && machine.Options.MCOptions.OutputAsmVariant == kIntelSyntax) {
      stream << "\t.intel_syntax noprefix\n";
    }
    const auto passes = make_code_passes(isa);
    if (machine.addPassesToEmitFile(*passes, stream, nullptr, type)) fail("LLVM cannot emit this kind of file");
    passes->run(module);
  }
  return std::string(bytes);
}

}  // namespace

std::string compile(const Job& job) {
  std::string errors;
  std::optional<PassGate> gate;
  llvm::LLVMContext context;
  context.setDiagnosticHandler(std::make_unique<ErrorCollector>(errors));

  const auto machine = make_machine(job.options.isa);
  const auto module = translate(job, context);
  optimize(*module, job, *machine);
  if (job.wants_lines()) keep_only_kernel_lines(*module, job.debug);
  context.setOptPassGate(gate.emplace(machine->getTargetTriple().isX86(), llvm::any_of(*module, is_huge)));
  std::string result = emit(*module, *machine, job.options.isa, job.output);
  if (!errors.empty()) fail(errors);
  return result;
}

std::string precompile(const std::map<std::string, std::string>& headers, Isa isa, const std::string& output_path) {
  llvm::LLVMContext context;
  const auto machine = make_machine(isa);
  const auto module = translate_prelude(headers, isa, output_path, context);
  optimize_instances(*module, *machine);

  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*module, stream);
  return bitcode;
}

}  // namespace lanewise::jit::backend
