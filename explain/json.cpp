#include <nlohmann/json.hpp>

#include "explain/advice.h"

namespace lanewise {
namespace {

using Json = nlohmann::ordered_json;

Json string_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <class Item>
Json array_of(const std::vector<Item>& items, Json (*convert)(const Item&)) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json check_json(const codegen::CheckReport& check) { return {{"line", check.line}, {"what", check.what}}; }

Json remark_json(const codegen::Remark& remark) {
  return {{"pass", remark.pass}, {"line", remark.line}, {"text", remark.text}};
}

Json access_json(const codegen::AccessReport& access) {
  return {
      {"line", access.line}, {"buffer", access.buffer}, {"action", access.action},
      {"kind", access.kind}, {"masked", access.masked}, {"reason", string_or_null(access.reason)},
  };
}

Json loop_json(const codegen::LoopReport& loop) {
  return {
      {"line", loop.line},
      {"variable", loop.variable},
      {"vector_variable", string_or_null(loop.vector_variable)},
      {"lanes", loop.lanes},
      {"unroll", loop.unroll},
      {"rule", string_or_null(loop.rule)},
      {"reason", string_or_null(loop.reason)},
      {"tail", loop.tail},
      {"parallel", loop.parallel},
      {"accesses", array_of(loop.accesses, access_json)},
      {"checks", array_of(loop.checks, check_json)},
  };
}

Json hot_loop_json(const explanation::HotLoop& loop) {
  return {
      {"line", loop.line},
      {"variable", loop.frequency.variable},
      {"cpp_line", loop.frequency.cpp_line},
      {"share", loop.share},
      {"step", loop.frequency.step},
      {"model", loop.analysis.cpu},
      {"cycles", loop.analysis.cycles},
      {"bottleneck", loop.bottleneck()},
      {"busiest_port", loop.analysis.busiest_port},
      {"port_cycles", loop.analysis.port_cycles},
      {"chain_cycles", loop.analysis.chain_cycles},
      {"issue_cycles", loop.analysis.issue_cycles},
      {"share_of_peak", loop.share_of_peak},
      {"spills", loop.code.spills},
      {"reloads", loop.code.reloads},
  };
}

Json advice_json(const explanation::Advice& advice) {
  return {{"kind", advice.kind},
          {"line", advice.line},
          {"text", advice.text},
          {"speedup", advice.speedup ? Json(*advice.speedup) : Json()}};
}

}  // namespace

std::string explain_json(std::span<const Kernel> kernels, const Options& options) {
  const api::Recipe recipe = api::resolve(options);
  Json entries = Json::array();
  for (const Kernel& kernel : kernels) {
    const explanation::Profile profile = explanation::profile_with_advice(kernel, recipe);
    const codegen::Report& report = profile.generated.report;
    entries.push_back({
        {"name", kernel.name()},
        {"target", jit::name(recipe.machine.isa)},
        {"loops", array_of(report.loops, loop_json)},
        {"checks", array_of(report.checks_outside_loops, check_json)},
        {"remarks", array_of(report.remarks, remark_json)},
        {"assumptions", report.assumptions},
        {"hot_loops", array_of(profile.hot_loops, hot_loop_json)},
        {"advice", array_of(profile.advice, advice_json)},
    });
  }
  const Json document = {{"version", 1}, {"kernels", entries}};
  // A check's message is the user's text, and need not be UTF-8.
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace lanewise
