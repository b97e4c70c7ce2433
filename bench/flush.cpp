#include "bench/flush.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace lanewise::bench {
namespace {

constexpr std::size_t kLine = 64;

#ifdef __x86_64__
/// `clflush` waits for each line in turn, and `clflushopt` does not.
bool has_clflushopt() {
  unsigned features = 0;
  unsigned unused = 0;
  return __get_cpuid_count(7, 0, &unused, &features, &unused, &unused) != 0 && (features & bit_CLFLUSHOPT) != 0;
}

void flush_line(const std::byte* line) {
  static const bool is_pipelined = has_clflushopt();
  if (is_pipelined) {
    asm volatile("clflushopt (%0)" : : "r"(line) : "memory");
  } else {
    asm volatile("clflush (%0)" : : "r"(line) : "memory");
  }
}

void wait_for_flushes() { asm volatile("mfence" ::: "memory"); }
#else
void flush_line(const std::byte* line) { asm volatile("dc civac, %0" : : "r"(line) : "memory"); }

void wait_for_flushes() { asm volatile("dsb sy" ::: "memory"); }
#endif

}  // namespace

void flush_from_caches(const Tensor& tensor) {
  for (std::size_t offset = 0; offset < tensor.byte_count(); offset += kLine) flush_line(tensor.data() + offset);
  wait_for_flushes();
}

}  // namespace lanewise::bench
