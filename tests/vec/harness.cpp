#include "tests/vec/harness.h"

#include <dlfcn.h>

#include <cstring>
#include <string_view>

namespace lanewise::vec::test {
namespace {

bool cpu_runs(std::string_view module) {
#if defined(__aarch64__)
  return module.starts_with("neon");
#else
#if !defined(LANEWISE_EMULATE_AVX512)
  if (module.starts_with("avx512")) return __builtin_cpu_supports("x86-64-v4");
#endif
  if (module.starts_with("avx")) return __builtin_cpu_supports("x86-64-v3");
  return module.starts_with("portable") || __builtin_cpu_supports("x86-64-v2");
#endif
}

std::string name_of(Type type) {
  const std::string bits = std::to_string(type.bits);
  switch (type.kind) {
    case Kind::kBool: return "bool";
    case Kind::kSigned: return "i" + bits;
    case Kind::kUnsigned: return "u" + bits;
    default: return (type.bits == 16 && type.exponent_bits == 8 ? "bf" : "f") + bits;
  }
}

}  // namespace

void ProbeTest::SetUp() {
  const std::string name = GetParam();
  if (!cpu_runs(name)) GTEST_SKIP() << "this CPU cannot run " << name;
  lanes_ = std::stoi(name.substr(name.find('_') + 1));

  void* module = dlopen((LANEWISE_PROBE_FOLDER "/" + name + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(module, nullptr) << dlerror();
  static std::vector<Probe> listed;
  listed.clear();
  const auto list = reinterpret_cast<void (*)(Sink)>(dlsym(module, "lanewise_list_probes"));
  list([](const Probe& probe) { listed.push_back(probe); });
  probes_ = listed;
}

std::vector<Probe> ProbeTest::probes(Family family) const {
  std::vector<Probe> chosen = probes_;
  std::erase_if(chosen, [family](const Probe& probe) { return probe.family != family; });
  EXPECT_FALSE(chosen.empty());
  return chosen;
}

std::vector<const char*> module_names() { return {LANEWISE_PROBE_NAMES}; }

std::string describe(const Probe& probe) {
  const std::string constant = probe.constant == 0 ? "" : " with " + std::to_string(probe.constant);
  return probe.name + (" " + name_of(probe.in)) + " -> " + name_of(probe.out) + constant;
}

Bits read(Type type, const void* array, i64 index) {
  Bits value = 0;
  std::memcpy(&value, static_cast<const char*>(array) + index * type.bits / 8, type.bits / 8);
  return value;
}

void write(Type type, void* array, i64 index, Bits value) {
  std::memcpy(static_cast<char*>(array) + index * type.bits / 8, &value, type.bits / 8);
}

}  // namespace lanewise::vec::test
