// Small services of LLVM's that the rest of jit/ borrows.

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/TargetParser/Host.h>
#include <sys/auxv.h>

#include "jit/backend/backend.h"

/// The linker sends this library's registrations of static destructors here, so none of Clang's or LLVM's ever runs:
/// another thread may still be compiling while the process exits. NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }

namespace lanewise::jit::backend {

std::string host_cpu_name() { return llvm::sys::getHostCPUName().str(); }

std::set<std::string> host_cpu_features() {
  std::set<std::string> features;
#if defined(__ARM_NEON)
  // LLVM would learn this from /proc, which need not be mounted.
  features.insert("neon");
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) features.insert("dotprod");
#endif
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    if (feature.getValue()) features.insert(feature.getKey().str());
  }
  return features;
}

std::string digest(std::string_view bytes) {
  return llvm::toHex(llvm::BLAKE3::hash<16>(llvm::arrayRefFromStringRef(bytes)), /*LowerCase=*/true);
}

}  // namespace lanewise::jit::backend
