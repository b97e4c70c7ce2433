#include "jit/cpu.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "jit/backend/backend.h"
#include "jit/fork_guard.h"

namespace lanewise::jit {
namespace {

constexpr std::array kSlowGather = {"haswell",         "bdver4", "znver1", "znver2",    "znver3",       "znver4",
                                    "znver5",          "knl",    "knm",    "gracemont", "sierraforest", "grandridge",
                                    "clearwaterforest"};

/// The microcode that mitigates Downfall makes gathers several times slower on these.
constexpr std::array kOpenToDownfall = {"skylake",        "skylake-avx512", "cascadelake", "cooperlake",
                                        "icelake-client", "icelake-server", "tigerlake",   "rocketlake"};

int level_of(const std::set<std::string>& features) {
  const auto has = [&](std::initializer_list<const char*> needed) {
    return std::ranges::all_of(needed, [&](const char* feature) { return features.contains(feature); });
  };
  if (!has({"cx16", "popcnt", "sahf", "sse3", "ssse3", "sse4.1", "sse4.2"})) return 1;
  if (!has({"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"})) return 2;
  if (!has({"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"})) return 3;
  return 4;
}

bool gathers_fast(std::string_view cpu, std::string_view downfall_status) {
  const auto is_among = [&](const auto& names) { return std::ranges::find(names, cpu) != names.end(); };
  // A virtual machine often cannot tell, and then its host most likely has the microcode.
  if (is_among(kOpenToDownfall)) return downfall_status.starts_with("Vulnerable");
  return !is_among(kSlowGather);
}

std::string read_downfall_status() {
  std::ifstream file("/sys/devices/system/cpu/vulnerabilities/gather_data_sampling");
  std::string status;
  std::getline(file, status);
  return status;
}

}  // namespace

std::string_view name(Isa isa) {
  constexpr std::array kNames = {"sse4.2", "avx2", "avx512", "neon"};
  return kNames.at(static_cast<std::size_t>(isa));
}

Cpu describe_cpu(std::string name, const std::set<std::string>& features, std::string_view downfall_status) {
  Cpu cpu{.name = std::move(name), .level = level_of(features), .neon = features.contains("neon")};
  cpu.fast_gather = cpu.runs(Isa::Avx2) && gathers_fast(cpu.name, downfall_status);
  const bool is_wide = cpu.runs(Isa::Avx512);
  cpu.dots_bytes = features.contains(cpu.neon ? "dotprod" : (is_wide ? "avx512vnni" : "avxvnni"));
  cpu.dots_bf16 = is_wide && features.contains("avx512bf16");
  return cpu;
}

const Cpu& host_cpu() {
  const ForkGuard guard;
  // Never destroyed, so that a thread may still compile while the process exits.
  static const auto* const kHost =
      new Cpu(describe_cpu(backend::host_cpu_name(), backend::host_cpu_features(), read_downfall_status()));
  return *kHost;
}

}  // namespace lanewise::jit
