#include "explain/text.h"

#include <fmt/core.h>

#include <algorithm>

#include "explain/advice.h"

namespace lanewise {

std::string explanation::describe(const codegen::LoopReport& loop) {
  std::string text = fmt::format("loop over {}, ", loop.variable);
  text += loop.lanes > 1 ? fmt::format("{} lanes", loop.lanes) : "scalar";
  if (loop.lanes > 1 && loop.vector_variable != loop.variable) text += " along " + loop.vector_variable;
  if (!loop.rule.empty()) text += fmt::format(" (rule {})", loop.rule);
  if (loop.unroll > 1) text += fmt::format(", unrolled by {}", loop.unroll);
  if (loop.lanes > 1 && loop.tail != "none") text += fmt::format(", {} tail", loop.tail);
  if (loop.parallel) text += ", on threads";
  return text;
}

std::string explanation::describe(const codegen::AccessReport& access) {
  return fmt::format("{} {}: {}{}{}", access.action, access.buffer, access.kind, access.masked ? ", masked" : "",
                     access.reason.empty() ? "" : " (" + access.reason + ")");
}

std::string explanation::describe(const codegen::CheckReport& check) { return "check: " + check.what; }

std::string explanation::describe(const codegen::Remark& remark) {
  return fmt::format("{} [{}]", remark.text, remark.pass);
}

std::string explanation::describe(const HotLoop& loop) {
  const int step = loop.frequency.step;
  return fmt::format("loop over {}, {:.0f}% of the time: {:.1f} cycles an iteration{}", loop.frequency.variable,
                     100 * loop.share, loop.analysis.cycles, step > 1 ? fmt::format(" of {} elements", step) : "");
}

std::string explanation::describe_limits(const HotLoop& loop) {
  const jit::LoopAnalysis& analysis = loop.analysis;
  const MachineLoop& code = loop.code;
  std::string text =
      fmt::format("limited by issuing {} instructions ({:.1f} cycles)", code.lines.size(), analysis.issue_cycles);
  if (loop.bottleneck() == "port")
    text = fmt::format("limited by the port {} ({:.1f} cycles)", analysis.busiest_port, analysis.port_cycles);
  if (loop.bottleneck() == "latency")
    text = fmt::format("limited by a chain of dependent instructions ({:.1f} cycles)", analysis.chain_cycles);
  if (code.f32_flops > 0) text += fmt::format("; {:.0f}% of the arithmetic peak", 100 * loop.share_of_peak);
  if (code.divisions > 0) text += fmt::format("; divisions and roots: {}", code.divisions);
  if (code.calls > 0) text += fmt::format("; calls, whose cycles are left out: {}", code.calls);
  return text + (code.spills + code.reloads == 0 ? "; no spills"
                                                 : fmt::format("; spills: {}, reloads: {}", code.spills, code.reloads));
}

std::string explanation::describe(const Advice& advice) {
  return advice.text + (advice.speedup ? fmt::format(" (estimated {:.1f}x)", *advice.speedup) : "");
}

std::string explanation::describe_model(const std::vector<HotLoop>& loops) {
  return fmt::format("by LLVM's model of {}, with all data in the L1 cache", loops.front().analysis.cpu);
}

namespace {

template <class Item>
std::string with_line(const Item& item) {
  return (item.line > 0 ? fmt::format("line {}: ", item.line) : "") + explanation::describe(item);
}

std::string with_line(const std::string& assumption) { return assumption; }

template <class Item>
std::string lines(const std::vector<Item>& items) {
  std::string text;
  for (auto first = items.begin(); first != items.end();) {
    const std::string line = with_line(*first);
    const auto next = std::find_if(first, items.end(), [&](const Item& item) { return with_line(item) != line; });
    text += fmt::format("    {}{}\n", line, next - first > 1 ? fmt::format(" ({} times)", next - first) : "");
    first = next;
  }
  return text;
}

template <class Item>
std::string section(std::string_view title, const std::vector<Item>& items) {
  return items.empty() ? "" : fmt::format("  {}\n{}", title, lines(items));
}

std::string as_text(const codegen::Report& report) {
  std::string text = report.loops.empty() ? "  no loops\n" : "";
  for (const codegen::LoopReport& loop : report.loops) {
    text += "  " + with_line(loop) + "\n";
    if (!loop.reason.empty()) text += "    why: " + loop.reason + "\n";
    text += lines(loop.accesses) + lines(loop.checks);
  }
  return text + section("outside these loops", report.checks_outside_loops) +
         section("what the passes did", report.remarks) +
         section("assumed of the sizes; other sizes get a second version", report.assumptions);
}

std::string as_text(const explanation::Profile& profile) {
  std::string text = as_text(profile.generated.report);
  if (profile.hot_loops.empty()) return text;
  text += "  hot loops, " + explanation::describe_model(profile.hot_loops) + "\n";
  for (const explanation::HotLoop& loop : profile.hot_loops)
    text += fmt::format("    {}\n      {}\n", with_line(loop), explanation::describe_limits(loop));
  text += "  what would help\n";
  return text + (profile.advice.empty() ? fmt::format("    {}\n", explanation::kNoAdvice) : lines(profile.advice));
}

}  // namespace

std::string explain(std::span<const Kernel> kernels, const Options& options) {
  const api::Recipe recipe = api::resolve(options);
  std::string text;
  for (const Kernel& kernel : kernels) {
    text += fmt::format("{}kernel {}, for {}\n{}", text.empty() ? "" : "\n", kernel.name(),
                        jit::name(recipe.machine.isa), as_text(explanation::profile_with_advice(kernel, recipe)));
  }
  return text;
}

}  // namespace lanewise
