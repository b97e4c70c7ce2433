#include "jit/debugging.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "jit/backend/backend.h"
#include "jit/cache.h"
#include "jit/fork_guard.h"
#include "jit/job.h"
#include "jit/private_folder.h"

namespace lanewise::jit {
namespace {

namespace fs = std::filesystem;

bool is_set(const char* variable) {
  const char* value = secure_getenv(variable);
  return value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

/// Gives the path. A debugger that finds nothing there still has the names and the line numbers.
fs::path save_source(std::string_view source, const std::string& name) {
  constexpr std::size_t kLongestName = 100;
  fs::path file = name.substr(0, kLongestName) + '-' + backend::digest(source).substr(0, 8) + ".cpp";
  std::error_code ignored;
  for (const fs::path& parent : {Cache::default_folder(), fs::temp_directory_path(ignored)}) {
    if (parent.empty()) continue;
    const fs::path path = fs::absolute(parent, ignored) / ("lanewise-sources-" + std::to_string(geteuid()));
    if (const auto folder = PrivateFolder::open(path, PrivateFolder::IfMissing::Create)) {
      folder->publish(file.string(), source);
      return path / file;
    }
  }
  return file;
}

}  // namespace

bool is_profiling() { return is_set("LANEWISE_PERF"); }

bool is_debugging() { return is_set("LANEWISE_DEBUG"); }

std::string symbol_name(std::string_view kernel_name) {
  const auto is_foreign = [](char c) { return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9'); };
  std::string name(kernel_name);
  std::ranges::replace_if(name, is_foreign, '_');
  return name;
}

std::string compile_for_debugger(std::string_view source, const CompileOptions& options, std::string_view kernel_name) {
  const ForkGuard guard;
  const std::string name = symbol_name(kernel_name);
  backend::Job job = make_job(source, options, Output::Object, Tuning::Host);
  job.debug = {name, save_source(source, name)};
  return backend::compile(job);
}

}  // namespace lanewise::jit
