#pragma once

// Whether the CPU can run the file that includes this.

#if defined(__x86_64__)
/// Marks a function that runs before that is known. It may call only others with the mark.
#define LANEWISE_ANY_CPU [[gnu::target("arch=x86-64")]]
#else
#define LANEWISE_ANY_CPU
#endif

namespace lanewise::standalone {

#if defined(__x86_64__)

#if defined(__AVX512F__)
constexpr int kNeededLevel = 4;
constexpr const char* kCpuComplaint = " needs a CPU with AVX-512 (x86-64-v4)";
#elif defined(__AVX2__)
constexpr int kNeededLevel = 3;
constexpr const char* kCpuComplaint = " needs a CPU with AVX2 (x86-64-v3)";
#elif defined(__SSE4_2__)
constexpr int kNeededLevel = 2;
constexpr const char* kCpuComplaint = " needs a CPU with SSE4.2 (x86-64-v2)";
#else
constexpr int kNeededLevel = 1;
constexpr const char* kCpuComplaint = " needs a CPU with x86-64";
#endif

struct CpuidLeaf {
  unsigned eax, ebx, ecx, edx;
};

LANEWISE_ANY_CPU static inline CpuidLeaf read_cpuid(unsigned number) {
  CpuidLeaf leaf;
  __asm__ volatile("cpuid" : "=a"(leaf.eax), "=b"(leaf.ebx), "=c"(leaf.ecx), "=d"(leaf.edx) : "a"(number), "c"(0));
  return leaf;
}

template <int... Positions>
constexpr unsigned kBits = ((1U << Positions) | ...);

/// The highest x86-64 level that the processor has, and whose registers the operating system saves.
LANEWISE_ANY_CPU [[gnu::noinline, gnu::cold]] static inline int measure_level() {
  constexpr unsigned kBasicV2 = kBits<0, 9, 13, 19, 20, 23>;    // SSE3, SSSE3, CX16, SSE4.1, SSE4.2, POPCNT
  constexpr unsigned kExtendedV2 = kBits<0>;                    // LAHF
  constexpr unsigned kBasicV3 = kBits<12, 22, 26, 27, 28, 29>;  // FMA, MOVBE, XSAVE, OSXSAVE, AVX, F16C
  constexpr unsigned kExtendedV3 = kBits<5>;                    // LZCNT
  constexpr unsigned kLaterV3 = kBits<3, 5, 8>;                 // BMI1, AVX2, BMI2
  constexpr unsigned kSavedV3 = kBits<1, 2>;                    // XMM, YMM
  constexpr unsigned kLaterV4 = kBits<16, 17, 28, 30, 31>;      // AVX-512 F, DQ, CD, BW, VL
  constexpr unsigned kSavedV4 = kBits<5, 6, 7>;                 // masks, ZMM 0-15, ZMM 16-31

  const unsigned basic = read_cpuid(1).ecx;
  const unsigned extended = read_cpuid(0x80000001).ecx;
  if ((kBasicV2 & ~basic) != 0 || (kExtendedV2 & ~extended) != 0) return 1;
  if ((kBasicV3 & ~basic) != 0 || (kExtendedV3 & ~extended) != 0 || read_cpuid(0).eax < 7) return 2;
  const unsigned later = read_cpuid(7).ebx;
  unsigned saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  if ((kLaterV3 & ~later) != 0 || (kSavedV3 & ~saved) != 0) return 2;
  return (kLaterV4 & ~later) != 0 || (kSavedV4 & ~saved) != 0 ? 3 : 4;
}

/// `cpuid` takes microseconds in a virtual machine, so only the first call asks.
LANEWISE_ANY_CPU static inline bool cpu_is_enough() {
  static int known_level = 0;
  int level = __atomic_load_n(&known_level, __ATOMIC_RELAXED);
  if (level == 0) {
    level = measure_level();
    __atomic_store_n(&known_level, level, __ATOMIC_RELAXED);
  }
  return level >= kNeededLevel;
}

#else

constexpr const char* kCpuComplaint = " needs a CPU with NEON";

/// Every AArch64 processor has NEON.
static inline bool cpu_is_enough() { return true; }

#endif

}  // namespace lanewise::standalone
