#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace lanewise::jit {

/// The levels x86-64-v2, v3 and v4, each of which includes those before it, and AArch64.
enum class Isa : std::uint8_t { Sse42, Avx2, Avx512, Neon };

inline constexpr std::array kIsas = {Isa::Sse42, Isa::Avx2, Isa::Avx512, Isa::Neon};

/// "sse4.2", "avx2", "avx512" or "neon".
std::string_view name(Isa isa);

struct Cpu {
  std::string name;  ///< As LLVM spells it, such as "znver3".
  int level = 1;     ///< The highest x86-64 level, 1 to 4, that the processor and the operating system support.
  bool neon = false;
  /// Whether a gather instruction beats a load for each lane.
  bool fast_gather = false;
  /// Whether it has dot-product instructions for its widest registers.
  bool dots_bytes = false;
  bool dots_bf16 = false;

  bool runs(Isa isa) const { return isa == Isa::Neon ? neon : static_cast<int>(isa) + 2 <= level; }
  /// The widest that it runs; `Sse42` if it runs none.
  Isa best() const {
    if (neon) return Isa::Neon;
    return runs(Isa::Avx512) ? Isa::Avx512 : runs(Isa::Avx2) ? Isa::Avx2 : Isa::Sse42;
  }
};

/// `features` are in LLVM's spelling; `downfall_status` is what Linux says of Gather Data Sampling, if anything.
Cpu describe_cpu(std::string name, const std::set<std::string>& features, std::string_view downfall_status);

const Cpu& host_cpu();

}  // namespace lanewise::jit
