// Clang's front end, run on files that exist only in memory.

#include <clang/Basic/DiagnosticOptions.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/CompilerInvocation.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <vector>

#include "jit/backend/stages.h"
#include "jit/error.h"

namespace lanewise::jit::backend {
namespace {

using Flags = std::vector<const char*>;

/// Those that the precompiled header and the kernel must share, as `clang -cc1` spells them.
Flags common_flags(Isa isa) {
  // clang-format off
  return {"-triple", kTriple, "-target-cpu", architecture(isa), "-mprefer-vector-width=512",
          "-mrelocation-model", "pic", "-pic-level", "2", "-fhalf-no-semantic-interposition", "-mframe-pointer=none",
          "-x", "c++", "-std=c++20", "-fgnuc-version=4.2.1", "-fno-rtti", "-fno-threadsafe-statics",
          "-fwrapv", "-relaxed-aliasing", "-flax-vector-conversions=none",
          "-O2", "-nostdsysteminc", "-nobuiltininc", "-w", "-ferror-limit", "5"};
  // clang-format on
}

/// One run of Clang.
class Frontend {
 public:
  /// `text` must outlive this object, and be followed by a zero byte if it is source code.
  void add_file(const std::string& path, std::string_view text) {
    files_->addFile(path, 0, llvm::MemoryBuffer::getMemBuffer(text, path, /*RequiresNullTerminator=*/false));
  }

  void run(clang::FrontendAction& action, Isa isa, const Flags& own_flags) {
    Flags flags = common_flags(isa);
    flags.insert(flags.end(), own_flags.begin(), own_flags.end());

    std::string messages;
    llvm::raw_string_ostream stream(messages);
    clang::DiagnosticOptions options;
    clang::TextDiagnosticPrinter printer(stream, options);
    auto invocation = std::make_shared<clang::CompilerInvocation>();
    const auto flag_diagnostics = clang::CompilerInstance::createDiagnostics(*files_, options, &printer, false);
    if (!clang::CompilerInvocation::CreateFromArgs(*invocation, flags, *flag_diagnostics)) throw Error(messages);

    clang::CompilerInstance compiler(invocation);
    compiler.setVirtualFileSystem(files_);
    compiler.createDiagnostics(&printer, /*ShouldOwnClient=*/false);
    compiler.setVerboseOutputStream(stream);
    if (!compiler.ExecuteAction(action)) throw Error(messages);
  }

 private:
  static llvm::IntrusiveRefCntPtr<llvm::vfs::InMemoryFileSystem> make_file_system() {
    auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
    files->setCurrentWorkingDirectory("/");
    return files;
  }

  llvm::IntrusiveRefCntPtr<llvm::vfs::InMemoryFileSystem> files_ = make_file_system();
};

/// Stops at the IR. Clang's own actions go on to its back end, which sets LLVM's global options from every thread.
class TranslateAction : public clang::ASTFrontendAction {
 public:
  explicit TranslateAction(llvm::LLVMContext& context) : context_(context) {}

  std::unique_ptr<llvm::Module> take_module() { return std::move(module_); }

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler, llvm::StringRef) override {
    auto generator = clang::CreateLLVMCodeGen(compiler, "kernel", context_);
    generator_ = generator.get();
    return generator;
  }

  void EndSourceFileAction() override { module_ = generator_->ReleaseModule(); }

 private:
  llvm::LLVMContext& context_;
  clang::CodeGenerator* generator_ = nullptr;
  std::unique_ptr<llvm::Module> module_;
};

}  // namespace

std::unique_ptr<llvm::Module> translate(const Job& job, llvm::LLVMContext& context) {
  const std::string source(job.source);
  Frontend frontend;
  frontend.add_file("kernel.cpp", source);
  frontend.add_file("kernel.pch", job.prelude.headers);
  // The precompiled header has declared everything before the source's own #include is read.
  frontend.add_file("/precompiled/vec/kernel.h", "");

  // Plain "fast" would also fuse what a pragma or the math's own flags keep apart.
  const char* contraction = job.options.contract ? "-ffp-contract=fast-honor-pragmas" : "-ffp-contract=off";
  TranslateAction action(context);
  frontend.run(action, job.options.isa,
               {contraction, "-I/precompiled", "-include-pch", "kernel.pch", "-fno-validate-pch", "kernel.cpp"});
  return action.take_module();
}

void precompile(const std::map<std::string, std::string>& headers, Isa isa, const std::string& output_path) {
  initialize_llvm();
  Frontend frontend;
  for (const auto& [path, text] : headers) frontend.add_file("/lanewise/" + path, text);
  frontend.add_file("/lanewise/prelude.h", "#include \"vec/kernel.h\"\n");

  clang::GeneratePCHAction action;
  frontend.run(action, isa,
               {"-ffp-contract=off", "-I/lanewise", "-emit-pch", "-fmodules-embed-all-files", "-fno-pch-timestamp",
                "-fpch-instantiate-templates", "/lanewise/prelude.h", "-o", output_path.c_str()});
}

}  // namespace lanewise::jit::backend
