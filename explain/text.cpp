#include "explain/text.h"

#include <fmt/core.h>

#include "api/compile.h"

namespace lanewise {

std::string explanation::describe(const codegen::LoopReport& loop) {
  std::string text = fmt::format("loop over {}, ", loop.variable);
  text += loop.lanes > 1 ? fmt::format("{} lanes", loop.lanes) : "scalar";
  if (loop.lanes > 1 && loop.vector_variable != loop.variable) text += " along " + loop.vector_variable;
  if (!loop.rule.empty()) text += fmt::format(" (rule {})", loop.rule);
  if (loop.unroll > 1) text += fmt::format(", unrolled {} times", loop.unroll);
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

namespace {

template <class Item>
std::string with_line(const Item& item) {
  return (item.line > 0 ? fmt::format("line {}: ", item.line) : "") + explanation::describe(item);
}

std::string with_line(const std::string& assumption) { return assumption; }

template <class Item>
std::string lines(const std::vector<Item>& items) {
  std::string text;
  for (const Item& item : items) text += "    " + with_line(item) + "\n";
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

}  // namespace

std::string explain(std::span<const Kernel> kernels, const Options& options) {
  const api::Recipe recipe = api::resolve(options);
  std::string text;
  for (const Kernel& kernel : kernels) {
    text += fmt::format("{}kernel {}, for {}\n{}", text.empty() ? "" : "\n", kernel.name(),
                        jit::name(recipe.machine.isa), as_text(api::generate(kernel, recipe).report));
  }
  return text;
}

}  // namespace lanewise
