// The stored form of a tuning record. docs/tuning.md describes it, and every later release must read it.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "api/record.h"
#include "api/stored_json.h"
#include "ir/error.h"
#include "ir/parser.h"

namespace lanewise {
namespace {

using api::Field;
using api::Json;
using api::json_text;
using heuristics::Dimension;
using heuristics::Gather;

constexpr api::StoredFormat kRecord = {"tuning record", 2};

int power_of_two(const Field& field, int low, int high) {
  field.require(field.is_within(low, high) && std::has_single_bit(field.json().get<unsigned>()),
                fmt::format("a power of two from {} to {}", low, high));
  return field.count();
}

double factor(const Field& field, double most) {
  const double value = field.number();
  field.require(value >= 1 / most && value <= most, fmt::format("from 1/{0} to {0}", most));
  return value;
}

template <class Choice>
Choice one_of(const Field& field, std::initializer_list<Choice> choices) {
  std::string names;
  for (const Choice choice : choices) {
    if (field.text() == name_of(choice)) return choice;
    names += fmt::format("{}\"{}\"", names.empty() ? "one of " : ", ", name_of(choice));
  }
  field.refuse(names);
}

heuristics::NestOverrides read_nest(const Field& field) {
  heuristics::NestOverrides nest;
  if (const auto dimension = field.find("dimension"))
    nest.dimension =
        one_of(*dimension, {Dimension::Scalar, Dimension::Inner, Dimension::Outer, Dimension::SecondOuter});
  if (const auto lanes = field.find("lanes")) nest.lanes = power_of_two(*lanes, 2, heuristics::kMaxLanes);
  if (const auto unroll = field.find("unroll")) nest.unroll = power_of_two(*unroll, 1, heuristics::kMaxUnroll);
  if (const auto grain = field.find("grain")) nest.grain = factor(*grain, heuristics::kMaxGrainFactor);
  return nest;
}

ir::Step read_step(const Field& field) {
  try {
    const ir::Schedule schedule = ir::parse_schedule(field.text(), "");
    field.require(schedule.steps.size() == 1, "one step of a schedule");
    const ir::Step& step = schedule.steps.front();
    return {step.verb, step.subjects, step.clauses};
  } catch (const ir::SourceError& error) {
    field.refuse(fmt::format("a step of a schedule ({})", error.cause()));
  }
}

heuristics::Overrides read_plan(const Field& field) {
  heuristics::Overrides plan;
  if (const auto names = field.find("disable")) {
    for (const Field& name : names->elements()) plan.disabled.push_back(name.text());
  }
  if (const auto gather = field.find("gather")) plan.gather = one_of(*gather, {Gather::Lanes, Gather::Hardware});
  if (const auto nests = field.find("nests")) {
    for (const Field& nest : nests->elements()) plan.nests[nest.at("loops").text()] = read_nest(nest);
  }
  if (const auto steps = field.find("steps")) {
    for (const Field& step : steps->elements()) plan.steps.push_back(read_step(step));
  }
  return plan;
}

api::RecordEntry read_entry(const Field& field) {
  return {{field.at("digest").text(), field.at("cpu").text(), field.at("target").text(), field.at("threads").count(),
           field.at("options").text()},
          read_plan(field.at("plan")),
          json_text(field.json())};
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
  for (const ir::Step& step : plan.steps) json["steps"].push_back(print(step));
  return json;
}

}  // namespace

TuningRecord TuningRecord::from_json(std::string_view text, std::string_view file_name) {
  Json document = kRecord.read(text, file_name);
  const Field root(document, file_name);
  auto state = std::make_shared<State>();
  for (const Field& entry : root.at("kernels").elements()) state->entries.push_back(read_entry(entry));
  for (const char* key : {"format", "version", "kernels"}) document.erase(key);
  state->other_keys = json_text(document);
  return TuningRecord(std::move(state));
}

std::string TuningRecord::to_json() const {
  Json document = kRecord.document(Json::array());
  // Only steps need version 2, and an older release can go on reading a record without them.
  if (std::ranges::all_of(state().entries, [](const api::RecordEntry& entry) { return entry.plan.steps.empty(); }))
    document["version"] = 1;
  for (const api::RecordEntry& entry : state().entries) document["kernels"].push_back(Json::parse(entry.json));
  document.update(Json::parse(state().other_keys));
  return json_text(document, 2) + "\n";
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
  return TuningRecord(std::make_shared<TuningRecord::State>(TuningRecord::State{{{key, plan, json_text(entry)}}}));
}

}  // namespace lanewise
