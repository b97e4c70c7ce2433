#include "bench/suite/baseline.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "bench/suite/process.h"
#include "jit/cpu.h"
#include "runtime/invoke.h"
#include "runtime/threads.h"

namespace lanewise::bench {
namespace {

namespace fs = std::filesystem;

const fs::path kRoot = LANEWISE_SOURCE_DIR;

/// Besides `-O3 -march=native`, the flags are those that a kernel's meaning needs.
std::vector<std::string> compiler_command() {
  std::vector<std::string> command = {"g++",
                                      "-O3",
                                      "-march=native",
                                      "-std=c++20",
                                      "-fwrapv",
                                      "-ffp-contract=off",
                                      "-fno-math-errno",
                                      "-fno-strict-aliasing",
                                      "-fPIC",
                                      "-fno-semantic-interposition",
                                      "-Wno-psabi",
                                      "-I" + kRoot.string()};
  std::istringstream folders(LANEWISE_XSIMD_DIRS);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty()) command.push_back("-I" + folder);
  }
  return command;
}

/// All that affects what g++ builds, but for the source that it is given.
std::string describe_toolchain() {
  std::ostringstream text;
  text << run_process({"g++", "--version"}).output << jit::host_cpu().name << jit::host_cpu().level;
  for (const std::string& word : compiler_command()) text << word << ' ';
  std::vector<fs::path> files{fs::recursive_directory_iterator(kRoot / "vec"), {}};
  std::ranges::sort(files);
  for (const fs::path& file : files) {
    if (fs::is_regular_file(file) && fs::file_size(file) > 0) text << std::ifstream(file).rdbuf();
  }
  return text.str();
}

/// The shared library that g++ makes of `source`.
fs::path build_library(const std::string& source) {
  static const std::string toolchain = describe_toolchain();
  const std::size_t hash = std::hash<std::string>()(toolchain + source);
  fs::path product = fs::path(LANEWISE_BASELINE_DIR) / fmt::format("{:016x}.so", hash);
  if (fs::exists(product)) return product;

  fs::create_directories(product.parent_path());
  const std::string draft = fmt::format("{}.{}", product.string(), getpid());
  std::ofstream(draft + ".cpp") << source;
  std::vector<std::string> command = compiler_command();
  command.insert(command.end(), {"-shared", "-o", draft, draft + ".cpp"});
  const Finished compiler = run_process(command);
  fs::remove(draft + ".cpp");
  if (compiler.status != 0) throw Error("g++ failed:\n" + compiler.errors);
  fs::rename(draft, product);
  return product;
}

}  // namespace

Variant build_baseline(const Kernel& kernel) {
  const std::string cpp = emit(kernel, Format::Cpp, {.vectorize = Vectorize::Never});
  const fs::path library = build_library(cpp);
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = handle != nullptr ? dlsym(handle, "lanewise_entry") : nullptr;
  if (entry == nullptr) throw Error(dlerror());
  return [entry, name = kernel.name(), &pool = runtime::built_in_pool(1)](void* const* arguments) {
    if (!runtime::invoke(reinterpret_cast<vec::Entry>(entry), arguments, pool, name)) {
      throw Error("the baseline is not built for such unusual sizes");
    }
  };
}

}  // namespace lanewise::bench
