// The stored form of a tuning record. docs/tuning.md describes it, and every later release must read it.

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "api/record.h"

namespace lanewise {
namespace {

using heuristics::Dimension;
using heuristics::Gather;
using Json = nlohmann::ordered_json;

constexpr std::string_view kFormat = "lanewise tuning record";
constexpr int kVersion = 1;

std::string to_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// A value in a record, which knows its place for the sake of messages.
class Field {
 public:
  Field(const Json& value, std::string_view file, std::string path)
      : value_(value), file_(file), path_(std::move(path)) {}

  const Json& json() const { return value_; }

  void require(bool condition, std::string_view what) const {
    constexpr std::size_t kShown = 40;
    if (condition) return;
    const std::string found = value_.dump(-1, ' ', true);
    throw UsageError(fmt::format("{}: {} must be {}, not {}{}", file_, path_, what, found.substr(0, kShown),
                                 found.size() > kShown ? "..." : ""));
  }

  std::optional<Field> find(const std::string& key) const {
    require(value_.is_object(), "an object");
    if (!value_.contains(key) || value_[key].is_null()) return std::nullopt;
    return Field(value_[key], file_, path_ + "." + key);
  }

  Field at(const std::string& key) const {
    if (auto field = find(key)) return *field;
    throw UsageError(fmt::format("{}: {}.{} is missing", file_, path_, key));
  }

  std::vector<Field> elements() const {
    require(value_.is_array(), "an array");
    std::vector<Field> fields;
    for (const Json& element : value_) fields.emplace_back(element, file_, fmt::format("{}[{}]", path_, fields.size()));
    return fields;
  }

  std::string text() const {
    require(value_.is_string(), "a string");
    return value_;
  }

  int count() const {
    require(value_.is_number_unsigned() && value_ >= 1 && value_ <= INT32_MAX, "a positive integer");
    return value_;
  }

  int power_of_two(int low, int high) const {
    require(
        value_.is_number_unsigned() && value_ >= low && value_ <= high && std::has_single_bit(value_.get<unsigned>()),
        fmt::format("a power of two from {} to {}", low, high));
    return value_;
  }

  double factor(double most) const {
    require(value_.is_number() && value_ >= 1 / most && value_ <= most, fmt::format("from 1/{0} to {0}", most));
    return value_;
  }

  template <class Choice>
  Choice one_of(std::initializer_list<Choice> choices) const {
    std::string names;
    for (const Choice choice : choices) {
      if (text() == name_of(choice)) return choice;
      names += fmt::format("{}\"{}\"", names.empty() ? "one of " : ", ", name_of(choice));
    }
    require(false, names);
    return {};
  }

 private:
  const Json& value_;
  std::string_view file_;
  std::string path_;
};

heuristics::NestOverrides read_nest(const Field& field) {
  heuristics::NestOverrides nest;
  if (const auto dimension = field.find("dimension"))
    nest.dimension = dimension->one_of({Dimension::Scalar, Dimension::Inner, Dimension::Outer, Dimension::SecondOuter});
  if (const auto lanes = field.find("lanes")) nest.lanes = lanes->power_of_two(2, heuristics::kMaxLanes);
  if (const auto unroll = field.find("unroll")) nest.unroll = unroll->power_of_two(1, heuristics::kMaxUnroll);
  if (const auto grain = field.find("grain")) nest.grain = grain->factor(heuristics::kMaxGrainFactor);
  return nest;
}

heuristics::Overrides read_plan(const Field& field) {
  heuristics::Overrides plan;
  if (const auto names = field.find("disable")) {
    for (const Field& name : names->elements()) plan.disabled.push_back(name.text());
  }
  if (const auto gather = field.find("gather")) plan.gather = gather->one_of({Gather::Lanes, Gather::Hardware});
  if (const auto nests = field.find("nests")) {
    for (const Field& nest : nests->elements()) plan.nests[nest.at("loops").text()] = read_nest(nest);
  }
  return plan;
}

api::RecordEntry read_entry(const Field& field) {
  return {{field.at("digest").text(), field.at("cpu").text(), field.at("target").text(), field.at("threads").count(),
           field.at("options").text()},
          read_plan(field.at("plan")),
          to_text(field.json())};
}

Json read_document(std::string_view text, std::string_view file_name) {
  // Copying and printing JSON recurse.
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    constexpr int kMaxDepth = 64;
    if (depth > kMaxDepth) throw UsageError(fmt::format("{} is not a tuning record: it nests too deeply", file_name));
    return true;
  };
  try {
    return Json::parse(text, limit_depth);
  } catch (const Json::exception& error) {
    // Without the library's code in front, and the bytes last read behind, which need not be text.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);
    throw UsageError(
        fmt::format("{} is not a tuning record: {}", file_name, cause.substr(0, cause.find("; last read"))));
  }
}

Json plan_json(const heuristics::Overrides& plan) {
  Json json = Json::object();
  if (!plan.disabled.empty()) json["disable"] = plan.disabled;
  if (plan.gather) json["gather"] = name_of(*plan.gather);
  for (const auto& [name, nest] : plan.nests) {
    Json choices = {{"loops", name}};
    if (nest.dimension) choices["dimension"] = name_of(*nest.dimension);
    if (nest.lanes) choices["lanes"] = *nest.lanes;
    if (nest.unroll) choices["unroll"] = *nest.unroll;
    if (nest.grain) choices["grain"] = *nest.grain;
    if (choices.size() > 1) json["nests"].push_back(choices);
  }
  return json;
}

}  // namespace

TuningRecord TuningRecord::from_json(std::string_view text, std::string_view file_name) {
  Json document = read_document(text, file_name);
  if (!document.contains("format") || document["format"] != std::string(kFormat))
    throw UsageError(fmt::format(R"({} is not a tuning record: it lacks "format": "{}")", file_name, kFormat));
  const Field root(document, file_name, "");
  if (const int stored = root.at("version").count(); stored > kVersion) {
    throw UsageError(fmt::format("{} is a tuning record of version {}, and lanewise {} reads only up to version {}",
                                 file_name, stored, version(), kVersion));
  }
  auto state = std::make_shared<State>();
  for (const Field& entry : root.at("kernels").elements()) state->entries.push_back(read_entry(entry));
  for (const char* key : {"format", "version", "kernels"}) document.erase(key);
  state->other_keys = to_text(document);
  return TuningRecord(std::move(state));
}

std::string TuningRecord::to_json() const {
  Json document = {{"format", kFormat}, {"version", kVersion}, {"kernels", Json::array()}};
  for (const api::RecordEntry& entry : state().entries) document["kernels"].push_back(Json::parse(entry.json));
  document.update(Json::parse(state().other_keys));
  return to_text(document, 2) + "\n";
}

TuningRecord api::record_of(const RecordKey& key, const heuristics::Overrides& plan, const RecordNotes& notes) {
  Json sizes = Json::object();
  for (const auto& [name, value] : notes.sizes) sizes[name] = value;
  const Json entry = {
      {"name", notes.kernel_name},
      {"digest", key.kernel},
      {"cpu", key.cpu},
      {"target", key.target},
      {"threads", key.threads},
      {"options", key.options},
      {"plan", plan_json(plan)},
      {"sizes", sizes},
      {"default_ns", std::llround(notes.default_ns)},
      {"tuned_ns", std::llround(notes.tuned_ns)},
      {"lanewise", version()},
  };
  return TuningRecord(std::make_shared<TuningRecord::State>(TuningRecord::State{{{key, plan, to_text(entry)}}}));
}

}  // namespace lanewise
