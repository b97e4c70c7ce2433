#include "jit/cache.h"

#include <bit>
#include <cfenv>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "jit/backend/backend.h"
#include "jit/cpu.h"
#include "jit/disk_store.h"
#include "jit/embedded.h"
#include "jit/fork_guard.h"
#include "jit/memory_store.h"

namespace lanewise::jit {
namespace {

namespace fs = std::filesystem;

/// The passes fold constants in the thread's own floating-point mode. A host may round otherwise, or flush denormals,
/// and the code that it gets must reach no other.
std::string floating_point_mode() {
  const volatile float normal = std::numeric_limits<float>::min();
  const volatile float denormal = std::numeric_limits<float>::denorm_min();
  const bool flushes_results = std::bit_cast<std::uint32_t>(normal / 2) == 0;
  const bool flushes_operands = denormal == 0;
  return std::to_string(std::fegetround()) + (flushes_results ? " ftz" : "") + (flushes_operands ? " daz" : "");
}

std::string entry_name(std::string_view key) {
  const Cpu& cpu = host_cpu();
  const std::string tuning = cpu.name + ' ' + std::to_string(cpu.level) + (cpu.fast_gather ? " gather" : "");
  return backend::digest(std::string(build_identity()) + '\n' + tuning + '\n' + floating_point_mode() + '\n' +
                         backend::digest(key));
}

fs::path path_from(const char* variable) {
  const char* value = secure_getenv(variable);
  return value ? value : "";
}

}  // namespace

struct Cache::Levels {
  Levels(const fs::path& folder, CacheLimits limits) : memory(limits.memory_bytes) {
    // The host may change its working directory later.
    std::error_code error;
    const fs::path absolute = fs::absolute(folder, error);
    if (!folder.empty() && !error) disk.emplace(absolute, limits.disk_bytes);
  }

  MemoryStore memory;
  std::optional<DiskStore> disk;
};

Cache::Cache(const fs::path& folder, CacheLimits limits) : levels_(std::make_unique<Levels>(folder, limits)) {}

Cache::~Cache() = default;

fs::path Cache::default_folder() {
  if (fs::path chosen = path_from("LANEWISE_CACHE_DIR"); !chosen.empty()) return chosen;
  // The XDG specification has a relative path ignored.
  if (const fs::path xdg = path_from("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "lanewise";
  if (const fs::path home = path_from("HOME"); home.is_absolute()) return home / ".cache" / "lanewise";
  return {};
}

std::optional<std::string> Cache::find(std::string_view key) {
  const ForkGuard guard;
  const std::string name = entry_name(key);
  std::optional<std::string> object = levels_->memory.find(name);
  if (object || !levels_->disk) return object;
  object = levels_->disk->find(name);
  if (object) levels_->memory.store(name, *object);
  return object;
}

void Cache::store(std::string_view key, std::string_view object) {
  const ForkGuard guard;
  const std::string name = entry_name(key);
  levels_->memory.store(name, object);
  if (levels_->disk) levels_->disk->store(name, object);
}

}  // namespace lanewise::jit
