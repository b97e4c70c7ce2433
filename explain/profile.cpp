#include "explain/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "api/errors.h"

namespace lanewise::explanation {
namespace {

constexpr double kHotShare = 0.05;
constexpr std::size_t kMostHotLoops = 6;
/// A loop with less than this share of the instructions that run is not worth simulating.
constexpr double kNegligibleShare = 0.002;

/// The `for` whose test is the loop's last branch, or else whose counting it holds. Null for a loop of vec/.
const codegen::LoopFrequency* origin_of(const MachineLoop& loop, const std::vector<codegen::LoopFrequency>& all) {
  for (const std::vector<int>* lines : {&loop.branch_lines, &loop.lines}) {
    for (const int line : std::views::reverse(*lines)) {
      const auto found = std::ranges::find(all, line, &codegen::LoopFrequency::cpp_line);
      if (found != all.end()) return &*found;
    }
  }
  return nullptr;
}

/// The `f32` operations that the model does in a cycle, at most.
double peak_of(jit::Isa isa) {
  constexpr int kInstructions = 12;
  std::string assembly = ".LBB0_0: # Loop Header:\n";
  for (int i = 0; i < kInstructions; ++i) {
    switch (isa) {
      case jit::Isa::Sse42: assembly += fmt::format("\t{} xmm{}, xmm15\n", i % 2 == 0 ? "mulps" : "addps", i); break;
      case jit::Isa::Avx2: assembly += fmt::format("\tvfmadd231ps ymm{}, ymm14, ymm15\n", i); break;
      case jit::Isa::Avx512: assembly += fmt::format("\tvfmadd231ps zmm{}, zmm14, zmm15\n", i); break;
      case jit::Isa::Neon: assembly += fmt::format("\tfmla v{}.4s, v14.4s, v15.4s\n", i); break;
    }
  }
  const MachineLoop loop = find_machine_loops(assembly).front();
  const std::optional<jit::LoopAnalysis> analysis = jit::analyze_loop(loop.body, isa);
  return analysis ? loop.f32_flops / analysis->port_cycles : 0;
}

double instructions_run(const HotLoop& loop) {
  return loop.frequency.iterations * static_cast<double>(loop.code.lines.size());
}

/// One for each `for`. Where LLVM has made several copies, the longest stands for all.
std::vector<HotLoop> loops_of(const Profile& profile) {
  const codegen::Report& report = profile.generated.report;
  std::map<int, HotLoop> by_line;
  for (MachineLoop& code : find_machine_loops(profile.assembly)) {
    const codegen::LoopFrequency* origin = origin_of(code, report.frequencies);
    if (origin == nullptr || origin->cpp_line == 0) continue;
    HotLoop& loop = by_line[origin->cpp_line];
    if (code.lines.size() > loop.code.lines.size())
      loop = {.line = report.origins.at(origin->cpp_line - 1), .frequency = *origin, .code = std::move(code)};
  }
  std::vector<HotLoop> loops;
  double total = 0;
  for (auto& [line, loop] : by_line) total += instructions_run(loops.emplace_back(std::move(loop)));
  std::erase_if(loops, [&](const HotLoop& loop) { return instructions_run(loop) <= kNegligibleShare * total; });
  return loops;
}

}  // namespace

std::string_view HotLoop::bottleneck() const {
  if (analysis.chain_cycles > std::max(analysis.port_cycles, analysis.issue_cycles)) return "latency";
  return analysis.port_cycles >= analysis.issue_cycles ? "port" : "issue";
}

Profile profile_of(const Kernel& kernel, const api::Recipe& recipe) {
  Profile profile{api::generate(kernel, recipe)};
  const jit::Isa isa = recipe.machine.isa;
  if (!jit::can_compile(isa)) return profile;
  profile.assembly = api::with_public_errors(
      [&] { return jit::compile(profile.generated.cpp, recipe.machine, jit::Output::AssemblyWithLines); });

  std::vector<HotLoop> loops = loops_of(profile);
  double cycles = 0;
  for (HotLoop& loop : loops) {
    const auto analysis = api::with_public_errors([&] { return jit::analyze_loop(loop.code.body, isa); });
    if (!analysis) return profile;
    loop.analysis = *analysis;
    cycles += loop.frequency.iterations * analysis->cycles;
  }
  const double peak = loops.empty() ? 0 : peak_of(isa);
  for (HotLoop& loop : loops) {
    loop.share = loop.frequency.iterations * loop.analysis.cycles / cycles;
    if (peak > 0) loop.share_of_peak = std::min(1.0, loop.code.f32_flops / loop.analysis.cycles / peak);
  }
  std::ranges::sort(loops, std::greater(), &HotLoop::share);
  while (loops.size() > kMostHotLoops || (loops.size() > 1 && loops.back().share < kHotShare)) loops.pop_back();
  profile.cycles = cycles;
  profile.hot_loops = std::move(loops);
  return profile;
}

}  // namespace lanewise::explanation
