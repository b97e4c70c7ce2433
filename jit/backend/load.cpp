// Linking an object into the running process with ORC.

#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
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
                           std::string_view symbol) {
  initialize_llvm();
  const auto image = std::make_shared<Image>();
  image->define(imports);
  return {image, image->link(object, symbol)};
}

}  // namespace lanewise::jit::backend
