#pragma once

// The math functions as loops over arrays, for each target that this CPU runs.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace lanewise::math_test {

/// Every array is a whole number of the widest vectors.
inline constexpr std::size_t kBlock = 32;
/// Scalars, less than a register, a whole one somewhere, and several everywhere.
inline constexpr std::array kLaneCounts = {1, 2, 8, 32};

/// Unary functions ignore `b`. Exponents are held as floats.
template <class T>
using Loop = void (*)(const T* a, const T* b, T* result, std::size_t count);

struct Function {
  const char* name;
  Loop<float> f32[kLaneCounts.size()];
  Loop<double> f64[kLaneCounts.size()];
};

struct Build {
  const Function* functions;
  std::size_t count;
  /// Fills `result[i]` with `randn(seed, i)`, for each lane count.
  void (*randn[kLaneCounts.size()])(long seed, float* result, std::size_t count);
};

struct Target {
  std::string_view name;
  const Build* build;

  template <class T>
  [[nodiscard]] Loop<T> loop(std::string_view function, std::size_t lane_choice = kLaneCounts.size() - 1) const {
    for (const Function& candidate : std::span(build->functions, build->count)) {
      if (candidate.name != function) continue;
      if constexpr (std::is_same_v<T, float>) {
        return candidate.f32[lane_choice];
      } else {
        return candidate.f64[lane_choice];
      }
    }
    return nullptr;
  }
};

extern const Build kSse42, kAvx2, kAvx512, kNeon;

inline std::vector<Target> runnable_targets() {
#if defined(__aarch64__)
  return {{"neon", &kNeon}};
#else
  std::vector<Target> targets = {{"sse4.2", &kSse42}};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) targets.push_back({"avx2", &kAvx2});
#if defined(LANEWISE_EMULATE_AVX512)
  targets.push_back({"avx512", &kAvx512});
#else
  if (__builtin_cpu_supports("avx512vl")) targets.push_back({"avx512", &kAvx512});
#endif
  return targets;
#endif
}

}  // namespace lanewise::math_test
