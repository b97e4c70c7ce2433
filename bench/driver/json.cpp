#include "bench/driver/json.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace lanewise::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;
constexpr const char* kBaselineFormat = "lanewise baseline";
/// A baseline is not nested half as deep, and copying a value recurses.
constexpr int kMaxDepth = 16;

std::string text_of(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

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

/// The value of `key`, which must be of the kind that `fits` tests and `kind` names.
const Json& field(const Json& object, const std::string& key, bool (Json::*fits)() const noexcept, const char* kind) {
  if (!object.contains(key) || !(object[key].*fits)()) throw UsageError(fmt::format("'{}' must be {}", key, kind));
  return object[key];
}

std::string text_in(const Json& object, const std::string& key) {
  return field(object, key, &Json::is_string, "a string");
}

std::int64_t count_in(const Json& object, const std::string& key, std::uint64_t most = INT64_MAX) {
  const std::uint64_t count = field(object, key, &Json::is_number_unsigned, "a whole number from 0");
  if (count > most) throw UsageError(fmt::format("'{}' must be at most {}", key, most));
  return static_cast<std::int64_t>(count);
}

double time_in(const Json& object, const std::string& key) {
  const double time = field(object, key, &Json::is_number, "a number");
  if (time <= 0) throw UsageError(fmt::format("'{}' must be above 0", key));
  return time;
}

Figure read_figure(const Json& entry) {
  Figure figure = {.name = text_in(entry, "name"),
                   .file = text_in(entry, "file"),
                   .conditions = {text_in(entry, "cpu"), field(entry, "deterministic", &Json::is_boolean, "a boolean"),
                                  static_cast<int>(count_in(entry, "threads", INT32_MAX))},
                   .bytes = static_cast<std::size_t>(count_in(entry, "bytes")),
                   .median_ns = time_in(entry, "median_ns")};
  const Json& sizes = field(entry, "sizes", &Json::is_object, "an object");
  for (const auto& size : sizes.items()) figure.sizes[size.key()] = count_in(sizes, size.key());
  for (const auto& yardstick : field(entry, "yardsticks", &Json::is_object, "an object").items()) {
    figure.yardsticks[yardstick.key()] = {time_in(yardstick.value(), "ns"),
                                          field(yardstick.value(), "uncertainty", &Json::is_number, "a number")};
  }
  return figure;
}

Json parse_shallow(std::string_view text) {
  try {
    return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
      if (depth > kMaxDepth) throw UsageError("it is nested too deeply");
      return true;
    });
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw UsageError(std::string(message.substr(message.find("] ") + 2)));
  }
}

std::vector<Figure> read_figures(const Json& document) {
  if (!document.contains("format") || document["format"] != kBaselineFormat) {
    throw UsageError("it was not written by --save-baseline");
  }
  if (const std::int64_t version = count_in(document, "version"); version != kVersion) {
    throw UsageError(fmt::format("it has version {}, and this lanewise reads version {}", version, kVersion));
  }
  std::vector<Figure> figures;
  for (const Json& entry : field(document, "kernels", &Json::is_array, "an array")) {
    try {
      figures.push_back(read_figure(entry));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("in kernels[{}], {}", figures.size(), error.what()));
    }
  }
  return figures;
}

}  // namespace

std::string to_json(const std::vector<Result>& results) {
  Json kernels = Json::array();
  for (const Result& result : results) kernels.push_back(describe(result));
  return text_of({{"version", kVersion}, {"kernels", kernels}});
}

std::string to_json(const Baseline& baseline) {
  Json kernels = Json::array();
  for (const Figure& figure : baseline.figures) {
    Json entry = identify(figure);
    entry["yardsticks"] = Json::object();
    for (const auto& [name, time] : figure.yardsticks) {
      entry["yardsticks"][name] = {{"ns", time.ns}, {"uncertainty", time.uncertainty}};
    }
    kernels.push_back(entry);
  }
  return text_of({{"format", kBaselineFormat}, {"version", kVersion}, {"kernels", kernels}});
}

Baseline baseline_from_json(std::string_view text, const std::string& file_name) {
  try {
    return {file_name, read_figures(parse_shallow(text))};
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("cannot use {} as a baseline: {}", file_name, error.what()));
  }
}

std::string as_utf8(const std::string& text) { return Json::parse(text_of(text)); }

}  // namespace lanewise::bench
