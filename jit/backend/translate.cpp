// Clang's front end, run on files that exist only in memory.

#include <clang/AST/DeclCXX.h>
#include <clang/Basic/DiagnosticOptions.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/CompilerInvocation.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <vector>

#include "jit/backend/fail.h"
#include "jit/backend/stages.h"
#include "jit/backend/targets.h"

namespace lanewise::jit::backend {
namespace {

using Flags = std::vector<const char*>;

/// Those that the precompiled header and the kernel must share, as `clang -cc1` spells them.
Flags common_flags(Isa isa) {
  const Target target = prepare_target(isa);
  // clang-format off
  Flags flags = {
      "-triple", target.triple, "-target-cpu", target.cpu,
      "-mrelocation-model", "pic", "-pic-level", "2", "-fhalf-no-semantic-interposition", "-mframe-pointer=none",
      "-x", "c++", "-std=c++20", "-fgnuc-version=4.2.1", "-fno-cxx-modules", "-fno-rtti", "-fno-threadsafe-statics",
      "-fwrapv", "-relaxed-aliasing", "-flax-vector-conversions=none",
      "-O2", "-disable-lifetime-markers", "-discard-value-names",
      // Only marks the operations that may fuse; `optimize` removes the marks unless they are wanted.
      "-ffp-contract=fast-honor-pragmas",
      "-DLANEWISE_PINS_MASKED_LOADS",
      "-nostdsysteminc", "-nobuiltininc", "-w", "-ferror-limit", "5"};
  // clang-format on
  flags.insert(flags.end(), target.flags.begin(), target.flags.end());
  return flags;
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
    if (!clang::CompilerInvocation::CreateFromArgs(*invocation, flags, *flag_diagnostics)) fail(messages);

    clang::CompilerInstance compiler(invocation);
    compiler.setVirtualFileSystem(files_);
    compiler.createDiagnostics(&printer, /*ShouldOwnClient=*/false);
    compiler.setVerboseOutputStream(stream);
    if (!compiler.ExecuteAction(action)) fail(messages);
  }

 private:
  static llvm::IntrusiveRefCntPtr<llvm::vfs::InMemoryFileSystem> make_file_system() {
    auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
    if (const std::error_code error = files->setCurrentWorkingDirectory("/")) fail(error.message());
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

/// Runs between the generation of IR and the writing of the precompiled header. It takes the bodies of the instances
/// out of the latter, so that a kernel neither instantiates them nor generates their IR again.
class InstanceExporter : public clang::ASTConsumer {
 public:
  InstanceExporter(clang::CodeGenerator& generator, std::unique_ptr<llvm::Module>& result)
      : generator_(generator), result_(result) {}

  void HandleTranslationUnit(clang::ASTContext& /*context*/) override {
    if (!generator_.GetModule()) return;
    for (llvm::Function& function : *generator_.GetModule()) {
      if (function.isDeclaration()) continue;
      const bool exported = !is_list(function) && is_listed(function) && can_drop_body(declaration_of(function));
      function.setLinkage(exported ? llvm::GlobalValue::ExternalLinkage : llvm::GlobalValue::InternalLinkage);
      function.setComdat(nullptr);
      if (exported || is_list(function)) {
        declaration_of(function)->setBody(nullptr);
        declaration_of(function)->setHasSkippedBody();
      }
    }
    result_ = generator_.ReleaseModule();
  }

 private:
  static bool is_list(const llvm::Function& function) {
    return function.getName().starts_with("_ZN8lanewise9instances");
  }

  static bool is_listed(const llvm::Function& function) {
    return llvm::any_of(function.users(), [](const llvm::User* user) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      return call && is_list(*call->getFunction());
    });
  }

  /// Constant evaluation needs bodies, and one body of a constructor or destructor stands for several symbols.
  static bool can_drop_body(const clang::FunctionDecl* function) {
    return function && !function->isConstexpr() &&
           !llvm::isa<clang::CXXConstructorDecl, clang::CXXDestructorDecl>(function);
  }

  clang::FunctionDecl* declaration_of(const llvm::Function& function) const {
    const clang::Decl* found = generator_.GetDeclForMangledName(function.getName());
    return const_cast<clang::FunctionDecl*>(llvm::dyn_cast_or_null<clang::FunctionDecl>(found));
  }

  clang::CodeGenerator& generator_;
  std::unique_ptr<llvm::Module>& result_;
};

class PrecompileAction : public clang::GeneratePCHAction {
 public:
  explicit PrecompileAction(llvm::LLVMContext& context) : context_(context) {}

  std::unique_ptr<llvm::Module> take_module() { return std::move(module_); }

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    auto writer = GeneratePCHAction::CreateASTConsumer(compiler, file);
    if (!writer) return nullptr;
    auto generator = clang::CreateLLVMCodeGen(compiler, "instances", context_);
    auto exporter = std::make_unique<InstanceExporter>(*generator, module_);
    std::vector<std::unique_ptr<clang::ASTConsumer>> in_order;
    in_order.push_back(std::move(generator));
    in_order.push_back(std::move(exporter));
    in_order.push_back(std::move(writer));
    return std::make_unique<clang::MultiplexConsumer>(std::move(in_order));
  }

 private:
  llvm::LLVMContext& context_;
  std::unique_ptr<llvm::Module> module_;
};

}  // namespace

std::unique_ptr<llvm::Module> translate(const Job& job, llvm::LLVMContext& context) {
  const std::string source(job.source);
  Frontend frontend;
  frontend.add_file(kSourceName, source);
  frontend.add_file("kernel.pch", job.prelude.headers);
  // The precompiled header has declared everything before the source's own #include is read.
  frontend.add_file("/precompiled/vec/kernel.h", "");

  Flags flags = {"-I/precompiled", "-include-pch", "kernel.pch", "-fno-validate-pch", kSourceName};
  if (job.wants_lines()) flags.push_back("-debug-info-kind=line-directives-only");
  TranslateAction action(context);
  frontend.run(action, job.options.isa, flags);
  return action.take_module();
}

std::unique_ptr<llvm::Module> translate_prelude(const std::map<std::string, std::string>& headers, Isa isa,
                                                const std::string& output_path, llvm::LLVMContext& context) {
  Frontend frontend;
  for (const auto& [path, text] : headers) frontend.add_file("/lanewise/" + path, text);
  PrecompileAction action(context);
  frontend.run(action, isa,
               {"-I/lanewise", "-emit-pch", "-fmodules-embed-all-files", "-fno-pch-timestamp",
                "-fpch-instantiate-templates", "/lanewise/jit/instances.h", "-o", output_path.c_str()});
  return action.take_module();
}

}  // namespace lanewise::jit::backend
