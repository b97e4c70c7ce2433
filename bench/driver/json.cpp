#include "bench/driver/json.h"

#include <cmath>

#include "api/stored_json.h"

namespace lanewise::bench {
namespace {

using api::Field;
using api::Json;

constexpr api::StoredFormat kBaseline = {"baseline", 1};

std::string text_of(const Json& document) { return api::json_text(document, 2) + "\n"; }

/// The keys that a result and a baseline's entry share.
Json identify(const Figure& figure) {
  Json sizes = Json::object();
  for (const auto& [name, value] : figure.sizes) sizes[name] = value;
  return {{"name", figure.name},
          {"file", figure.file},
          {"cpu", figure.conditions.cpu},
          {"deterministic", figure.conditions.deterministic},
          {"threads", figure.conditions.threads},
          {"sizes", sizes},
          {"bytes", figure.bytes},
          {"median_ns", figure.median_ns}};
}

Json describe(const Result& result) {
  Json entry = identify(result.figure);
  entry.update({{"variant", result.variant},
                {"min_ns", result.timing.min_ns},
                {"spread", result.timing.spread},
                {"samples", result.timing.samples},
                {"gb_per_second", result.gb_per_second()},
                {"elements", result.elements},
                {"elements_per_second", result.elements_per_second()},
                {"over_copy", result.over_copy.value},
                {"compile_ms", result.compile_ms},
                {"cached", result.cached}});
  const auto& roofs = result.roofline;
  entry.update({{"flops", roofs ? Json(std::round(roofs->flops)) : Json()},
                {"bound", roofs ? Json(roofs->bound()) : Json()},
                {"share_of_limit", roofs ? Json(result.share_of(*roofs)) : Json()},
                {"compute_limit_ns", roofs ? Json(roofs->compute_ns) : Json()},
                {"memory_limit_ns", roofs ? Json(roofs->memory_ns) : Json()}});
  if (result.over_first) {
    entry["over_first"] = result.over_first->value;
    entry["uncertainty"] = result.over_first->uncertainty;
  }
  if (result.difference) entry["difference"] = *result.difference;
  if (const auto& verdict = result.verdict) {
    entry["baseline"] = {{"median_ns", verdict->baseline_ns},
                         {"slowdown", verdict->slowdown},
                         {"limit", verdict->limit},
                         {"regressed", verdict->regressed()}};
  }
  return entry;
}

double read_time(const Field& field) {
  field.require(field.number() > 0, "above 0");
  return field.number();
}

Figure read_figure(const Field& entry) {
  Figure figure = {
      .name = entry.at("name").text(),
      .file = entry.at("file").text(),
      .conditions = {entry.at("cpu").text(), entry.at("deterministic").boolean(), entry.at("threads").count()},
      .bytes = static_cast<std::size_t>(entry.at("bytes").size()),
      .median_ns = read_time(entry.at("median_ns"))};
  if (const auto path = entry.find("path")) figure.path = path->text();
  const Field sizes = entry.at("sizes");
  for (const std::string& name : sizes.keys()) figure.sizes[name] = sizes.at(name).size();
  const Field yardsticks = entry.at("yardsticks");
  for (const std::string& name : yardsticks.keys()) {
    const Field yardstick = yardsticks.at(name);
    figure.yardsticks[name] = {read_time(yardstick.at("ns")), yardstick.at("uncertainty").number()};
  }
  return figure;
}

}  // namespace

std::string to_json(const std::vector<Result>& results) {
  Json kernels = Json::array();
  for (const Result& result : results) kernels.push_back(describe(result));
  return text_of({{"version", 1}, {"kernels", kernels}});
}

std::string to_json(const Baseline& baseline) {
  Json kernels = Json::array();
  for (const Figure& figure : baseline.figures) {
    Json entry = identify(figure);
    if (!figure.path.empty()) entry["path"] = figure.path;
    entry["yardsticks"] = Json::object();
    for (const auto& [name, time] : figure.yardsticks) {
      entry["yardsticks"][name] = {{"ns", time.ns}, {"uncertainty", time.uncertainty}};
    }
    kernels.push_back(entry);
  }
  return text_of(kBaseline.document(kernels));
}

Baseline baseline_from_json(std::string_view text, const std::string& file_name) {
  const Json document = kBaseline.read(text, file_name);
  Baseline baseline = {file_name};
  for (const Field& entry : Field(document, file_name).at("kernels").elements()) {
    baseline.figures.push_back(read_figure(entry));
  }
  return baseline;
}

std::string as_utf8(const std::string& text) { return Json::parse(text_of(text)); }

}  // namespace lanewise::bench
