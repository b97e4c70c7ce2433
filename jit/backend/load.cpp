// Linking an object into the running process with ORC.

#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/Debugging/ELFDebugObjectPlugin.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>

#include "jit/backend/stages.h"
#include "jit/error.h"

namespace lanewise::jit::backend {
namespace {

namespace orc = llvm::orc;

std::unique_ptr<orc::ExecutorProcessControl> this_process() {
  auto process = orc::SelfExecutorProcessControl::Create(nullptr, std::make_unique<orc::InPlaceTaskDispatcher>());
  if (!process) throw Error(llvm::toString(process.takeError()));
  return std::move(*process);
}

class FunctionLister : public orc::ObjectLinkingLayer::Plugin {
 public:
  explicit FunctionLister(Observers observers) : observers_(std::move(observers)) {}

  void modifyPassConfig(orc::MaterializationResponsibility& /*object*/, llvm::jitlink::LinkGraph& /*graph*/,
                        llvm::jitlink::PassConfiguration& passes) override {
    // A local function that is reached without a relocation would lose its symbol.
    passes.PrePrunePasses.emplace_back(llvm::jitlink::markAllSymbolsLive);
    passes.PostFixupPasses.emplace_back([this](llvm::jitlink::LinkGraph& graph) {
      for (const llvm::jitlink::Symbol* symbol : graph.defined_symbols()) {
        if (symbol->isCallable() && symbol->hasName())
          observers_.on_function(*symbol->getName(), symbol->getAddress().getValue(), symbol->getSize());
      }
      return llvm::Error::success();
    });
  }
  llvm::Error notifyFailed(orc::MaterializationResponsibility& /*object*/) override { return llvm::Error::success(); }
  llvm::Error notifyRemovingResources(orc::JITDylib& /*library*/, orc::ResourceKey /*key*/) override {
    return llvm::Error::success();
  }
  void notifyTransferringResources(orc::JITDylib& /*library*/, orc::ResourceKey /*to*/,
                                   orc::ResourceKey /*from*/) override {}

 private:
  Observers observers_;
};

/// One object in memory. Each has a session of its own, so objects share no lock and leave nothing behind.
class Image {
 public:
  Image() : session_(this_process()), linker_(session_), library_(session_.createBareJITDylib("kernel")) {
    session_.setErrorReporter([this](llvm::Error error) { reported_ += llvm::toString(std::move(error)) + "\n"; });
  }
  ~Image() { llvm::consumeError(session_.endSession()); }

  void define(const std::map<std::string_view, void*>& imports) {
    orc::SymbolMap symbols;
    for (const auto& [name, address] : imports) {
      symbols[session_.intern(name)] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Callable};
    }
    check(library_.define(orc::absoluteSymbols(std::move(symbols))));
  }

  void observe(const Observers& observers) {
    if (observers.on_function) linker_.addPlugin(std::make_shared<FunctionLister>(observers));
    if (!observers.debugger) return;
    llvm::Error error = llvm::Error::success();
    const auto plugin = std::make_shared<orc::ELFDebugObjectPlugin>(session_, /*RequireDebugSections=*/true,
                                                                    /*AutoRegisterCode=*/true, error);
    check(std::move(error));
    linker_.addPlugin(plugin);
  }

  void* link(std::string_view object, std::string_view symbol) {
    check(linker_.add(library_, llvm::MemoryBuffer::getMemBufferCopy(object, "kernel")));
    auto found = session_.lookup({&library_}, symbol);
    check(found.takeError());
    return found->getAddress().toPtr<void*>();
  }

 private:
  void check(llvm::Error error) {
    if (error) throw Error("cannot load the kernel: " + reported_ + llvm::toString(std::move(error)));
  }

  std::string reported_;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer linker_;
  orc::JITDylib& library_;
};

}  // namespace

std::shared_ptr<void> load(std::string_view object, const std::map<std::string_view, void*>& imports,
                           std::string_view symbol, const Observers& observers) {
  initialize_llvm();
  const auto image = std::make_shared<Image>();
  image->define(imports);
  image->observe(observers);
  return {image, image->link(object, symbol)};
}

}  // namespace lanewise::jit::backend
