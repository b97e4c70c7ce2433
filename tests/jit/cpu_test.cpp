#include "jit/cpu.h"

#include <gtest/gtest.h>

namespace lanewise::jit {
namespace {

std::set<std::string> features(int level) {
  std::set<std::string> result;
  if (level >= 2) result.insert({"cx16", "popcnt", "sahf", "sse3", "ssse3", "sse4.1", "sse4.2"});
  if (level >= 3) result.insert({"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"});
  if (level >= 4) result.insert({"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"});
  return result;
}

TEST(Cpu, AgreesWithTheCompilerAboutTheHost) {
  EXPECT_FALSE(host_cpu().name.empty());
#if defined(__aarch64__)
  EXPECT_EQ(host_cpu().best(), Isa::Neon);
#else
  EXPECT_FALSE(host_cpu().runs(Isa::Neon));
  EXPECT_EQ(host_cpu().runs(Isa::Sse42), __builtin_cpu_supports("sse4.2") != 0);
  EXPECT_EQ(host_cpu().runs(Isa::Avx2), __builtin_cpu_supports("avx2") != 0);
  EXPECT_EQ(host_cpu().runs(Isa::Avx512), __builtin_cpu_supports("avx512vl") != 0);
#endif
}

TEST(Cpu, AnArmProcessorRunsNeonAlone) {
  const Cpu cpu = describe_cpu("neoverse-n1", {"neon", "fp-armv8", "crc"}, "");
  EXPECT_EQ(cpu.best(), Isa::Neon);
  EXPECT_FALSE(cpu.fast_gather);
  for (const Isa isa : kIsas) EXPECT_EQ(cpu.runs(isa), isa == Isa::Neon) << name(isa);
}

TEST(Cpu, NeedsEveryFeatureOfALevel) {
  EXPECT_EQ(describe_cpu("", features(4), "").best(), Isa::Avx512);
  for (const std::string& missing : features(4)) {
    std::set<std::string> rest = features(4);
    rest.erase(missing);
    const int expected = features(2).contains(missing) ? 1 : features(3).contains(missing) ? 2 : 3;
    EXPECT_EQ(describe_cpu("", rest, "").level, expected) << missing;
  }
}

TEST(Cpu, KnowsWhereGathersAreFast) {
  EXPECT_FALSE(describe_cpu("nehalem", features(2), "Not affected").fast_gather);
  EXPECT_FALSE(describe_cpu("znver3", features(3), "Not affected").fast_gather);
  EXPECT_FALSE(describe_cpu("znver4", features(4), "Not affected").fast_gather);
  EXPECT_FALSE(describe_cpu("znver5", features(4), "Not affected").fast_gather);
  EXPECT_TRUE(describe_cpu("sapphirerapids", features(4), "").fast_gather);
  EXPECT_TRUE(describe_cpu("cascadelake", features(4), "Vulnerable: No microcode").fast_gather);
  EXPECT_FALSE(describe_cpu("cascadelake", features(4), "Mitigation: Microcode").fast_gather);
  EXPECT_FALSE(describe_cpu("cascadelake", features(4), "Unknown: Dependent on hypervisor status").fast_gather);
}

TEST(Cpu, HasDotProductsOnlyForItsWidestRegisters) {
  const auto with = [](int level, std::initializer_list<const char*> more) {
    auto all = features(level);
    all.insert(more.begin(), more.end());
    return describe_cpu("any", all, "");
  };
  EXPECT_TRUE(with(3, {"avxvnni"}).dots_bytes);
  EXPECT_TRUE(with(4, {"avx512vnni"}).dots_bytes);
  EXPECT_FALSE(with(4, {"avxvnni"}).dots_bytes);
  EXPECT_TRUE(with(4, {"avx512bf16"}).dots_bf16);
  EXPECT_FALSE(with(3, {"avx512bf16"}).dots_bf16);
}

}  // namespace
}  // namespace lanewise::jit
